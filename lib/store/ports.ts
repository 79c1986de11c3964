// The little that updraft asks of AWS. `aws/` implements it with the SDK; the simulator implements it in memory.
// Any write may have happened even though it threw, and may report a failed condition against its own first attempt.

/** AWS keeps turning down part of a batch, as it does when it throttles. */
export class ThrottledError extends Error {}

export type Attribute = string | number | boolean | Uint8Array;
export type Key = { pk: string; sk: string };
export type Item = Key & Record<string, Attribute>;

export type Condition =
  | { absent: string }
  | { present: string }
  | { equals: [name: string, value: string | number | boolean] }
  | { below: [name: string, value: number] }
  | { all: Condition[] }
  | { any: Condition[] };

export interface Update {
  set?: Record<string, Attribute>;
  remove?: string[];
}

export interface Query {
  pk: string;
  /** Only sort keys from this one on, or with `reverse`, from this one back. */
  from?: string;
  reverse?: boolean;
  limit?: number;
}

/** A DynamoDB table. Every read is consistent, and every write touches one item. */
export interface Table {
  get(key: Key): Promise<Item | undefined>;
  /** In the order of `keys`. */
  getMany(keys: Key[]): Promise<(Item | undefined)[]>;
  /** False if the condition failed. */
  put(item: Item, condition?: Condition): Promise<boolean>;
  /** Makes the item if it is absent. Returns it as written, or undefined if the condition failed. */
  update(key: Key, update: Update, condition?: Condition): Promise<Item | undefined>;
  /** Does nothing if the condition fails. */
  deleteIf(key: Key, condition: Condition): Promise<void>;
  deleteMany(keys: Key[]): Promise<void>;
  /** Fetches pages as they are consumed. */
  query(query: Query): AsyncIterable<Item>;
}

/** An object with its old versions and delete markers. Every put makes a version with a new id. */
export interface VersionedObject {
  key: string;
  versions: string[];
  /** Of the newest version. */
  modifiedAtMs: number;
}

export interface PresignedUpload {
  url: string;
  /** The request must carry exactly these headers. */
  headers: Record<string, string>;
}

/** The S3 bucket. */
export interface Blobs {
  get(key: string, range?: { start: number; bytes: number }): Promise<Uint8Array | undefined>;
  stream(key: string): Promise<AsyncIterable<Uint8Array> | undefined>;
  put(key: string, body: Uint8Array): Promise<void>;
  /** Undefined if there is no such object. */
  size(key: string): Promise<number | undefined>;
  /** Undefined if there is no such object. */
  currentVersion(key: string): Promise<{ version: string; modifiedAtMs: number } | undefined>;
  /** In the order of their keys, beginning after the key `after`. Fetches pages as they are consumed. */
  listVersions(prefix: string, after?: string): AsyncIterable<VersionedObject>;
  /** Deletes exactly these versions for good. However late the call lands, it spares what was put since. */
  eraseVersions(objects: VersionedObject[]): Promise<void>;
  deleteUnder(prefix: string): Promise<void>;
  /** Deletes an object that was written once, and leaves no old version of it. */
  erase(key: string): Promise<void>;
  /** With `contentEncoding` the answer has that header, so that an HTTP client inflates the object by itself. */
  downloadUrl(key: string, contentEncoding?: 'gzip'): Promise<string>;
  /** Good only for exactly this content. Without `replaces`, it is good only while the object does not exist. */
  uploadUrl(key: string, content: { sha256: string; bytes: number }, replaces?: boolean): Promise<PresignedUpload>;
}

export interface ReceivedMessage {
  body: string;
  receipt: string;
}

/** SQS. Queues are named as in the topology. */
export interface Queues {
  send(queue: string, bodies: string[], delaySeconds?: number): Promise<void>;
  /** For workers outside Lambda. Waits up to `waitSeconds` for one message. */
  receive(queue: string, waitSeconds: number, signal?: AbortSignal): Promise<ReceivedMessage | undefined>;
  acknowledge(queue: string, receipt: string): Promise<void>;
}

/** KMS. The context must match exactly, and never holds a secret. */
export interface Keys {
  generate(context: Record<string, string>): Promise<{ key: Uint8Array; wrapped: Uint8Array }>;
  unwrap(wrapped: Uint8Array, context: Record<string, string>): Promise<Uint8Array>;
}

/** The CodeBuild job that serves the long pool. */
export interface LongPool {
  /**
   * Starts the job unless one is running or starting. Answers with the cause if it cannot start, or if a job
   * started after `sinceMs` failed before it served anything.
   */
  ensureRunning(sinceMs: number): Promise<{ failure?: string }>;
}

/** An EventBridge rule that delivers to the triggers queue. */
export interface Subscription {
  /** Up to 22 letters and digits. */
  id: string;
  /** Absent means the account's default bus. */
  bus?: string;
  pattern: unknown;
  description: string;
  /** Each message is this, with the event as its field `event`. */
  envelope: object;
}

/** EventBridge. Each call may be repeated. */
export interface Bus {
  /** To the default bus. */
  publish(source: string, detailType: string, detail: object): Promise<void>;
  /** Throws a UserError if EventBridge will not have the rule. */
  subscribe(subscription: Subscription): Promise<void>;
  unsubscribe(subscription: Pick<Subscription, 'id' | 'bus'>): Promise<void>;
}

export interface Aws {
  table: Table;
  tickets: Table;
  blobs: Blobs;
  queues: Queues;
  keys: Keys;
  longPool: LongPool;
  bus: Bus;
}
