terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}

provider "sandbox" {
  dir = "cloud"
}

variable "token" {
  sensitive = true
}

resource "terraform_data" "login" {
  input = var.token
}

resource "terraform_data" "user" {
  triggers_replace = terraform_data.login.output
}

resource "sandbox_queue" "jobs" {
  name = trimspace(file("name.txt"))
}

resource "terraform_data" "copy" {
  input = [terraform_data.login.output, fileexists("absent"), fileset(".", "*.txt")]
}
