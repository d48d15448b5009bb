resource "gitea_organization" "parent" {
  username = "for-hook"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_hook" "example" {
  owner         = gitea_repository.parent.owner
  repo          = gitea_repository.parent.name
  type          = "gitea"
  events        = ["push"]
  branch_filter = "first/*"
  config = {
    content_type = "json"
    url          = "https://example.invalid/hook"
  }
}
