resource "gitea_organization" "parent" {
  username = "for-branch-protection"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_branch_protection" "example" {
  owner                   = gitea_repository.parent.owner
  repo                    = gitea_repository.parent.name
  rule_name               = "stable"
  protected_file_patterns = "first/*"
}
