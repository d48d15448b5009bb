resource "vault_group" "example" {
  name     = "builders"
  policies = ["first"]
}
