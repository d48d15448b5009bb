resource "gitea_organization" "parent" {
  username = "for-team"
}

resource "gitea_team" "example" {
  org         = gitea_organization.parent.username
  name        = "helpers"
  description = "The first team"
  permission  = "admin"
}
