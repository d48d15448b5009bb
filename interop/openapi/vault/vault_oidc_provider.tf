resource "vault_oidc_provider" "example" {
  name               = "portal"
  allowed_client_ids = ["first"]
}
