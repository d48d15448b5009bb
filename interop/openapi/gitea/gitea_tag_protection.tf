resource "gitea_organization" "parent" {
  username = "for-tag-protection"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_tag_protection" "example" {
  owner           = gitea_repository.parent.owner
  repo            = gitea_repository.parent.name
  name_pattern    = "first-*"
  whitelist_teams = ["Owners"]
}
