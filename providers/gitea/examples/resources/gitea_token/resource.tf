data "gitea_current_user" "owner" {}

resource "gitea_token" "ci" {
  user   = data.gitea_current_user.owner.name
  name   = "ci"
  scopes = ["read:repository", "write:repository", "read:user"]
}
