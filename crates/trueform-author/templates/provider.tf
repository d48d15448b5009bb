terraform {
  required_providers {
    __name__ = { source = "__source__" }
  }
}

provider "__name__" {
  # This is where `cargo run --example fake_api` listens.
  url   = "http://127.0.0.1:8642"
  token = "let-me-in"
}
