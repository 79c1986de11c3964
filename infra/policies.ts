// Turns the rights that rights.ts lists into IAM statements and roles.
import { Aws, Validations } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyDocument, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { DEPLOY_ROLE_TAG, FUNCTIONS, type FunctionName, stepsQueue } from '../lib/model/topology.ts';
import { onRules, publishNotices } from './event-rules.ts';
import type { Queues } from './queues.ts';
import { functionRights, type KeyContext, type Rights, type TableRights, workerRights } from './rights.ts';
import type { Storage } from './storage.ts';

/** The resources on which rights are granted. */
export interface Parts extends Storage {
  installation: string;
  pools: string[];
  queues: Queues;
  longPoolProject: string;
}

export function functionStatements(parts: Parts, name: FunctionName): PolicyStatement[] {
  return [
    ...statementsOf(parts, functionRights(name, parts.pools)),
    // Lambda polls a queue with the function's role.
    ...onQueues(parts, ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'], FUNCTIONS[name].queues),
  ];
}

/** The statements for a worker that runs as a plain process, and polls its queue itself. */
export function poolStatements(parts: Parts, pool: string): PolicyStatement[] {
  return [
    ...statementsOf(parts, workerRights(pool)),
    ...onQueues(parts, ['sqs:ReceiveMessage', 'sqs:DeleteMessage'], [stepsQueue(pool)]),
  ];
}

/** The policy is inline, so it is in force from the moment that the role exists. */
export function addRole(scope: Construct, id: string, service: string, statements: PolicyStatement[]): Role {
  const role = new Role(scope, id, {
    assumedBy: new ServicePrincipal(service),
    inlinePolicies: { updraft: new PolicyDocument({ statements }) },
  });
  acknowledgeWildcards(role);
  return role;
}

export function acknowledgeWildcards(holder: Construct): void {
  Validations.of(holder).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason:
      'Objects and rules are named at run time, so a grant covers a prefix. Deploy roles are picked out by their tag. ' +
      'ecr:GetAuthorizationToken takes no resource.',
  });
}

function statementsOf(parts: Parts, rights: Rights): PolicyStatement[] {
  return [
    ...onTable(parts.tables.main, rights.main),
    ...onTable(parts.tables.tickets, rights.tickets),
    ...onBucket(parts, rights),
    ...onQueues(parts, ['sqs:SendMessage'], rights.sendTo),
    ...Object.entries(rights.keys).flatMap(([action, contexts]) => contexts.map((each) => onKey(parts, action, each))),
    ...(rights.startsLongPool ? [startLongPool(parts)] : []),
    ...(rights.rules ? [onRules(parts.installation, rights.rules)] : []),
    ...(rights.publishesNotices ? [publishNotices()] : []),
    ...(rights.assumesDeployRoles ? [assumeDeployRoles(parts)] : []),
  ];
}

function onTable(table: ITable, rights: TableRights): PolicyStatement[] {
  return Object.entries(rights).map(
    ([action, prefixes]) =>
      new PolicyStatement({
        actions: [`dynamodb:${action}`],
        resources: [table.tableArn],
        conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': prefixes.map((prefix) => `${prefix}*`) } },
      }),
  );
}

function onBucket({ bucket }: Parts, { objects, listsVersions }: Rights): PolicyStatement[] {
  const statements = Object.entries(objects).map(
    ([action, folders]) =>
      new PolicyStatement({
        actions: [`s3:${action}`],
        resources: folders.map((folder) => bucket.arnForObjects(`${folder}*`)),
      }),
  );
  if (statements.length === 0) return [];
  const actions = ['s3:ListBucket', ...(listsVersions ? ['s3:ListBucketVersions'] : [])];
  // Without ListBucket, S3 answers 403 instead of 404 for a missing object. The grant covers the whole bucket because
  // AWS does not document that a grant narrowed by prefix has the same effect.
  return [...statements, new PolicyStatement({ actions, resources: [bucket.bucketArn] })];
}

function onQueues({ queues }: Parts, actions: string[], names: readonly string[]): PolicyStatement[] {
  if (names.length === 0) return [];
  return [new PolicyStatement({ actions, resources: names.map((name) => queues.named(name).queueArn) })];
}

/** The statement applies only to an encryption context with exactly these keys. */
function onKey({ key }: Parts, action: string, context: KeyContext): PolicyStatement {
  const patterns = Object.entries(context).map(([name, pattern]) => [`kms:EncryptionContext:${name}`, pattern]);
  return new PolicyStatement({
    actions: [`kms:${action}`],
    resources: [key.keyArn],
    conditions: {
      StringLike: Object.fromEntries(patterns),
      'ForAllValues:StringEquals': { 'kms:EncryptionContextKeys': Object.keys(context) },
    },
  });
}

function startLongPool({ longPoolProject }: Parts): PolicyStatement {
  return new PolicyStatement({
    actions: ['codebuild:StartBuild', 'codebuild:ListBuildsForProject', 'codebuild:BatchGetBuilds'],
    resources: [`arn:${Aws.PARTITION}:codebuild:${Aws.REGION}:${Aws.ACCOUNT_ID}:project/${longPoolProject}`],
  });
}

// A deploy role must have the tag. Many roles trust their whole account, CDK's own among them, and without this
// condition a worker could assume any of those.
function assumeDeployRoles({ installation }: Parts): PolicyStatement {
  return new PolicyStatement({
    actions: ['sts:AssumeRole'],
    resources: [`arn:${Aws.PARTITION}:iam::*:role/*`],
    conditions: { StringEquals: { [`iam:ResourceTag/${DEPLOY_ROLE_TAG}`]: installation } },
  });
}
