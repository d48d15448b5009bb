resource "vault_secret_metadata" "example" {
  path            = "portal"
  custom_metadata = { owner = "first" }
}
