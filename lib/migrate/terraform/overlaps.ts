// Attributes that a schema lets a program set, and that would do harm if written out as the state has them.
// A provider keeps each one's value while it is unset, so leaving it out plans as no change.
import { displayType } from '../../model/names.ts';
import type { ResourceState } from '../../model/provider.ts';
import { own, reveal, type ValueMap } from '../../model/values.ts';
import type { Instance } from './layout.ts';

type Test = (inputs: ValueMap) => boolean;
const always: Test = () => true;

/** The provider chose these, and should choose again. A time that is written out never rotates. */
const CHOSEN: Record<string, Record<string, Test>> = {
  time_static: { rfc3339: always },
  time_offset: { base_rfc3339: always },
  time_rotating: {
    rfc3339: always,
    rotation_rfc3339: (inputs) => Object.keys(inputs).filter((name) => name.startsWith('rotation_')).length > 1,
  },
  aws_lambda_function: { code_sha256: always },
  aws_ssm_parameter: { arn: always },
  // The one grant is the owner's own.
  aws_s3_bucket: { grant: ({ grant }) => Array.isArray(grant) && grant.length === 1 },
};

/** Attributes that show what resources of other types manage. Written out too, each would undo the other's changes. */
const MIRRORED: Record<string, Record<string, string[]>> = {
  aws_security_group: {
    ingress: ['aws_security_group_rule', 'aws_vpc_security_group_ingress_rule'],
    egress: ['aws_security_group_rule', 'aws_vpc_security_group_egress_rule'],
  },
  aws_network_acl: {
    ingress: ['aws_network_acl_rule'],
    egress: ['aws_network_acl_rule'],
    subnet_ids: ['aws_network_acl_association'],
  },
  aws_route_table: { route: ['aws_route'], propagating_vgws: ['aws_vpn_gateway_route_propagation'] },
  aws_instance: { ebs_block_device: ['aws_volume_attachment'] },
  aws_iam_role: { inline_policy: ['aws_iam_role_policy'] },
  aws_kms_key: { policy: ['aws_kms_key_policy'] },
  aws_secretsmanager_secret: { policy: ['aws_secretsmanager_secret_policy'] },
  aws_sns_topic: { policy: ['aws_sns_topic_policy'] },
  aws_sqs_queue: {
    policy: ['aws_sqs_queue_policy'],
    redrive_policy: ['aws_sqs_queue_redrive_policy'],
    redrive_allow_policy: ['aws_sqs_queue_redrive_allow_policy'],
  },
  aws_s3_bucket: {
    cors_rule: ['aws_s3_bucket_cors_configuration'],
    grant: ['aws_s3_bucket_acl'],
    lifecycle_rule: ['aws_s3_bucket_lifecycle_configuration'],
    logging: ['aws_s3_bucket_logging'],
    object_lock_configuration: ['aws_s3_bucket_object_lock_configuration'],
    replication_configuration: ['aws_s3_bucket_replication_configuration'],
    server_side_encryption_configuration: ['aws_s3_bucket_server_side_encryption_configuration'],
    versioning: ['aws_s3_bucket_versioning'],
    website: ['aws_s3_bucket_website_configuration'],
  },
};
const MIRRORING_TYPES = new Set(Object.values(MIRRORED).flatMap((each) => Object.values(each).flat()));

/** A rule may also name the group that its traffic comes from, which it does not change. */
const isAboutAnother = (attribute: string): boolean => /^(source|referenced)_/.test(attribute);

/** `type name`, for every name that a resource of a mirroring type was given. */
function claimsIn(states: Map<Instance, ResourceState>): Set<string> {
  const claims = [...states].flatMap(([instance, { inputs }]) => {
    const type = displayType(instance.type);
    if (!MIRRORING_TYPES.has(type)) return [];
    const named = Object.entries(inputs).filter(([attribute]) => !isAboutAnother(attribute));
    return named.map(([, value]) => `${type} ${reveal(value)}`);
  });
  return new Set(claims);
}

export function dropOverlaps(states: Map<Instance, ResourceState>): void {
  const claims = claimsIn(states);
  for (const [instance, state] of states) {
    const { inputs, outputs } = state;
    const type = displayType(instance.type);
    const names = [outputs.id, outputs.arn].flatMap((name) => (name ? [reveal(name)] : []));
    const isClaimedBy = (other: string): boolean => names.some((name) => claims.has(`${other} ${name}`));
    const isDropped = (attribute: string): boolean | undefined =>
      own(own(CHOSEN, type), attribute)?.(inputs) || own(own(MIRRORED, type), attribute)?.some(isClaimedBy);
    const kept = Object.entries(inputs).filter(([attribute]) => !isDropped(attribute));
    states.set(instance, { ...state, inputs: Object.fromEntries(kept) });
  }
}
