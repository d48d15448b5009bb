resource "gitea_organization" "support" {
  name = "support"
}

resource "gitea_repository" "tickets" {
  owner = gitea_organization.support.name
  name  = "tickets"
}

resource "gitea_label" "bug" {
  owner       = gitea_repository.tickets.owner
  repository  = gitea_repository.tickets.name
  name        = "kind/bug"
  color       = "#E33"
  description = "Something does not work"
}
