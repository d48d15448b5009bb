variable "release" { default = 1 }

resource "terraform_data" "pool" {
  input            = ["a"]
  triggers_replace = var.release
  lifecycle { create_before_destroy = true }
}

resource "terraform_data" "member" {
  for_each = toset(terraform_data.pool.output)
  lifecycle { replace_triggered_by = [terraform_data.pool] }
}

output "members" { value = keys(terraform_data.member) }
