resource "gitea_organization" "parent" {
  username = "for-variable"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_variable" "example" {
  owner = gitea_repository.parent.owner
  repo  = gitea_repository.parent.name
  name  = "REGION"
  value = "first"
}
