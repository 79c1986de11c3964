// The service's parts and how they are wired. The CDK stack and local mode are both built from this.
import { z } from 'zod';
import { LAMBDA_MAX_SECONDS, PACES, type Pace } from './limits.ts';
import { PlatformSchema } from './pins.ts';
import { PROGRAM_POOL } from './sessions.ts';

export const DEFAULT_POOL = 'lambda';
export const LONG_POOL = 'long';

export const RUNS_QUEUE = 'runs';
export const TRIGGERS_QUEUE = 'triggers';
export const DEAD_LETTER_QUEUE = 'dead-letters';
export const PROGRAMS_QUEUE = 'programs';
export const stepsQueue = (pool: string): string => (pool === PROGRAM_POOL ? PROGRAMS_QUEUE : `steps-${pool}`);
export const MAX_RECEIVE_COUNT = 5;

/** On AWS a worker may assume only a role that has this tag, with the installation's name as its value. */
export const DEPLOY_ROLE_TAG = 'updraft:deploy-role';

/** Both tables have a string partition key `pk` and a string sort key `sk`. */
export const TABLES = ['main', 'tickets'] as const;

export interface FunctionSpec {
  timeoutSeconds: number;
  memoryMb: number;
  /** The function reads each of these queues one message at a time. */
  queues: string[];
  http?: true;
  scheduled?: true;
}

export const FUNCTIONS = {
  api: { timeoutSeconds: 29, memoryMb: 1024, queues: [], http: true },
  // The coordinator holds a whole run in memory, and above 1,769 MB Lambda gives it a second processor for collecting
  // garbage.
  coordinator: { timeoutSeconds: 300, memoryMb: 3008, queues: [RUNS_QUEUE] },
  worker: { timeoutSeconds: LAMBDA_MAX_SECONDS, memoryMb: 3008, queues: [stepsQueue(DEFAULT_POOL)] },
  trigger: { timeoutSeconds: 120, memoryMb: 1769, queues: [TRIGGERS_QUEUE] },
  program: { timeoutSeconds: LAMBDA_MAX_SECONDS, memoryMb: 3008, queues: [PROGRAMS_QUEUE] },
  sweeper: { timeoutSeconds: 60, memoryMb: 256, queues: [DEAD_LETTER_QUEUE], scheduled: true },
  // The cleaner is called every minute, so this timeout ends each call before the next begins.
  cleaner: { timeoutSeconds: 55, memoryMb: 256, queues: [], scheduled: true },
} as const satisfies Record<string, FunctionSpec>;
export type FunctionName = keyof typeof FUNCTIONS;

/** The bucket's top-level folders. IAM grants are made on these. */
export const FOLDERS = {
  bundles: 'bundles/',
  plugins: 'plugins/',
  schemas: 'schemas/',
  /** Tickets that are too big for a message, in a subfolder for each pool. */
  tickets: 'tickets/',
  /** Results that are too big for an item, in a subfolder for each pool. */
  results: 'results/',
  requests: 'requests/',
  journals: 'journals/',
  plans: 'plans/',
  checkpoints: 'checkpoints/',
  exports: 'exports/',
  /** Uploaded states that wait to be imported, in a subfolder for each stack's id. */
  imports: 'imports/',
} as const;

/** The prefixes of the main table's partition keys. A worker may read `run`, and nothing else in that table. */
export const PARTITIONS = {
  run: 'run#',
  active: 'active#',
  journal: 'journal#',
  stack: 'stack#',
  history: 'history#',
  names: 'names#',
  token: 'token#',
  trigger: 'trigger#',
  webhook: 'webhook#',
  outbox: 'outbox#',
  trust: 'trust#',
  audit: 'audit#',
  upload: 'upload#',
  cleanup: 'cleanup#',
} as const;

const list = z.string().transform((text) => text.split(',').filter(Boolean));

/** The environment of every function. The AWS SDK reads its own variables, such as `AWS_ENDPOINT_URL`. */
export const EnvironmentVariablesSchema = z.object({
  UPDRAFT_TABLE: z.string(),
  UPDRAFT_TICKETS_TABLE: z.string(),
  UPDRAFT_BUCKET: z.string(),
  UPDRAFT_KEY_ID: z.string(),
  /** A queue's URL is this prefix followed by the queue's name. */
  UPDRAFT_QUEUE_URL_PREFIX: z.string(),
  UPDRAFT_PLATFORM: PlatformSchema,
  UPDRAFT_ORG: z.string().default('organization'),
  UPDRAFT_POOLS: list.default([DEFAULT_POOL, LONG_POOL]),
  UPDRAFT_PACE: z.enum(['standard', 'quick']).default('standard'),
  /** The worker function's time limit, which decides what goes to the long pool. */
  UPDRAFT_WORKER_SECONDS: z.coerce.number().positive().default(LAMBDA_MAX_SECONDS),
  /**
   * How many invocations of the worker, and of the coordinator, may run at once. Runs use these to take a fair share.
   */
  UPDRAFT_WORKERS: z.coerce.number().int().positive().optional(),
  UPDRAFT_COORDINATORS: z.coerce.number().int().positive().optional(),
  /** In local mode, how many workers the machine's cores let compute at once. */
  UPDRAFT_COMPUTING_WORKERS: z.coerce.number().int().positive().optional(),
  /** The CodeBuild project that serves the long pool. */
  UPDRAFT_LONG_POOL_PROJECT: z.string(),
  /** The queue to which the EventBridge rules of triggers deliver. A worker does not need it. */
  UPDRAFT_TRIGGERS_QUEUE_ARN: z.string().default(''),
  /** A digest of the AWS settings that plugins inherit, where they inherit any. */
  UPDRAFT_AMBIENT_DIGEST: z.string().optional(),
  /** A digest of each of those settings, as a comma-separated list of `NAME=DIGEST`. */
  UPDRAFT_AMBIENT_SETTINGS: z.string().default(''),
});
export type ServiceEnvironment = z.infer<typeof EnvironmentVariablesSchema>;

export const paceOf = (environment: ServiceEnvironment): Pace => PACES[environment.UPDRAFT_PACE];
