resource "gitea_user_settings" "me" {
  full_name  = "Release bot"
  location   = "The build farm"
  hide_email = true
}
