variable "release" {
  default = "2"
}

resource "terraform_data" "release" {
  input = var.release
}

resource "terraform_data" "gate" {
  lifecycle {
    precondition {
      condition     = !fileexists("closed-${terraform_data.release.output}")
      error_message = "The gate is closed."
    }
  }
}

resource "terraform_data" "agent" {
  depends_on = [terraform_data.gate]
  lifecycle {
    create_before_destroy = true
    replace_triggered_by  = [terraform_data.release]
  }
}
