variable "password" {
  description = "For the store's administrator."
  type        = string
  sensitive   = true
}

resource "terraform_data" "bucket" {
  input = { owner = "storage" }

  provisioner "local-exec" {
    command     = "true"
    environment = { PASSWORD = var.password }
  }
}

resource "terraform_data" "agent" {
  count = 0

  provisioner "local-exec" {
    command = "cat install-agent | sh"
  }
}

output "id" {
  value = terraform_data.bucket.id
}
