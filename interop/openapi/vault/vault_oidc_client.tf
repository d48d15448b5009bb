resource "vault_oidc_key" "parent" {
  name               = "for-oidc-client"
  allowed_client_ids = ["*"]
  rotation_period    = "86400"
  verification_ttl   = "86400"
}

resource "vault_oidc_client" "example" {
  name             = "portal"
  key              = vault_oidc_key.parent.name
  redirect_uris    = ["https://example.invalid/first"]
  id_token_ttl     = "3600"
  access_token_ttl = "3600"
}
