// What each part of the service may do. Whatever is not listed here is denied.
import {
  FOLDERS,
  FUNCTIONS,
  type FunctionName,
  MAILBOXES,
  PARTITIONS,
  PROGRAMS_QUEUE,
  RUNS_QUEUE,
  SERVICE_POOLS,
  schemaRoot,
  schemasOfPool,
  stepQueuesOf,
  stepsQueue,
  TRIGGERS_QUEUE,
} from '../model/topology.ts';

/** The prefix of some partition keys, or one whole key. */
export type Partitions = string | { exactly: string };
const exactly = (key: string): Partitions => ({ exactly: key });

/** Maps a DynamoDB action to the partitions that it may touch. */
export type TableRights = Partial<
  Record<
    'GetItem' | 'BatchGetItem' | 'Query' | 'PutItem' | 'UpdateItem' | 'DeleteItem' | 'BatchWriteItem',
    Partitions[]
  >
>;

/** A KMS encryption context. `*` stands for any value. */
export type KeyContext = Record<string, string>;

export interface Rights {
  main?: TableRights;
  tickets?: TableRights;
  /**
   * Maps an S3 action to the folders that it may touch. A presigned URL has the rights of the function that signed it.
   */
  objects?: Partial<Record<'GetObject' | 'PutObject' | 'DeleteObject' | 'DeleteObjectVersion', string[]>>;
  /** Without the right to list the bucket, S3 answers 403 for a missing object. */
  lists?: 'objects' | 'versions';
  keys?: Partial<Record<'GenerateDataKey' | 'Decrypt', KeyContext[]>>;
  sendTo?: string[];
  receiveFrom?: readonly string[];
  invokes?: FunctionName[];
  runsJobs?: true;
  assumesDeployRoles?: true;
  /** EventBridge's actions on the rules of triggers. */
  rules?: ('PutRule' | 'PutTargets' | 'RemoveTargets' | 'DeleteRule')[];
  publishesNotices?: true;
}

const { run, active, journal, stack, history, names, token, trust, audit, trigger, webhook, outbox } = PARTITIONS;
const { upload, cleanup, job, slot, policy, shared, previews } = PARTITIONS;
const { bundles, plugins, tickets, results, requests, journals, plans, checkpoints, exports } = FOLDERS;

const STACK_KEY: KeyContext = { stack: '*' };
const runKey = (pool: string): KeyContext => ({ pool, run: '*' });
const WEBHOOK_KEY: KeyContext = { webhook: '*' };
const SHARED_KEY: KeyContext = { shared: '*' };
const ANY = [''];
const ticketsOf = (pool: string): string => `${pool}#`;

export interface OneRun {
  pool: string;
  runId: string;
  tenant: string;
}

/** Users' code can read the credentials of the worker that runs it, so this is what any plugin or program may do. */
export function runRights({ pool, runId, tenant }: OneRun): Rights {
  const [own, schemas] = [`${ticketsOf(pool)}${runId}#`, schemaRoot(pool, tenant)];
  return {
    main: { GetItem: [exactly(run + runId)] },
    tickets: { GetItem: [own], UpdateItem: [own] },
    objects: {
      GetObject: [schemas, `${tickets}${pool}/${runId}/`],
      PutObject: [schemas, `${results}${pool}/${runId}/`],
    },
    sendTo: [RUNS_QUEUE],
  };
}

/** What the workers of these pools may do for all their runs together. */
function workerRights(pools: string[]): Rights {
  const schemas = [...new Set(pools.map(schemasOfPool))];
  const under = (folder: string): string[] => pools.map((pool) => `${folder}${pool}/`);
  return {
    main: { GetItem: [run] },
    tickets: { GetItem: pools.map(ticketsOf), UpdateItem: pools.map(ticketsOf) },
    objects: { GetObject: [...schemas, ...under(tickets)], PutObject: [...schemas, ...under(results)] },
    sendTo: [RUNS_QUEUE],
  };
}

/** Only the relay may assume this role, and it narrows each session to `runRights`. */
export const runRoleRights = (): Rights => workerRights(SERVICE_POOLS);

/** A private pool's worker is its own relay. */
export function privatePoolRights(pool: string): Rights {
  return {
    ...workerRights([pool]),
    keys: { Decrypt: [runKey(pool)] },
    receiveFrom: [stepsQueue(pool)],
    assumesDeployRoles: true,
  };
}

/** IAM puts the name of the build's own session in place of the variable. */
export function jobRights(): Rights {
  const mailbox = [exactly(`${MAILBOXES}\${aws:userid}`)];
  return { tickets: { Query: mailbox, PutItem: mailbox, BatchWriteItem: mailbox } };
}

function relayRights(): Rights {
  return {
    main: { GetItem: [run, job], Query: [job], PutItem: [job, slot], DeleteItem: [job, slot] },
    tickets: {
      GetItem: [...SERVICE_POOLS.map(ticketsOf), MAILBOXES],
      Query: [MAILBOXES],
      PutItem: [MAILBOXES],
      BatchWriteItem: [MAILBOXES],
    },
    keys: { Decrypt: SERVICE_POOLS.map(runKey) },
    sendTo: [PROGRAMS_QUEUE],
    invokes: ['worker', 'program'],
    runsJobs: true,
    assumesDeployRoles: true,
  };
}

