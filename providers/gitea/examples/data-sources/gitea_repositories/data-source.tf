data "gitea_repositories" "acme" {
  owner = "acme"
}

output "clone_urls" {
  value = data.gitea_repositories.acme.repositories[*].clone_url
}
