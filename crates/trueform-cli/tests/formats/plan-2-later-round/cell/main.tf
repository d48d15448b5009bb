variable "given" {}
variable "size" {}

resource "terraform_data" "early" { input = var.given }

resource "terraform_data" "late" {
  count = var.size
  input = { given = var.given, after = terraform_data.early.id }
}

output "early" { value = { given = terraform_data.early.output, after = terraform_data.early.id } }
output "late" { value = terraform_data.late[0].output }
