// The rows that lead from a stack's name to its id. The stack's record is the truth, and a row is only a reservation of
// the name. The reservation counts while the record bears that name, or while the run that made it is still in the
// stack's queue.
//
// A run that renames a stack first reserves the new name. It then takes the name and leaves the queue in one write to
// the stack's record. So a crash at any point leaves nothing to undo, and a reservation that has lapsed can never count
// again. Anyone may therefore replace or delete exactly that row, however late the write arrives.
import { z } from 'zod';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Condition, Item, Key, Table } from './ports.ts';

/** `runId` is absent from the row that a stack was created with. */
const NameRowSchema = z.object({ v: FormatVersion, sk: z.string(), id: z.string(), runId: z.string().optional() });
type NameRow = z.infer<typeof NameRowSchema>;

interface Named {
  name: StackName;
  queue: string[];
  removed?: object;
}

const nameKey = (name: StackName): Key => ({ pk: PARTITIONS.names, sk: formatStackName(name) });
const fromItem = (item: Item): NameRow => parseVersioned(NameRowSchema, 'stack name record', item);
const unchanged = ({ id, runId }: NameRow): Condition => ({
  all: [{ equals: ['id', id] }, runId === undefined ? { absent: 'runId' } : { equals: ['runId', runId] }],
});

export const bearsName = (stack: Named, fullName: string): boolean =>
  !stack.removed && formatStackName(stack.name) === fullName;

export class StackNames {
  readonly #table: Table;
  readonly #readStack: (id: string) => Promise<Named | undefined>;

  constructor(table: Table, readStack: (id: string) => Promise<Named | undefined>) {
    this.#table = table;
    this.#readStack = readStack;
  }

  async get(name: StackName): Promise<NameRow | undefined> {
    const item = await this.#table.get(nameKey(name));
    return item && fromItem(item);
  }

  /** Lists, in order, the rows that start with `prefix` and come after the full name `after`. */
  async *list(prefix: string, after?: string): AsyncIterable<NameRow> {
    const from = after !== undefined && after > prefix ? after : prefix;
    for await (const item of this.#table.query({ pk: PARTITIONS.names, ...(from ? { from } : {}) })) {
      if (!item.sk.startsWith(prefix)) return;
      if (item.sk !== after) yield fromItem(item);
    }
  }

  /**
   * Returns false if another reservation of the name counts. The run `runId` must be in the stack's queue. Without a
   * `runId`, the stack's record must bear the name already.
   */
  async reserve(name: StackName, id: string, runId?: string): Promise<boolean> {
    const item = { ...nameKey(name), v: FORMAT_VERSION, id, ...(runId && { runId }) };
    for (let row: NameRow | undefined; ; row = await this.get(name)) {
      if (row?.id === id && row.runId === runId) return true;
      if (row && (await this.#counts(row))) return false;
      if (await this.#table.put(item, row ? unchanged(row) : { absent: 'pk' })) return true;
    }
  }

  /** This only keeps the table tidy, since a lapsed reservation blocks nobody. */
  async dropIfLapsed(name: StackName): Promise<void> {
    const row = await this.get(name);
    if (row && !(await this.#counts(row))) await this.#table.deleteIf(nameKey(name), unchanged(row));
  }

  async #counts({ sk, id, runId }: NameRow): Promise<boolean> {
    const stack = await this.#readStack(id);
    return stack !== undefined && (bearsName(stack, sk) || (runId !== undefined && stack.queue.includes(runId)));
  }
}
