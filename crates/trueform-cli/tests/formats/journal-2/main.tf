terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}

provider "sandbox" {
  dir = "cloud"
}

resource "sandbox_queue" "first" {
  name = "first"
}

resource "sandbox_appliance" "slow" {
  name         = "after-${sandbox_queue.first.name}"
  boot_seconds = 5
}
