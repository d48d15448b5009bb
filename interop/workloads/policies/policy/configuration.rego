package configuration

deny contains message if {
	some key, provider in input.configuration.provider_config
	not startswith(provider.full_name, "terraform.io/builtin/")
	not provider.version_constraint
	message := sprintf("provider %s has no version", [key])
}

deny contains message if {
	some name, variable in input.configuration.root_module.variables
	not variable.description
	message := sprintf("variable %s has no description", [name])
}

deny contains message if {
	some name, call in input.configuration.root_module.module_calls
	not startswith(call.source, "./")
	message := sprintf("module %s is not local", [name])
}

deny contains message if {
	some name, call in input.configuration.root_module.module_calls
	call.expressions.password.constant_value
	message := sprintf("module %s is given a password in the clear", [name])
}

deny contains message if {
	some name, output in input.configuration.root_module.outputs
	"module.store" in output.expression.references
	message := sprintf("output %s exposes every store", [name])
}
