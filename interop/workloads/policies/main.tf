terraform {
  required_providers {
    local  = { source = "hashicorp/local", version = "~> 2.9" }
    random = { source = "hashicorp/random" }
  }
}

variable "edition" {
  description = "Raising it replaces the database."
  type        = number
  default     = 1
}

variable "mode" {
  type    = string
  default = "0600"
}

resource "random_password" "admin" {
  length = 20
}

resource "terraform_data" "database" {
  input            = { owner = "platform" }
  triggers_replace = var.edition
}

resource "local_file" "settings" {
  filename        = "settings.txt"
  content         = "database=${terraform_data.database.id}"
  file_permission = var.mode
}

module "store" {
  source   = "./store"
  for_each = toset(["east", "west"])
  password = random_password.admin.result
}

output "store" {
  value = module.store["east"].id
}
