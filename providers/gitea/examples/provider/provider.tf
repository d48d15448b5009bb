terraform {
  required_providers {
    gitea = { source = "trueform.local/examples/gitea" }
  }
}

# The server and the credentials come from GITEA_BASE_URL, GITEA_USERNAME and GITEA_PASSWORD.
provider "gitea" {}
