terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}

provider "sandbox" {
  dir = "cloud"
}

variable "group" {
  default = "green"
}

resource "sandbox_volume_group" "it" {
  for_each = toset([var.group])
  name     = each.key
  provisioner "local-exec" {
    when    = destroy
    command = "test ! -e hold"
  }
}

resource "sandbox_volume" "data" {
  name            = "data"
  volume_group_id = sandbox_volume_group.it[var.group].id
}

resource "terraform_data" "login" {
  input = sensitive("not-a-real-secret")
}

resource "terraform_data" "user" {
  triggers_replace = terraform_data.login.output
}

output "copy" {
  value = terraform_data.login.output
}
