resource "gitea_organization" "club" {
  name = "club"
}

resource "gitea_team" "readers" {
  organization = gitea_organization.club.name
  name         = "readers"
  units        = { "repo.code" = "read" }
}

data "gitea_current_user" "me" {}

resource "gitea_team_membership" "me" {
  team_id = gitea_team.readers.id
  user    = data.gitea_current_user.me.name
}
