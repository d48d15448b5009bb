package provisioners

commands contains [resource.address, provisioner] if {
	walk(input.configuration.root_module, [_, resource])
	some provisioner in resource.provisioners
}

deny contains message if {
	some [address, provisioner] in commands
	provisioner.type != "local-exec"
	message := sprintf("%s has a %s provisioner", [address, provisioner.type])
}

deny contains message if {
	some [address, provisioner] in commands
	contains(provisioner.expressions.command.constant_value, "| sh")
	message := sprintf("%s pipes into a shell", [address])
}

warn contains message if {
	some [address, provisioner] in commands
	"var.password" in provisioner.expressions.environment.references
	message := sprintf("%s gives a command the password", [address])
}
