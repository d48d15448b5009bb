resource "gitea_organization" "builds" {
  name = "builds"
}

resource "gitea_repository" "app" {
  owner = gitea_organization.builds.name
  name  = "app"
}

resource "gitea_webhook" "ci" {
  owner      = gitea_repository.app.owner
  repository = gitea_repository.app.name
  url        = "https://ci.example.com/hook"
  events     = ["push", "pull_request"]
  secret     = "change-me"
  gitea      = {}
}

resource "gitea_webhook" "chat" {
  owner      = gitea_repository.app.owner
  repository = gitea_repository.app.name
  url        = "https://chat.example.com/hook"
  events     = ["issues", "release"]
  slack      = { channel = "#builds" }
}
