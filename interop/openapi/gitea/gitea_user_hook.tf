resource "gitea_user_hook" "example" {
  type          = "gitea"
  events        = ["push"]
  branch_filter = "first/*"
  config = {
    content_type = "json"
    url          = "https://example.invalid/hook"
  }
}
