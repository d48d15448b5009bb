resource "gitea_user_variable" "example" {
  name  = "REGION"
  value = "first"
}
