# Every AWS resource that is created or updated, and can have tags, has these. A provider's default tags count.
package main

required := {"owner", "environment"}

# A Pulumi resource that is given no tags may have no such property, so its type has to tell.
tagged_in_pulumi := {
	"aws:s3/bucket:Bucket", "aws:s3/bucketV2:BucketV2",
	"aws:ec2/instance:Instance", "aws:ec2/vpc:Vpc", "aws:ebs/volume:Volume",
	"aws:rds/instance:Instance", "aws:rds/cluster:Cluster", "aws:dynamodb/table:Table",
	"aws:lambda/function:Function", "aws:sqs/queue:Queue", "aws:sns/topic:Topic",
}

deny contains sprintf("%s lacks the tags %s", [resource.address, concat(", ", sort(missing))]) if {
	some resource in input.resource_changes
	some action in resource.change.actions
	action in {"create", "update"}
	takes_tags(resource)
	not has_unknown_tags(resource.change)
	missing := required - tags_of(resource.change.after)
	count(missing) > 0
}

takes_tags(resource) if resource.type in tagged_in_pulumi

takes_tags(resource) if {
	regex.match(`^aws[_:]`, resource.type)
	some name in {"tags", "tagsAll"}
	name in object.keys(resource.change.after)
}

# The policy is asked again once they are known.
has_unknown_tags(change) if walk(change.after_unknown.tags, [_, true])

tags_of(after) := {name |
	some property in {"tags", "tags_all", "tagsAll"}
	some name, value in after[property]
	value != ""
}
