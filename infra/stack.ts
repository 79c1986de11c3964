// The whole service as one CloudFormation stack. It names no account or region, so one template serves all.
import assert from 'node:assert';
import { App, CfnOutput, DefaultStackSynthesizer, Stack } from 'aws-cdk-lib';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import { type ServiceEnvironment, TRIGGERS_QUEUE } from '../lib/model/topology.ts';
import { addAlarms } from './alarms.ts';
import { admitRules } from './event-rules.ts';
import { addFunctions, type Layer } from './functions.ts';
import { addGateway } from './gateway.ts';
import { BOOTSTRAP_QUALIFIER, type Outputs, RECORD_KEY, recordOf } from './installation.ts';
import { addLongPool } from './long-pool.ts';
import { type Options, poolsOf, SERVICE_PLATFORM } from './options.ts';
import { acknowledgeWildcards, type Parts, poolStatements } from './policies.ts';
import { addQueues } from './queues.ts';
import { addStorage } from './storage.ts';

export interface ServiceProps {
  options: Options;
  /** The folder of the built functions, which has a subfolder for each. */
  functionsDir: string;
  layers: Layer[];
}

/** `synth()` on the result writes the cloud assembly into `outdir`. */
export function serviceApp(outdir: string, props: ServiceProps): App {
  const app = new App({ outdir, analyticsReporting: false, context: { '@aws-cdk/core:explicitStackTags': true } });
  const stack = new Stack(app, props.options.name, {
    description: 'updraft, a deployment service. Change it with `updraft service install`.',
    synthesizer: new DefaultStackSynthesizer({ qualifier: BOOTSTRAP_QUALIFIER }),
  });
  stack.addMetadata(RECORD_KEY, recordOf(props.options));
  // CDK writes a DependsOn even where a reference implies it.
  stack.addMetadata('cfn-lint', { config: { ignore_checks: ['W3005'] } });
  stack.addStackTag('updraft:installation', props.options.name);
  for (const [key, value] of Object.entries(addService(stack, props))) {
    if (value !== undefined) new CfnOutput(stack, `Output${key}`, { key, value });
  }
  return app;
}

function addService(stack: Stack, { options, functionsDir, layers }: ServiceProps): Outputs {
  const pools = poolsOf(options);
  const parts: Parts = {
    ...addStorage(stack, options.name),
    installation: options.name,
    pools,
    queues: addQueues(stack, options.name, pools),
    longPoolProject: `${options.name}-long-pool`,
  };
  admitRules(parts.queues, options.name);
  const environment = environmentOf(parts, options);
  const functions = addFunctions(stack, { parts, options, functionsDir, environment, layers });
  const longPoolRole = addLongPool(stack, { parts, functionsDir, environment, image: options.longPoolImage });
  const gateway = addGateway(stack, functions.api, options);
  const topic = addAlarms(stack, { api: gateway.api, functions, queues: parts.queues }, options.alarmEmail);
  const poolPolicies = options.pools.map((pool) => [pool, addPoolPolicy(stack, parts, pool).managedPolicyArn]);
  const [workerRole, programRole] = [functions.worker.role, functions.program.role];
  assert(workerRole && programRole);
  return {
    Url: gateway.url,
    DnsTarget: gateway.dnsTarget,
    WorkerRole: workerRole.roleArn,
    LongPoolRole: longPoolRole.roleArn,
    ProgramRole: programRole.roleArn,
    AlarmTopic: topic.topicArn,
    Environment: stack.toJsonString(environment),
    PoolPolicies: stack.toJsonString(Object.fromEntries(poolPolicies)),
  };
}

function environmentOf(parts: Parts, options: Options): Record<string, string> {
  return {
    UPDRAFT_TABLE: parts.tables.main.tableName,
    UPDRAFT_TICKETS_TABLE: parts.tables.tickets.tableName,
    UPDRAFT_BUCKET: parts.bucket.bucketName,
    UPDRAFT_KEY_ID: parts.key.keyArn,
    UPDRAFT_QUEUE_URL_PREFIX: parts.queues.urlPrefix,
    UPDRAFT_TRIGGERS_QUEUE_ARN: parts.queues.named(TRIGGERS_QUEUE).queueArn,
    UPDRAFT_PLATFORM: SERVICE_PLATFORM,
    UPDRAFT_ORG: options.org,
    UPDRAFT_POOLS: parts.pools.join(','),
    UPDRAFT_WORKERS: String(options.workerConcurrency),
    UPDRAFT_COORDINATORS: String(options.coordinatorConcurrency),
    UPDRAFT_LONG_POOL_PROJECT: parts.longPoolProject,
  } satisfies Partial<Record<keyof ServiceEnvironment, string>>;
}

function addPoolPolicy(stack: Stack, parts: Parts, pool: string): ManagedPolicy {
  const policy = new ManagedPolicy(stack, `PoolPolicy-${pool}`, {
    description: `For workers of the updraft pool "${pool}"`,
    statements: poolStatements(parts, pool),
  });
  acknowledgeWildcards(policy);
  return policy;
}
