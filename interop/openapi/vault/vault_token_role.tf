resource "vault_token_role" "example" {
  role_name        = "builders"
  allowed_policies = ["first"]
}
