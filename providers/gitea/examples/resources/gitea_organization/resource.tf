resource "gitea_organization" "acme" {
  name        = "acme"
  full_name   = "Acme Tools"
  description = "Anvils and more"
  visibility  = "limited"
}
