package changes

deny contains message if {
	some change in input.resource_changes
	change.name == "database"
	"delete" in change.change.actions
	message := sprintf("%s is deleted: %s at %v", [change.address, change.action_reason, change.change.replace_paths])
}

deny contains message if {
	some change in input.resource_changes
	endswith(change.change.after.file_permission, "7")
	message := sprintf("%s can be written by anyone", [change.address])
}

deny contains message if {
	some change in input.resource_changes
	change.type == "random_password"
	not change.change.after_sensitive.result
	message := sprintf("%s is not secret", [change.address])
}

deny contains message if {
	walk(input.planned_values, [_, resource])
	resource.type == "terraform_data"
	not resource.values.input.owner
	message := sprintf("%s has no owner", [resource.address])
}

# A variable from the command line is text, whatever its type.
warn contains message if {
	input.variables.edition.value == "2"
	some relevant in input.relevant_attributes
	relevant.resource == "terraform_data.database"
	message := sprintf("the new edition changes what uses %v", [relevant.attribute])
}
