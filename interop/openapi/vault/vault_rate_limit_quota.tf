resource "vault_rate_limit_quota" "example" {
  name = "secrets"
  path = "secret/first"
  rate = 500
}
