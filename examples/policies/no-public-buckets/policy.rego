# No S3 bucket is opened to everyone, by an ACL, by a bucket policy or by turning off a public access block.
package main

bucket_types := {"aws_s3_bucket", "aws:s3/bucket:Bucket", "aws:s3/bucketV2:BucketV2"}

acl_types := {"aws_s3_bucket_acl", "aws:s3/bucketAcl:BucketAcl", "aws:s3/bucketAclV2:BucketAclV2"}

policy_types := {"aws_s3_bucket_policy", "aws:s3/bucketPolicy:BucketPolicy"}

block_types := {
	"aws_s3_bucket_public_access_block", "aws:s3/bucketPublicAccessBlock:BucketPublicAccessBlock",
	"aws_s3_account_public_access_block", "aws:s3/accountPublicAccessBlock:AccountPublicAccessBlock",
}

# Each setting of a block, as Terraform and as Pulumi spell it.
block_settings := {
	"block_public_acls": "blockPublicAcls",
	"block_public_policy": "blockPublicPolicy",
	"ignore_public_acls": "ignorePublicAcls",
	"restrict_public_buckets": "restrictPublicBuckets",
}

# This is a list, because a large set of objects is slow to build.
written := [resource |
	some resource in input.resource_changes
	some action in resource.change.actions
	action in {"create", "update"}
]

deny contains sprintf("%s has the public ACL %s", [resource.address, resource.change.after.acl]) if {
	some resource in written
	resource.type in (bucket_types | acl_types)
	resource.change.after.acl in {"public-read", "public-read-write", "authenticated-read"}
}

deny contains sprintf("%s grants access to everyone", [resource.address]) if {
	some resource in written
	resource.type in (bucket_types | acl_types)
	walk(resource.change.after, [_, uri])
	regex.match(`/groups/global/(AllUsers|AuthenticatedUsers)$`, uri)
}

deny contains sprintf("%s has a policy that allows everyone, with no condition", [resource.address]) if {
	some resource in written
	resource.type in (bucket_types | policy_types)
	some statement in as_list(document(resource.change.after.policy).Statement)
	statement.Effect == "Allow"
	names_everyone(statement)
	count(object.get(statement, "Condition", {})) == 0
}

deny contains sprintf("%s does not turn on %s", [resource.address, name]) if {
	some resource in written
	resource.type in block_types
	some name, in_pulumi in block_settings
	not is_on(resource.change, name)
	not is_on(resource.change, in_pulumi)
}

# A secret is masked, so marking a value secret would otherwise get it past the rules above.
deny contains sprintf("%s has a secret %s, which cannot be checked", [resource.address, name]) if {
	some resource in written
	resource.type in ((bucket_types | acl_types) | policy_types)
	some name in {"acl", "policy", "grant", "grants", "access_control_policy", "accessControlPolicy"}
	walk(resource.change.after_sensitive[name], [_, true])
}

is_on(change, name) if change.after[name] == true

# The policy is asked again once the value is known.
is_on(change, name) if change.after_unknown[name] == true

names_everyone(statement) if statement.Principal == "*"

names_everyone(statement) if "*" in as_list(statement.Principal.AWS)

names_everyone(statement) if statement.NotPrincipal

document(policy) := policy if is_object(policy)

document(policy) := json.unmarshal(policy) if {
	is_string(policy)
	json.is_valid(policy)
}

as_list(value) := value if is_array(value)

as_list(value) := [value] if not is_array(value)
