# The address and the token come from VAULT_ADDR and VAULT_TOKEN.
provider "vault" {
  skip_child_token = true
}

resource "vault_mount" "kv" {
  path    = "plain"
  type    = "kv"
  options = { version = "1" }
}

resource "vault_kv_secret" "example" {
  path      = "${vault_mount.kv.path}/shop"
  data_json = jsonencode({ colour = "green" })
}

resource "vault_generic_secret" "example" {
  path      = "${vault_mount.kv.path}/office"
  data_json = jsonencode({ colour = "yellow" })
}

resource "vault_mount" "versioned" {
  path    = "versioned"
  type    = "kv"
  options = { version = "2" }
}

resource "vault_kv_secret_v2" "example" {
  mount     = vault_mount.versioned.path
  name      = "billing"
  data_json = jsonencode({ colour = "purple" })
}

resource "vault_mount" "transit" {
  path = "ciphers"
  type = "transit"
}

resource "vault_transit_secret_backend_key" "example" {
  backend          = vault_mount.transit.path
  name             = "orders"
  deletion_allowed = true
}

resource "vault_mount" "pki" {
  path = "authority"
  type = "pki"
}

resource "vault_pki_secret_backend_role" "example" {
  backend          = vault_mount.pki.path
  name             = "servers"
  ttl              = 3600
  allowed_domains  = ["example.com"]
  allow_subdomains = true
}

resource "vault_mount" "ssh" {
  path = "shells"
  type = "ssh"
}

resource "vault_ssh_secret_backend_role" "example" {
  backend                 = vault_mount.ssh.path
  name                    = "operators"
  key_type                = "ca"
  allow_user_certificates = true
}

resource "vault_policy" "example" {
  name   = "readers"
  policy = "path \"nothing/*\" { capabilities = [\"read\"] }"
}

resource "vault_password_policy" "example" {
  name   = "letters"
  policy = "length = 20\nrule \"charset\" { charset = \"abcdefgh\" }\n"
}

resource "vault_auth_backend" "approle" {
  path = "machines"
  type = "approle"
}

resource "vault_approle_auth_backend_role" "example" {
  backend        = vault_auth_backend.approle.path
  role_name      = "builder"
  token_policies = [vault_policy.example.name]
}

resource "vault_auth_backend" "kubernetes" {
  path = "pods"
  type = "kubernetes"
}

resource "vault_kubernetes_auth_backend_role" "example" {
  backend                          = vault_auth_backend.kubernetes.path
  role_name                        = "worker"
  bound_service_account_names      = ["runner"]
  bound_service_account_namespaces = ["jobs"]
  token_ttl                        = 3600
}

resource "vault_auth_backend" "jwt" {
  path = "claims"
  type = "jwt"
}

resource "vault_jwt_auth_backend_role" "example" {
  backend         = vault_auth_backend.jwt.path
  role_name       = "pipeline"
  role_type       = "jwt"
  user_claim      = "sub"
  bound_audiences = ["deployments"]
}

resource "vault_auth_backend" "ldap" {
  path = "staff"
  type = "ldap"
}

resource "vault_ldap_auth_backend_user" "example" {
  backend  = vault_auth_backend.ldap.path
  username = "ann"
  policies = [vault_policy.example.name]
}

resource "vault_token_auth_backend_role" "example" {
  role_name    = "nightly"
  renewable    = true
  token_period = 86400
}

resource "vault_identity_entity" "example" {
  name     = "tester"
  metadata = { colour = "green" }
}

resource "vault_identity_entity_alias" "example" {
  name           = "nickname"
  mount_accessor = vault_auth_backend.approle.accessor
  canonical_id   = vault_identity_entity.example.id
}

resource "vault_identity_group" "example" {
  name = "engineers"
  type = "external"
}

resource "vault_identity_group_alias" "example" {
  name           = "developers"
  mount_accessor = vault_auth_backend.ldap.accessor
  canonical_id   = vault_identity_group.example.id
}

resource "vault_identity_oidc_key" "example" {
  name      = "signer"
  algorithm = "ES256"
}

resource "vault_identity_oidc_role" "example" {
  name = "visitor"
  key  = vault_identity_oidc_key.example.name
}

resource "vault_identity_oidc_scope" "example" {
  name        = "colours"
  description = "What the user likes"
  template    = jsonencode({ colour = "green" })
}

resource "vault_identity_oidc_assignment" "example" {
  name       = "testers"
  entity_ids = [vault_identity_entity.example.id]
}

resource "vault_identity_oidc_client" "example" {
  name          = "portal"
  redirect_uris = ["https://app.example.com/callback"]
  id_token_ttl  = 2400
}

resource "vault_quota_rate_limit" "example" {
  name = "gentle"
  path = "${vault_mount.kv.path}/"
  rate = 100
}

resource "vault_audit_request_header" "example" {
  name = "x-trace"
}
