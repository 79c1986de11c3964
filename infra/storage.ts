// The tables, the bucket and the key: everything that outlives the stack.
import { Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption, type LifecycleRule } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { FOLDERS, type TABLES } from '../lib/model/topology.ts';

export interface Storage {
  tables: Record<(typeof TABLES)[number], Table>;
  bucket: Bucket;
  key: Key;
}

/** A resource is kept when the stack is deleted or the resource is replaced, but not when a first install fails. */
export const RETAINED = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

/** A stack watches an abandoned ticket for 30 days from the end of its run, and may read its late result until then. */
const TICKET_DAYS = 45;
const OLD_VERSION_DAYS = 30;

/** In a versioned bucket, expiry only makes an object an old version, so old versions must expire too. */
function expiring(id: keyof typeof FOLDERS, days: number): LifecycleRule {
  return { id, prefix: FOLDERS[id], expiration: Duration.days(days), noncurrentVersionExpiration: Duration.days(1) };
}

/** Plans and uploaded states are left to the cleaner, since a proposal may need one for as long as it waits. */
const LIFECYCLE: LifecycleRule[] = [
  expiring('exports', 1),
  expiring('tickets', TICKET_DAYS),
  expiring('results', TICKET_DAYS),
  {
    id: 'old-versions',
    noncurrentVersionExpiration: Duration.days(OLD_VERSION_DAYS),
    expiredObjectDeleteMarker: true,
    abortIncompleteMultipartUploadAfter: Duration.days(1),
  },
];

export function addStorage(scope: Construct, name: string): Storage {
  const bucket = new Bucket(scope, 'Bucket', {
    versioned: true,
    encryption: BucketEncryption.S3_MANAGED,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    lifecycleRules: LIFECYCLE,
    removalPolicy: RETAINED,
  });
  // The bucket outlives the stack, so its policy, which refuses plain HTTP, must be retained too.
  bucket.policy?.applyRemovalPolicy(RETAINED);
  Validations.of(bucket).acknowledge({
    id: 'AwsSolutions-S1',
    reason: 'The bucket is private, and every URL into it is signed by a request that the API logs.',
  });

  const key = new Key(scope, 'Key', {
    description: `Wraps the data keys of the updraft installation "${name}". Without it no secret can be read.`,
    removalPolicy: RETAINED,
  });
  Validations.of(key).acknowledge({
    id: 'AwsSolutions-KMS5',
    reason: 'The key only wraps data keys, which rotation would not renew, and rotation adds up to $2 a month.',
  });

  return { tables: { main: addTable(scope, 'MainTable'), tickets: addTable(scope, 'TicketsTable') }, bucket, key };
}

function addTable(scope: Construct, id: string): Table {
  return new Table(scope, id, {
    partitionKey: { name: 'pk', type: AttributeType.STRING },
    sortKey: { name: 'sk', type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: RETAINED,
  });
}
