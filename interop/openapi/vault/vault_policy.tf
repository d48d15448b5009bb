resource "vault_policy" "example" {
  name   = "readers"
  policy = "path \"secret/first\" { capabilities = [\"read\"] }"
}
