terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}

provider "sandbox" {
  dir = "cloud"
}

resource "sandbox_appliance" "slow" {
  name         = "slow"
  boot_seconds = 5
}
