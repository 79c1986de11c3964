package main

plan(type, after) := {"resource_changes": [{"address": "it", "type": type, "change": {"actions": ["create"], "after": after}}]}

open := {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "s3:GetObject"}

test_a_private_bucket_passes if {
	count(deny) == 0 with input as plan("aws_s3_bucket_acl", {"acl": "private"})
}

test_a_public_acl_is_denied if {
	every type in ["aws_s3_bucket", "aws_s3_bucket_acl", "aws:s3/bucket:Bucket", "aws:s3/bucketAcl:BucketAcl"] {
		deny == {"it has the public ACL public-read"} with input as plan(type, {"acl": "public-read"})
	}
}

test_a_grant_to_everyone_is_denied if {
	grants := [{"grantee": {"uri": "http://acs.amazonaws.com/groups/global/AllUsers"}}]
	deny == {"it grants access to everyone"} with input as plan("aws:s3/bucketAcl:BucketAcl", {"accessControlPolicy": {"grants": grants}})
}

test_an_open_policy_is_denied_as_text_or_as_an_object if {
	count(deny) == 1 with input as plan("aws_s3_bucket_policy", {"policy": json.marshal({"Statement": [open]})})
	count(deny) == 1 with input as plan("aws:s3/bucketPolicy:BucketPolicy", {"policy": {"Statement": open}})
}

test_a_policy_with_a_condition_passes if {
	narrowed := object.union(open, {"Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}})
	count(deny) == 0 with input as plan("aws_s3_bucket_policy", {"policy": json.marshal({"Statement": [narrowed]})})
}

test_a_block_needs_all_four_settings if {
	three := {"blockPublicAcls": true, "blockPublicPolicy": true, "ignorePublicAcls": true}
	deny == {"it does not turn on restrict_public_buckets"} with input as plan("aws:s3/bucketPublicAccessBlock:BucketPublicAccessBlock", three)
}

test_a_secret_acl_is_denied if {
	change := {"actions": ["update"], "after": {"acl": "[secret]"}, "after_sensitive": {"acl": true}}
	count(deny) == 1 with input as {"resource_changes": [{"address": "it", "type": "aws_s3_bucket_acl", "change": change}]}
}
