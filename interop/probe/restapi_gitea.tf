variable "url" {
  type = string
}

variable "username" {
  type = string
}

variable "password" {
  type      = string
  sensitive = true
}

provider "restapi" {
  uri                  = "${var.url}/api/v1"
  username             = var.username
  password             = var.password
  update_method        = "PATCH"
  write_returns_object = true
}

resource "restapi_object" "organization" {
  path                    = "/orgs"
  id_attribute            = "username"
  ignore_server_additions = true
  data                    = jsonencode({ username = "acme", description = "Anvils and more" })
}

resource "restapi_object" "label" {
  path                    = "/orgs/${restapi_object.organization.id}/labels"
  ignore_server_additions = true
  data                    = jsonencode({ name = "bug", color = "ee3333", description = "It is broken" })
}
