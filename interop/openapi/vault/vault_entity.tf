resource "vault_entity" "example" {
  name     = "builder"
  policies = ["first"]
}