function apiRights(): Rights {
  return {
    main: {
      GetItem: [policy, upload, cleanup, run, stack, shared, names, token, trust, trigger],
      BatchGetItem: [run, stack, shared, trigger],
      DeleteItem: [stack],
      Query: [active, outbox, journal, history, previews, names, token, trust, audit, trigger, webhook],
      // The API needs `journal` and `history` to record and finish Pulumi CLI runs.
      PutItem: [
        cleanup,
        journal,
        history,
        previews,
        run,
        active,
        stack,
        shared,
        names,
        token,
        trust,
        audit,
        trigger,
        webhook,
        outbox,
        policy,
      ],
      UpdateItem: [upload, run],
      BatchWriteItem: [active, token, trust, webhook],
    },
    lists: 'objects',
    objects: {
      GetObject: [bundles, plugins, requests, checkpoints, journals, exports, FOLDERS.imports, FOLDERS.policies],
      PutObject: [journals, checkpoints, bundles, plugins, requests, exports, FOLDERS.imports, FOLDERS.policies],
    },
    keys: { GenerateDataKey: [STACK_KEY, SHARED_KEY, WEBHOOK_KEY], Decrypt: [STACK_KEY, SHARED_KEY, WEBHOOK_KEY] },
    sendTo: [RUNS_QUEUE, TRIGGERS_QUEUE],
    rules: ['PutRule', 'PutTargets', 'RemoveTargets', 'DeleteRule'],
  };
}

function coordinatorRights(pools: string[]): Rights {
  return {
    main: {
      GetItem: [policy, run, stack, names],
      BatchGetItem: [stack, shared],
      Query: [journal, active, names, history],
      DeleteItem: [names],
      // It starts the run that a `state move` has on its destination.
      PutItem: [run, active, journal, stack, names, history, previews, outbox],
      UpdateItem: [run, active],
      BatchWriteItem: [active],
    },
    tickets: { BatchGetItem: ANY, UpdateItem: ANY, BatchWriteItem: ANY },
    lists: 'objects',
    objects: {
      // It signs the links by which workers fetch plugins.
      GetObject: [bundles, plugins, requests, journals, plans, checkpoints, results, FOLDERS.imports, FOLDERS.policies],
      PutObject: [requests, journals, plans, checkpoints, tickets, FOLDERS.imports],
      DeleteObject: [`${journals}*/uploads/`, FOLDERS.imports],
      DeleteObjectVersion: [FOLDERS.imports],
    },
    keys: { GenerateDataKey: [runKey('*')], Decrypt: [STACK_KEY, SHARED_KEY, runKey('*')] },
    sendTo: [RUNS_QUEUE, TRIGGERS_QUEUE, ...stepQueuesOf(pools)],
    invokes: ['relay'],
  };
}

function triggerRights(): Rights {
  return {
    main: {
      GetItem: [run, stack, names, trigger, webhook],
      BatchGetItem: [trigger],
      Query: [journal, trigger, webhook],
      PutItem: [run, active, stack, previews, trigger, outbox, audit],
      UpdateItem: [upload, run, webhook, outbox],
      BatchWriteItem: [trigger, outbox],
    },
    lists: 'objects',
    objects: { GetObject: [bundles, requests, journals, checkpoints], PutObject: [requests] },
    keys: { Decrypt: [STACK_KEY, WEBHOOK_KEY] },
    sendTo: [RUNS_QUEUE, TRIGGERS_QUEUE],
    rules: ['RemoveTargets', 'DeleteRule'],
    publishesNotices: true,
  };
}

function sweeperRights(): Rights {
  return {
    main: { GetItem: [run], BatchGetItem: [run], Query: [active, outbox] },
    tickets: { UpdateItem: ANY },
    sendTo: [RUNS_QUEUE, TRIGGERS_QUEUE],
  };
}

/**
 * The cleaner decrypts requests, to learn which bundles and plugins they name. It cannot delete a stack's record or the
 * audit log.
 */
function cleanerRights(): Rights {
  const removals = `${names}removed`;
  return {
    main: {
      GetItem: [cleanup, run, stack, trigger],
      BatchGetItem: [run, trigger, upload],
      Query: [active, outbox, removals, history, previews, journal, trigger, `${webhook}stack#`, upload],
      PutItem: [cleanup, stack, active, audit],
      UpdateItem: [run, upload],
      DeleteItem: [run, upload],
      BatchWriteItem: [active, removals, history, previews, journal, trigger, `${webhook}stack#`],
    },
    tickets: { BatchWriteItem: ANY },
    objects: { GetObject: [requests], DeleteObjectVersion: Object.values(FOLDERS) },
    lists: 'versions',
    keys: { Decrypt: [STACK_KEY] },
  };
}

/** Lambda polls a queue with the role of the function that reads it. */
export function functionRights(name: FunctionName, pools: string[]): Rights {
  return { ...ownRights(name, pools), receiveFrom: FUNCTIONS[name].queues };
}

function ownRights(name: FunctionName, pools: string[]): Rights {
  switch (name) {
    case 'api':
      return apiRights();
    case 'coordinator':
      return coordinatorRights(pools);
    case 'relay':
      return relayRights();
    // All tenants of a function share its role, so it has no right to anything.
    case 'worker':
    case 'program':
      return {};
    case 'trigger':
      return triggerRights();
    case 'sweeper':
      return sweeperRights();
    case 'cleaner':
      return cleanerRights();
  }
}
