// The service's parts and how they are wired. The CDK stack and local mode are both built from this.
import { z } from 'zod';
import { LAMBDA_MAX_SECONDS, PACES, type Pace, WORKER_SECONDS } from './limits.ts';
import { PlatformSchema } from './pins.ts';
import { PROGRAM_POOL } from './sessions.ts';

export const DEFAULT_POOL = 'lambda';
export const LONG_POOL = 'long';
/** Among a stack's pool settings, this name stands for the program itself. */
export const PROGRAM_ROUTE = 'program';

/** The pools that the service runs itself, through the relay. Any other is a private pool, which its user runs. */
export const SERVICE_POOLS = [DEFAULT_POOL, LONG_POOL, PROGRAM_POOL];
export const isPrivatePool = (pool: string): boolean => !SERVICE_POOLS.includes(pool);
export const privatePools = (pools: string[]): string[] => pools.filter(isPrivatePool);

export const RUNS_QUEUE = 'runs';
export const TRIGGERS_QUEUE = 'triggers';
export const DEAD_LETTER_QUEUE = 'dead-letters';
export const PROGRAMS_QUEUE = 'programs';
export const stepsQueue = (pool: string): string => (pool === PROGRAM_POOL ? PROGRAMS_QUEUE : `steps-${pool}`);
/** The long pool has no queue. */
export const stepQueuesOf = (pools: string[]): string[] =>
  [DEFAULT_POOL, PROGRAM_POOL, ...privatePools(pools)].map(stepsQueue);
export const MAX_RECEIVE_COUNT = 5;

/** On AWS the relay may assume only a role that has this tag, with the installation's name as its value. */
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
  /** The function runs users' code. Only the relay invokes it, and each tenant has environments of its own. */
  tenants?: true;
}

export const FUNCTIONS = {
  api: { timeoutSeconds: 29, memoryMb: 1024, queues: [], http: true },
  // The coordinator holds a whole run in memory, and above 1,769 MB Lambda gives it a second processor for collecting
  // garbage.
  coordinator: { timeoutSeconds: 300, memoryMb: 3008, queues: [RUNS_QUEUE] },
  relay: { timeoutSeconds: LAMBDA_MAX_SECONDS, memoryMb: 512, queues: [stepsQueue(DEFAULT_POOL), PROGRAMS_QUEUE] },
  worker: { timeoutSeconds: WORKER_SECONDS, memoryMb: 3008, queues: [], tenants: true },
  trigger: { timeoutSeconds: 120, memoryMb: 1769, queues: [TRIGGERS_QUEUE] },
  program: { timeoutSeconds: WORKER_SECONDS, memoryMb: 3008, queues: [], tenants: true },
  sweeper: { timeoutSeconds: 60, memoryMb: 256, queues: [DEAD_LETTER_QUEUE], scheduled: true },
  // The cleaner is called every minute, so this timeout ends each call before the next begins.
  cleaner: { timeoutSeconds: 55, memoryMb: 256, queues: [], scheduled: true },
} as const satisfies Record<string, FunctionSpec>;
export type FunctionName = keyof typeof FUNCTIONS;

/** A coordinator believes the timers of these functions alone. */
export const TIMER_SETTERS: FunctionName[] = ['api', 'coordinator', 'sweeper'];

export const lambdaName = (installation: string, name: FunctionName): string =>
  `${installation}-${'tenants' in FUNCTIONS[name] ? 'tenant-' : ''}${name}`;

/** The bucket's top-level folders. IAM grants are made on these. */
export const FOLDERS = {
  bundles: 'bundles/',
  plugins: 'plugins/',
  /** Providers' schemas, in a subfolder for each tenant. */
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
  /** The files and modules of policies, by digest. */
  policies: 'policies/',
} as const;

/** A private pool may write for any tenant that it serves, so its schemas are kept apart from the service's own. */
export const schemasOfPool = (pool: string): string =>
  `${FOLDERS.schemas}${SERVICE_POOLS.includes(pool) ? '_service' : `pool-${pool}`}/`;
export const schemaRoot = (pool: string, tenant: string): string => `${schemasOfPool(pool)}${tenant}/`;

/** The prefix of the partitions of the tickets table that are jobs' mailboxes. No pool can have this name. */
export const MAILBOXES = '_job#';

/** The prefixes of the main table's partition keys. A worker may read its own run, and nothing else in that table. */
export const PARTITIONS = {
  run: 'run#',
  active: 'active#',
  journal: 'journal#',
  stack: 'stack#',
  history: 'history#',
  previews: 'previews#',
  names: 'names#',
  token: 'token#',
  trigger: 'trigger#',
  webhook: 'webhook#',
  outbox: 'outbox#',
  trust: 'trust#',
  audit: 'audit#',
  upload: 'upload#',
  cleanup: 'cleanup#',
  job: 'job#',
  slot: 'slot#',
  policy: 'policy#',
  shared: 'shared#',
} as const;

const list = z.string().transform((text) => text.split(',').filter(Boolean));

/** The environment of every function. The AWS SDK reads its own variables, such as `AWS_ENDPOINT_URL`. */
export const EnvironmentVariablesSchema = z.object({
  /** The installation's name. */
  UPDRAFT_NAME: z.string().default('updraft'),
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
  UPDRAFT_WORKER_SECONDS: z.coerce.number().positive().default(WORKER_SECONDS),
  /**
   * How many invocations of the worker, and of the coordinator, may run at once. Runs use these to take a fair share.
   */
  UPDRAFT_WORKERS: z.coerce.number().int().positive().optional(),
  UPDRAFT_COORDINATORS: z.coerce.number().int().positive().optional(),
  /** How many sessions may run at once. */
  UPDRAFT_PROGRAMS: z.coerce.number().int().positive().optional(),
  /** In local mode, how many workers the machine's cores let compute at once. */
  UPDRAFT_COMPUTING_WORKERS: z.coerce.number().int().positive().optional(),
  /** The CodeBuild project that serves the long pool. */
  UPDRAFT_LONG_POOL_PROJECT: z.string(),
  /** The role of which the relay mints a session for each run, by its ARN and by its id. */
  UPDRAFT_RUN_ROLE: z.string().default(''),
  UPDRAFT_RUN_ROLE_ID: z.string().optional(),
  /** The id of the role of the long pool's jobs. */
  UPDRAFT_JOB_ROLE_ID: z.string().default(''),
  /** The ids of the roles whose timers a coordinator believes. */
  UPDRAFT_TIMER_ROLE_IDS: list.default([]),
  /** The queue to which the EventBridge rules of triggers deliver. */
  UPDRAFT_TRIGGERS_QUEUE_ARN: z.string().default(''),
  /** A digest of the AWS settings that plugins inherit, where they inherit any. */
  UPDRAFT_AMBIENT_DIGEST: z.string().optional(),
  /** A digest of each of those settings, as a comma-separated list of `NAME=DIGEST`. */
  UPDRAFT_AMBIENT_SETTINGS: z.string().default(''),
});
export type ServiceEnvironment = z.infer<typeof EnvironmentVariablesSchema>;

export const paceOf = (environment: ServiceEnvironment): Pace => PACES[environment.UPDRAFT_PACE];
