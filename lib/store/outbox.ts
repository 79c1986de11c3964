// The outbox: work that the trigger function owes, in the order in which it falls due. A row is deleted only
// when its work is done. Messages only hurry it along: the sweeper sends one for each row that is overdue.
import { z } from 'zod';
import { NoticeTypeSchema } from '../contract/notices.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS, TRIGGERS_QUEUE } from '../model/topology.ts';
import type { TriggerMessage } from '../model/triggers.ts';
import type { Aws, Condition, Item, Key } from './ports.ts';

const OutboxJobSchema = z.discriminatedUnion('kind', [
  // A run has ended.
  z.object({ kind: z.literal('run'), runId: z.string() }),
  // A stack's triggers may have something to do.
  z.object({ kind: z.literal('stack'), stackId: z.string() }),
  z.object({
    kind: z.literal('notice'),
    runId: z.string(),
    type: NoticeTypeSchema,
    /** Absent for EventBridge. */
    webhook: z.object({ scope: z.string(), name: z.string() }).optional(),
    failures: z.int(),
  }),
]);
export type OutboxJob = z.infer<typeof OutboxJobSchema>;

const RowSchema = z.object({ v: FormatVersion, task: z.string() });

/** How many rows one sweep looks at. */
const SWEEP_ROWS = 1000;

const rowKey = (key: string): Key => ({ pk: PARTITIONS.outbox, sk: key });
const jobOf = (row: Item): OutboxJob =>
  OutboxJobSchema.parse(JSON.parse(parseVersioned(RowSchema, 'outbox row', row).task));
const unreserved = (nowMs: number): Condition => ({
  any: [{ absent: 'claimedUntilMs' }, { below: ['claimedUntilMs', nowMs] }],
});

export const dueAtMsOf = (key: string): number => Date.parse(key.slice(0, key.indexOf('#')));

export class Outbox {
  readonly #aws: Aws;

  constructor(aws: Aws) {
    this.#aws = aws;
  }

  /** The same time and name give the same row. Returns its key. */
  async put(dueAtMs: number, name: string, job: OutboxJob): Promise<string> {
    const key = `${new Date(dueAtMs).toISOString()}#${name}`;
    await this.#aws.table.put({ ...rowKey(key), v: FORMAT_VERSION, task: JSON.stringify(job) }, { absent: 'pk' });
    return key;
  }

  async announce(keys: string[], delayMs = 0): Promise<void> {
    const bodies = keys.map((key) => JSON.stringify({ v: FORMAT_VERSION, kind: 'task', key } satisfies TriggerMessage));
    if (bodies.length > 0) await this.#aws.queues.send(TRIGGERS_QUEUE, bodies, Math.max(Math.ceil(delayMs / 1000), 0));
  }

  /** Undefined if it is done, or another is doing it. The claim only saves work: any task may be repeated. */
  async reserve(key: string, nowMs: number, forMs: number): Promise<OutboxJob | undefined> {
    const free: Condition = { all: [{ present: 'pk' }, unreserved(nowMs)] };
    const row = await this.#aws.table.update(rowKey(key), { set: { claimedUntilMs: nowMs + forMs } }, free);
    return row && jobOf(row);
  }

  async remove(key: string): Promise<void> {
    await this.#aws.table.deleteMany([rowKey(key)]);
  }

  /** A task that is put off gets its later row before it loses this one, so reading in order misses none. */
  async *jobs(): AsyncIterable<OutboxJob> {
    for await (const row of this.#aws.table.query({ pk: PARTITIONS.outbox })) yield jobOf(row);
  }

  /** The keys of rows that are due and that nobody is working on. Rows of the future are not read. */
  async overdue(nowMs: number): Promise<string[]> {
    const keys: string[] = [];
    const from = `${new Date(nowMs).toISOString()}~`;
    for await (const row of this.#aws.table.query({ pk: PARTITIONS.outbox, from, reverse: true, limit: SWEEP_ROWS })) {
      if (Number(row.claimedUntilMs ?? 0) < nowMs) keys.push(row.sk);
    }
    return keys.reverse();
  }
}
