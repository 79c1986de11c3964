package main

plan(stack, type, actions) := {
	"stack": stack,
	"operation": "up",
	"resource_changes": [{"address": "it", "type": type, "change": {"actions": actions}}],
}

test_a_delete_is_denied if {
	every type in ["aws_db_instance", "aws:dynamodb/table:Table"] {
		deny == {"it is a database in production, and would be deleted"} with input as plan("acme/shop/prod", type, ["delete"])
	}
}

test_a_replacement_is_denied_in_either_order if {
	every actions in [["delete", "create"], ["create", "delete"]] {
		deny == {"it is a database in production, and would be replaced"} with input as plan("acme/shop/production", "aws_rds_cluster", actions)
	}
}

test_other_changes_types_and_stacks_pass if {
	count(deny) == 0 with input as plan("acme/shop/prod", "aws_db_instance", ["update"])
	count(deny) == 0 with input as plan("acme/shop/prod", "aws_sqs_queue", ["delete"])
	count(deny) == 0 with input as plan("acme/prod/preprod", "aws_db_instance", ["delete"])
}

test_a_database_leaves_the_stack_only_with_approval if {
	count(needs_approval) == 1 with input as plan("acme/shop/prod", "aws_db_instance", ["forget"])
	move := object.union(plan("acme/shop/prod", "aws_db_instance", ["delete"]), {"operation": "state-move"})
	count(needs_approval) == 1 with input as move
	count(deny) == 0 with input as move
}
