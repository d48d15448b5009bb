resource "vault_oidc_assignment" "example" {
  name       = "builders"
  entity_ids = ["first"]
}
