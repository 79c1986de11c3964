# No database is deleted or replaced in a stack named prod or production, and none leaves such a stack without approval.
package main

database_types := {
	"aws_db_instance", "aws:rds/instance:Instance",
	"aws_rds_cluster", "aws:rds/cluster:Cluster",
	"aws_dynamodb_table", "aws:dynamodb/table:Table",
	"aws_docdb_cluster", "aws:docdb/cluster:Cluster",
	"aws_neptune_cluster", "aws:neptune/cluster:Cluster",
	"aws_redshift_cluster", "aws:redshift/cluster:Cluster",
}

databases := [resource |
	regex.match(`/prod(uction)?$`, input.stack)
	some resource in input.resource_changes
	resource.type in database_types
]

deny contains sprintf("%s is a database in production, and would be %s", [resource.address, fate(resource.change)]) if {
	some resource in databases
	"delete" in resource.change.actions
	input.operation != "state-move"
}

needs_approval contains sprintf("%s is a database in production, and would leave the stack", [resource.address]) if {
	some resource in databases
	leaves(resource.change)
}

leaves(change) if change.actions == ["forget"]

leaves(change) if {
	input.operation == "state-move"
	change.actions == ["delete"]
}

fate(change) := "replaced" if {
	"create" in change.actions
} else := "dropped from the state" if {
	change.state_only
} else := "deleted"
