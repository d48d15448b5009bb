resource "gitea_organization" "parent" {
  username = "for-milestone"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_milestone" "example" {
  owner       = gitea_repository.parent.owner
  repo        = gitea_repository.parent.name
  title       = "Spring"
  description = "The first milestone"
}
