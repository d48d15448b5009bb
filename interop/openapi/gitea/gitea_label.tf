resource "gitea_organization" "parent" {
  username = "for-label"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_label" "example" {
  owner       = gitea_repository.parent.owner
  repo        = gitea_repository.parent.name
  name        = "bug"
  color       = "ee3333"
  description = "The first label"
}
