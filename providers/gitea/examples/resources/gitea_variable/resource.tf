resource "gitea_organization" "platform" {
  name = "platform"
}

resource "gitea_repository" "deploy" {
  owner = gitea_organization.platform.name
  name  = "deploy"
}

resource "gitea_variable" "region" {
  owner       = gitea_repository.deploy.owner
  repository  = gitea_repository.deploy.name
  name        = "region"
  value       = "eu-west"
  description = "Where the workflows deploy"
}
