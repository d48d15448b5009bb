resource "gitea_organization" "example" {
  username    = "support"
  description = "The first organisation"
}
