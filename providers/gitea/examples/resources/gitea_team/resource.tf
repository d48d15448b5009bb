resource "gitea_organization" "studio" {
  name = "studio"
}

resource "gitea_team" "writers" {
  organization = gitea_organization.studio.name
  name         = "writers"
  description  = "They keep the wiki"
  units = {
    "repo.code" = "read"
    "repo.wiki" = "write"
  }
}
