package main

plan(type, change) := {"resource_changes": [{"address": "it", "type": type, "change": object.union({"actions": ["create"]}, change)}]}

test_a_resource_with_no_tags_is_denied if {
	deny == {"it lacks the tags environment, owner"} with input as plan("aws_sqs_queue", {"after": {"tags": null}, "after_unknown": {"tags_all": true}})
	deny == {"it lacks the tags environment, owner"} with input as plan("aws:sqs/queue:Queue", {"after": {}})
}

test_an_empty_tag_does_not_count if {
	deny == {"it lacks the tags owner"} with input as plan("aws:kms/key:Key", {"after": {"tags": {"owner": "", "environment": "dev"}}})
}

test_default_tags_count if {
	count(deny) == 0 with input as plan("aws_sqs_queue", {"after": {"tags": {"owner": "ana"}, "tags_all": {"environment": "dev"}}})
	count(deny) == 0 with input as plan("aws:sqs/queue:Queue", {"after": {"tagsAll": {"owner": "ana", "environment": "dev"}}})
}

test_unknown_tags_wait_for_the_apply if {
	count(deny) == 0 with input as plan("aws_sqs_queue", {"after": {"tags": {}}, "after_unknown": {"tags": {"owner": true}}})
}

test_a_type_without_tags_and_a_delete_pass if {
	count(deny) == 0 with input as plan("aws_route", {"after": {"gateway_id": "igw-1"}})
	count(deny) == 0 with input as plan("aws:sqs/queue:Queue", {"actions": ["delete"], "after": null})
}
