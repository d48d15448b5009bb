resource "gitea_organization" "parent" {
  username = "for-comment"
}

resource "gitea_repository" "parent" {
  owner = gitea_organization.parent.username
  name  = "tickets"
}

resource "gitea_issue" "parent" {
  owner = gitea_repository.parent.owner
  repo  = gitea_repository.parent.name
  title = "It does not start"
}

resource "gitea_comment" "example" {
  owner       = gitea_issue.parent.owner
  repo        = gitea_issue.parent.repo
  issue_index = gitea_issue.parent.number
  body        = "The first answer"
}
