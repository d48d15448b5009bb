resource "gitea_organization" "parent" {
  username = "for-organization-variable"
}

resource "gitea_organization_variable" "example" {
  org   = gitea_organization.parent.username
  name  = "REGION"
  value = "first"
}
