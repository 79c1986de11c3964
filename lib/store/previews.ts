// The list of a stack's runs that are not in its history: previews, drift checks, proposals, and runs that were turned
// away before they changed anything.
import { FORMAT_VERSION } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import { erasePartition, firstOf } from './erasing.ts';
import type { Aws, Key, Table } from './ports.ts';
import type { RunHead } from './runs.ts';

type Listed = Pick<RunHead, 'id' | 'stackId' | 'createdAtMs'>;

const keyOf = ({ id, stackId, createdAtMs }: Listed): Key => ({
  pk: PARTITIONS.previews + stackId,
  sk: `${new Date(createdAtMs).toISOString()}#${id}`,
});

export class PreviewList {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  /** The key depends only on the run, so adding it twice is harmless. */
  async add(run: Listed): Promise<void> {
    await this.#table.put({ ...keyOf(run), v: FORMAT_VERSION });
  }

  drop(run: Listed): Promise<void> {
    return this.#table.deleteMany([keyOf(run)]);
  }

  erase(stackId: string): Promise<void> {
    return erasePartition(this.#table, PARTITIONS.previews + stackId);
  }

  /** One page of run ids, newest first. `after` is the `next` of an earlier page. */
  async page(stackId: string, limit: number, after?: string): Promise<{ ids: string[]; next?: string }> {
    // The query begins with the row `after` itself, and one row more tells whether there is another page.
    const query = { pk: PARTITIONS.previews + stackId, reverse: true, from: after, limit: limit + 2 };
    const rows = await firstOf(this.#table.query(query), query.limit);
    const positions = rows.map(({ sk }) => sk).filter((sk) => sk !== after);
    return {
      ids: positions.slice(0, limit).map((sk) => sk.slice(sk.indexOf('#') + 1)),
      next: positions.length > limit ? positions[limit - 1] : undefined,
    };
  }
}

/** Whether a run that changes nothing is of interest to people. A baseline only serves to explain another preview. */
export const isPreview = ({ readOnly, kind, downstream }: RunHead): boolean =>
  readOnly && ['up', 'destroy', 'refresh'].includes(kind) && !downstream?.isBaseline;
