resource "gitea_organization" "parent" {
  username = "for-repository"
}

resource "gitea_repository" "example" {
  owner       = gitea_organization.parent.username
  name        = "tickets"
  description = "The first repository"
}
