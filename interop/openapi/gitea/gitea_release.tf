resource "gitea_organization" "parent" {
  username = "for-release"
}

resource "gitea_repository" "parent" {
  owner     = gitea_organization.parent.username
  name      = "tickets"
  auto_init = true
}

resource "gitea_release" "example" {
  owner    = gitea_repository.parent.owner
  repo     = gitea_repository.parent.name
  tag_name = "v1"
  name     = "Spring"
  body     = "The first release"
}
