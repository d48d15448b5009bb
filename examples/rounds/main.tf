variable "zones" {
  type    = list(string)
  default = ["east", "west"]
}

# As with a real cluster, its `output` is known only once it exists.
resource "terraform_data" "cluster" {
  input = { zones = var.zones }
}

resource "terraform_data" "subnet" {
  for_each = toset(terraform_data.cluster.output.zones)

  input = "private-${each.key}"
}

output "subnets" {
  value = [for subnet in terraform_data.subnet : subnet.output]
}
