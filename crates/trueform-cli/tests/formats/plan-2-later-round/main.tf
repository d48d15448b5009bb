locals { run = uuid() }

resource "terraform_data" "size" { input = 1 }

module "cell" {
  source   = "./cell"
  for_each = { only = uuid() }
  given    = [local.run, each.value]
  size     = terraform_data.size.output
}

output "early" { value = module.cell["only"].early }
output "late" { value = module.cell["only"].late }
