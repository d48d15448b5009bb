resource "gitea_organization" "parent" {
  username = "for-issue"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_issue" "example" {
  owner = gitea_repository.parent.owner
  repo  = gitea_repository.parent.name
  title = "It does not start"
  body  = "The first report"
}
