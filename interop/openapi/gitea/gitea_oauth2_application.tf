resource "gitea_oauth2_application" "example" {
  name          = "portal"
  redirect_uris = ["https://example.invalid/first"]
}
