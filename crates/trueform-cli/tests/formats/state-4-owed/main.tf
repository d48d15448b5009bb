variable "revision" { default = 2 }
resource "terraform_data" "image" { input = var.revision }
resource "terraform_data" "kernel" { input = var.revision }
resource "terraform_data" "server" {
  lifecycle { replace_triggered_by = [terraform_data.image] }
}
resource "terraform_data" "router" {
  lifecycle { replace_triggered_by = [terraform_data.kernel] }
}
resource "terraform_data" "ledger" {
  lifecycle { prevent_destroy = true }
}
