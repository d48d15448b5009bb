resource "vault_oidc_key" "example" {
  name               = "signing"
  allowed_client_ids = ["first"]
  rotation_period    = "86400"
  verification_ttl   = "86400"
}
