// What each part of the service may do. Whatever is not listed here is denied.
import { PROGRAM_POOL } from '../lib/model/sessions.ts';
import {
  DEFAULT_POOL,
  FOLDERS,
  type FunctionName,
  PARTITIONS,
  RUNS_QUEUE,
  stepsQueue,
  TRIGGERS_QUEUE,
} from '../lib/model/topology.ts';

/** Maps a DynamoDB action to the prefixes of the partition keys that it may touch. */
export type TableRights = Partial<
  Record<'GetItem' | 'BatchGetItem' | 'Query' | 'PutItem' | 'UpdateItem' | 'DeleteItem' | 'BatchWriteItem', string[]>
>;

/** A KMS encryption context. `*` stands for any value. */
export type KeyContext = Record<string, string>;

export interface Rights {
  main: TableRights;
  tickets: TableRights;
  /**
   * Maps an S3 action to the folders that it may touch. A presigned URL has the rights of the function that signed it.
   */
  objects: Partial<Record<'GetObject' | 'PutObject' | 'DeleteObject' | 'DeleteObjectVersion', string[]>>;
  listsVersions?: true;
  keys: Partial<Record<'GenerateDataKey' | 'Decrypt', KeyContext[]>>;
  sendTo: string[];
  startsLongPool?: true;
  assumesDeployRoles?: true;
  /** EventBridge's actions on the rules of triggers. */
  rules?: ('PutRule' | 'PutTargets' | 'RemoveTargets' | 'DeleteRule')[];
  publishesNotices?: true;
}

const { run, active, journal, stack, history, names, token, trust, audit, trigger, webhook, outbox } = PARTITIONS;
const { upload, cleanup } = PARTITIONS;
const { bundles, plugins, schemas, tickets, results, requests, journals, plans, checkpoints, exports } = FOLDERS;

const STACK_KEY: KeyContext = { stack: '*' };
const runKey = (pool: string): KeyContext => ({ pool, run: '*' });
const WEBHOOK_KEY: KeyContext = { webhook: '*' };
const ANY = [''];
const ticketsOf = (pool: string): string => `${pool}#`;

/** Plugins can read a worker's credentials, so this is also what any plugin may do. */
export function workerRights(pool: string): Rights {
  return {
    main: { GetItem: [run] },
    tickets: { GetItem: [ticketsOf(pool)], UpdateItem: [ticketsOf(pool)] },
    objects: {
      GetObject: [bundles, plugins, schemas, `${tickets}${pool}/`],
      PutObject: [schemas, `${results}${pool}/`],
    },
    keys: { Decrypt: [runKey(pool)] },
    sendTo: [RUNS_QUEUE],
    assumesDeployRoles: true,
  };
}

function apiRights(): Rights {
  return {
    main: {
      GetItem: [upload, cleanup, run, stack, names, token, trust, trigger],
      BatchGetItem: [run, stack, trigger],
      DeleteItem: [stack],
      Query: [active, journal, history, names, token, trust, audit, trigger, webhook],
      // The API needs `journal` and `history` to record and finish Pulumi CLI runs.
      PutItem: [cleanup, journal, history, run, active, stack, names, token, trust, audit, trigger, webhook, outbox],
      UpdateItem: [upload, run],
      BatchWriteItem: [active, token, trust, webhook],
    },
    tickets: {},
    objects: {
      GetObject: [bundles, plugins, requests, checkpoints, journals, exports, FOLDERS.imports],
      PutObject: [journals, checkpoints, bundles, plugins, requests, exports, FOLDERS.imports],
    },
    keys: { GenerateDataKey: [STACK_KEY, WEBHOOK_KEY], Decrypt: [STACK_KEY, WEBHOOK_KEY] },
    sendTo: [RUNS_QUEUE, TRIGGERS_QUEUE],
    rules: ['PutRule', 'PutTargets', 'RemoveTargets', 'DeleteRule'],
  };
}

function coordinatorRights(pools: string[]): Rights {
  return {
    main: {
      GetItem: [run, stack, names],
      Query: [journal, active, history],
      DeleteItem: [names],
      PutItem: [journal, stack, names, history, outbox],
      UpdateItem: [run, active],
      BatchWriteItem: [active],
    },
    tickets: { BatchGetItem: ANY, UpdateItem: ANY, BatchWriteItem: ANY },
    objects: {
      GetObject: [bundles, requests, journals, plans, checkpoints, results, FOLDERS.imports],
      PutObject: [journals, plans, checkpoints, tickets],
      DeleteObject: [`${journals}*/uploads/`, FOLDERS.imports],
      DeleteObjectVersion: [FOLDERS.imports],
    },
    keys: { GenerateDataKey: [runKey('*')], Decrypt: [STACK_KEY, runKey('*')] },
    sendTo: [RUNS_QUEUE, TRIGGERS_QUEUE, ...[...pools, PROGRAM_POOL].map(stepsQueue)],
    startsLongPool: true,
  };
}

function triggerRights(): Rights {
  return {
    main: {
      GetItem: [run, stack, names, trigger, webhook],
      BatchGetItem: [trigger],
      Query: [journal, trigger, webhook],
      PutItem: [run, active, stack, trigger, outbox, audit],
      UpdateItem: [upload, run, webhook, outbox],
      BatchWriteItem: [trigger, outbox],
    },
    tickets: {},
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
    objects: {},
    keys: {},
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
      Query: [active, outbox, removals, history, journal, trigger, `${webhook}stack#`, upload],
      PutItem: [cleanup, stack, active, audit],
      UpdateItem: [run, upload],
      DeleteItem: [run, upload],
      BatchWriteItem: [active, removals, history, journal, trigger, `${webhook}stack#`],
    },
    tickets: { BatchWriteItem: ANY },
    objects: { GetObject: [requests], DeleteObjectVersion: Object.values(FOLDERS) },
    listsVersions: true,
    keys: { Decrypt: [STACK_KEY] },
    sendTo: [],
  };
}

export function functionRights(name: FunctionName, pools: string[]): Rights {
  switch (name) {
    case 'api':
      return apiRights();
    case 'coordinator':
      return coordinatorRights(pools);
    case 'worker':
      return workerRights(DEFAULT_POOL);
    case 'trigger':
      return triggerRights();
    case 'program':
      return workerRights(PROGRAM_POOL);
    case 'sweeper':
      return sweeperRights();
    case 'cleaner':
      return cleanerRights();
  }
}
