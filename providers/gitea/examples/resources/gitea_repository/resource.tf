resource "gitea_organization" "web" {
  name = "web"
}

resource "gitea_repository" "site" {
  owner       = gitea_organization.web.name
  name        = "site"
  description = "The home page"
  website     = "https://www.example.com"
  private     = true
  has_wiki    = false
}
