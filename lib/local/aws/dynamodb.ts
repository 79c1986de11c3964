// The stand-in for DynamoDB, built on dynalite. Dynalite's own server checks no signatures, so our router calls its
// operations directly. Its own database never syncs to disk, so its items are kept in our records instead.
import { createRequire } from 'node:module';
import { Readable } from 'node:stream';
import { callbackify, promisify } from 'node:util';
import { justAfter, type Records } from '../storage/records.ts';
import { AwsError, type JsonService, unsupported } from './wire.ts';

type Callback<T> = (error: unknown, value?: T) => void;

/** As in LevelDB, `gte` and `lte` win over `gt` and `lt`, and a limit of -1 means no limit. */
interface Bounds {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
  limit: number;
  reverse?: boolean;
}

interface DynaliteStore {
  db: {
    get(key: string, done: Callback<unknown>): void;
    put(key: string, item: object, done: Callback<void>): void;
    del(key: string, done: Callback<void>): void;
    createValueStream(bounds: Bounds): Readable;
  };
  getTable(name: string, done: Callback<object>): void;
}

interface Rules {
  types: object;
  custom: unknown;
}

// dynalite ships no types.
const load = createRequire(import.meta.url);
const database: { create(options: object): DynaliteStore } = load('dynalite/db');
const validations: {
  checkTypes(input: unknown, types: object): unknown;
  checkValidations(input: unknown, types: object, custom: unknown, store: DynaliteStore): void;
} = load('dynalite/validations');

const OPERATIONS = new Map(
  ['GetItem', 'BatchGetItem', 'PutItem', 'UpdateItem', 'DeleteItem', 'BatchWriteItem', 'Query', 'Scan'].map((name) => {
    const file = name.charAt(0).toLowerCase() + name.slice(1);
    const run: (store: DynaliteStore, input: unknown) => Promise<object> = promisify(load(`dynalite/actions/${file}`));
    return [name, { run, rules: load(`dynalite/validations/${file}`) as Rules }];
  }),
);

const describeTable = (name: string): object => ({
  TableName: name,
  KeySchema: [
    { AttributeName: 'pk', KeyType: 'HASH' },
    { AttributeName: 'sk', KeyType: 'RANGE' },
  ],
  AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
});

function asAwsError(error: unknown): unknown {
  const { statusCode, body } = error as { statusCode?: number; body?: { __type: string; message?: string } };
  return body ? new AwsError(body.__type, body.message ?? '', statusCode) : error;
}

function itemsWithin(records: Records, { gt = '', gte, lt = '', lte, limit, reverse = false }: Bounds): Readable {
  const from = gte === undefined ? justAfter(gt) : Buffer.from(gte);
  const below = lte === undefined ? Buffer.from(lt) : justAfter(lte);
  return Readable.from(records.scan({ from, below }, limit < 0 ? Number.POSITIVE_INFINITY : limit, reverse));
}

export function dynamoDbService(records: Records, tableNames: string[]): JsonService {
  const store = database.create({});
  store.db.get = callbackify(async (key: string) => records.get(key));
  store.db.put = callbackify((key: string, item: object) => records.put(key, item));
  store.db.del = callbackify((key: string) => records.delete(key));
  store.db.createValueStream = (bounds) => itemsWithin(records, bounds);
  // The tables are described here and never created, because a table stays unusable for ever if dynalite is killed
  // while creating it.
  const tables = new Map(tableNames.map((name) => [name, describeTable(name)]));
  store.getTable = (name, done) =>
    done(tables.has(name) ? null : new AwsError('ResourceNotFoundException', `No table ${name}`), tables.get(name));

  return async (name, input) => {
    const operation = OPERATIONS.get(name);
    if (!operation) throw unsupported(`DynamoDB's ${name}`);
    try {
      const typed = validations.checkTypes(input, operation.rules.types);
      validations.checkValidations(typed, operation.rules.types, operation.rules.custom, store);
      return await operation.run(store, typed);
    } catch (error) {
      throw asAwsError(error);
    }
  };
}
