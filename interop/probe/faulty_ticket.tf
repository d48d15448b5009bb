terraform {
  required_providers {
    faulty = { source = "trueform.local/examples/faulty" }
  }
}

variable "dir" {
  type = string
}

provider "faulty" {
  dir = var.dir
}

resource "faulty_ticket" "printer" {
  name    = "printer"
  subject = "Out of paper"
  pin     = "opensesame"
}
