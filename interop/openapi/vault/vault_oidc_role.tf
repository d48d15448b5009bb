resource "vault_oidc_key" "parent" {
  name               = "for-oidc-role"
  allowed_client_ids = ["*"]
  rotation_period    = "86400"
  verification_ttl   = "86400"
}

resource "vault_oidc_role" "example" {
  name      = "builder"
  key       = vault_oidc_key.parent.name
  ttl       = "3600"
  client_id = "first"
}
