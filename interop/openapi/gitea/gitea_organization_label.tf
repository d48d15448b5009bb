resource "gitea_organization" "parent" {
  username = "for-organization-label"
}

resource "gitea_organization_label" "example" {
  org         = gitea_organization.parent.username
  name        = "bug"
  color       = "ee3333"
  description = "The first label"
}
