resource "vault_password_policy" "example" {
  name   = "letters"
  policy = <<-EOT
    length = 20
    rule "charset" {
      charset = "first"
    }
  EOT
}
