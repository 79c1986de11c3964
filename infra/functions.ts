// The Lambda functions, each wired to its queues and its schedule as the topology says.
import { join } from 'node:path';
import { Duration, Size, Validations } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { PACES } from '../lib/model/limits.ts';
import { FUNCTIONS, type FunctionName, type FunctionSpec } from '../lib/model/topology.ts';
import { addLogGroup, writeTo } from './log-groups.ts';
import type { Options } from './options.ts';
import { addRole, functionStatements, type Parts } from './policies.ts';

/** A folder that becomes one layer of the worker. */
export interface Layer {
  id: string;
  description: string;
  directory: string;
}

export interface FunctionsProps {
  parts: Parts;
  options: Options;
  functionsDir: string;
  environment: Record<string, string>;
  layers: Layer[];
}

const RUNTIME = lambda.Runtime.NODEJS_24_X;
const ARCHITECTURE = lambda.Architecture.X86_64;
/**
 * This is Lambda's maximum. The AWS provider alone takes 1.3 GB, and disk costs under one percent of what memory does.
 */
const WORKER_DISK = Size.mebibytes(10_240);
const LEAST_CONCURRENCY = 2;

export function addFunctions(scope: Construct, props: FunctionsProps): Record<FunctionName, lambda.Function> {
  const { options } = props;
  const layers = props.layers.map((layer) => addLayer(scope, layer));
  return {
    api: addFunction(scope, 'api', props, {}),
    coordinator: addFunction(scope, 'coordinator', props, { concurrency: options.coordinatorConcurrency }),
    worker: addFunction(scope, 'worker', props, { concurrency: options.workerConcurrency, layers, disk: WORKER_DISK }),
    trigger: addFunction(scope, 'trigger', props, { concurrency: LEAST_CONCURRENCY }),
    // The program function gets the layers too, because component plugins run in it.
    program: addFunction(scope, 'program', props, { layers, disk: WORKER_DISK }),
    sweeper: addFunction(scope, 'sweeper', props, {}),
    cleaner: addFunction(scope, 'cleaner', props, {}),
  };
}

function addLayer(scope: Construct, { id, description, directory }: Layer): lambda.LayerVersion {
  return new lambda.LayerVersion(scope, `Layer-${id}`, {
    description,
    code: lambda.Code.fromAsset(directory),
    compatibleArchitectures: [ARCHITECTURE],
  });
}

function addFunction(
  scope: Construct,
  name: FunctionName,
  { parts, functionsDir, environment }: FunctionsProps,
  own: { concurrency?: number; layers?: lambda.LayerVersion[]; disk?: Size },
): lambda.Function {
  const spec: FunctionSpec = FUNCTIONS[name];
  const id = name.charAt(0).toUpperCase() + name.slice(1);
  const logGroup = addLogGroup(scope, `${id}Logs`);
  const handler = new lambda.Function(scope, id, {
    functionName: `${parts.installation}-${name}`,
    runtime: RUNTIME,
    architecture: ARCHITECTURE,
    code: lambda.Code.fromAsset(join(functionsDir, name)),
    handler: 'index.handler',
    timeout: Duration.seconds(spec.timeoutSeconds),
    memorySize: spec.memoryMb,
    ephemeralStorageSize: own.disk,
    layers: own.layers,
    environment,
    logGroup,
    role: addRole(scope, `${id}Role`, 'lambda.amazonaws.com', [...functionStatements(parts, name), writeTo(logGroup)]),
    // A run goes round its queues far more than 16 times, after which Lambda would stop it as a loop.
    recursiveLoop: spec.queues.length > 0 ? lambda.RecursiveLoop.ALLOW : undefined,
  });
  Validations.of(handler).acknowledge({
    id: 'AwsSolutions-L1',
    reason: 'The bundles are tested on Node 24, which Lambda supports until 2028.',
  });

  for (const queue of spec.queues) {
    handler.addEventSourceMapping(queue, {
      eventSourceArn: parts.queues.named(queue).queueArn,
      batchSize: 1,
      reportBatchItemFailures: true,
      // Unlike reserved concurrency, a maximum on the event source can be deployed in a new account and throttles
      // nothing. But it keeps five pollers busy where two would do, so a queue without bursts is given no maximum.
      maxConcurrency: own.concurrency,
    });
  }
  if (spec.scheduled) {
    new Rule(scope, `${id}Schedule`, {
      schedule: Schedule.rate(Duration.millis(PACES.standard.sweepMs)),
      targets: [new LambdaFunction(handler, { retryAttempts: 0 })],
    });
  }
  return handler;
}
