resource "gitea_organization" "parent" {
  username = "for-organization-hook"
}

resource "gitea_organization_hook" "example" {
  org           = gitea_organization.parent.username
  type          = "gitea"
  events        = ["push"]
  branch_filter = "first/*"
  config = {
    content_type = "json"
    url          = "https://example.invalid/hook"
  }
}
