// The outbox holds the jobs that the trigger function has yet to do, in the order in which they fall due. A row is
// deleted only when its job is done, so no job can be lost. Queue messages only make a job happen sooner: the sweeper
// sends another message for every row that is overdue.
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
    /** Where the notice of a run goes. Absent means EventBridge. */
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

  /**
   * Adds a job, and returns the key of its row. The same time and name give the same row, so the call can be repeated.
   */
  async put(dueAtMs: number, name: string, job: OutboxJob): Promise<string> {
    const key = `${new Date(dueAtMs).toISOString()}#${name}`;
    await this.#aws.table.put({ ...rowKey(key), v: FORMAT_VERSION, task: JSON.stringify(job) }, { absent: 'pk' });
    return key;
  }

  /** Sends the trigger function a message for each of these rows. */
  async announce(keys: string[], delayMs = 0): Promise<void> {
    const bodies = keys.map((key) => JSON.stringify({ v: FORMAT_VERSION, kind: 'task', key } satisfies TriggerMessage));
    if (bodies.length > 0) await this.#aws.queues.send(TRIGGERS_QUEUE, bodies, Math.max(Math.ceil(delayMs / 1000), 0));
  }

  /**
   * Returns the job, or undefined if it is done or another invocation is doing it. The reservation only saves work,
   * since every job is safe to repeat.
   */
  async reserve(key: string, nowMs: number, forMs: number): Promise<OutboxJob | undefined> {
    const free: Condition = { all: [{ present: 'pk' }, unreserved(nowMs)] };
    const row = await this.#aws.table.update(rowKey(key), { set: { claimedUntilMs: nowMs + forMs } }, free);
    return row && jobOf(row);
  }

  async remove(key: string): Promise<void> {
    await this.#aws.table.deleteMany([rowKey(key)]);
  }

  /**
   * Lists every job. A postponed job gets its later row before it loses the earlier one, so reading in order misses
   * none.
   */
  async *jobs(): AsyncIterable<OutboxJob> {
    for await (const row of this.#aws.table.query({ pk: PARTITIONS.outbox })) yield jobOf(row);
  }

  /** Whether the trigger function has yet to deal with a run that ended between these times. */
  async hasUnheardRun(sinceMs: number, untilMs: number): Promise<boolean> {
    for await (const row of this.#aws.table.query({ pk: PARTITIONS.outbox, from: new Date(sinceMs).toISOString() })) {
      if (dueAtMsOf(row.sk) > untilMs) break;
      if (jobOf(row).kind === 'run') return true;
    }
    return false;
  }

  /** Returns the keys of the rows that are due and not reserved. Rows that are due later are not even read. */
  async overdue(nowMs: number): Promise<string[]> {
    const keys: string[] = [];
    const from = `${new Date(nowMs).toISOString()}~`;
    for await (const row of this.#aws.table.query({ pk: PARTITIONS.outbox, from, reverse: true, limit: SWEEP_ROWS })) {
      if (Number(row.claimedUntilMs ?? 0) < nowMs) keys.push(row.sk);
    }
    return keys.reverse();
  }
}
