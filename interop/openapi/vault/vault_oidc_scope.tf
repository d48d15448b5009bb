resource "vault_oidc_scope" "example" {
  name        = "contact"
  description = "The first scope"
}
