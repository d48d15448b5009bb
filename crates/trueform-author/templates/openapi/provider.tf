terraform {
  required_providers {
    __name__ = { source = "__source__" }
  }
}

# `endpoint` and `token` come from __variable___ENDPOINT and __variable___TOKEN.
provider "__name__" {}
