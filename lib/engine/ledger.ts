// All that a run has decided, as named tables of JSON rows. Every write is noted, so a journal entry is just
// the rows that changed, and recovery folds entries back without deciding anything.
import assert from 'node:assert';
import { z } from 'zod';

/** `[table, key, row]` sets a row, `[table, key]` deletes one, and `[table]` clears the table. */
export const ChangeSchema = z.union([
  z.tuple([z.string(), z.string(), z.custom<unknown>((row) => row !== undefined)]),
  z.tuple([z.string(), z.string()]),
  z.tuple([z.string()]),
]);
export type Change = z.infer<typeof ChangeSchema>;

export type ReadonlyTable<Row> = Pick<LedgerTable<Row>, 'size' | 'get' | 'require' | 'has' | 'entries'>;

/** Never change a row in place, because only `set` puts it in the journal. */
export class LedgerTable<Row> {
  readonly #rows = new Map<string, Row>();
  readonly #changed = new Set<string>();
  #cleared = false;

  get size(): number {
    return this.#rows.size;
  }

  get(key: string | number): Row | undefined {
    return this.#rows.get(String(key));
  }

  require(key: string | number): Row {
    const row = this.get(key);
    if (row === undefined) assert.fail(`the ledger has no row ${key}`);
    return row;
  }

  has(key: string | number): boolean {
    return this.#rows.has(String(key));
  }

  entries(): [string, Row][] {
    return [...this.#rows];
  }

  set(key: string | number, row: Row): void {
    this.#rows.set(String(key), row);
    this.#changed.add(String(key));
  }

  delete(key: string | number): void {
    if (this.#rows.delete(String(key))) this.#changed.add(String(key));
  }

  clear(): void {
    this.#cleared ||= this.#rows.size > 0 || this.#changed.size > 0;
    this.#rows.clear();
    this.#changed.clear();
  }

  takeChanges(name: string): Change[] {
    const changes: Change[] = this.#cleared ? [[name]] : [];
    for (const key of this.#changed) changes.push(this.#rows.has(key) ? [name, key, this.#rows.get(key)] : [name, key]);
    this.#changed.clear();
    this.#cleared = false;
    return changes;
  }

  fold(change: Change): void {
    if (change.length === 1) this.#rows.clear();
    else if (change.length === 2) this.#rows.delete(change[1]);
    else this.#rows.set(change[1], change[2] as Row);
  }
}

export class Ledger {
  readonly #tables = new Map<string, LedgerTable<unknown>>();

  table<Row>(name: string): LedgerTable<Row> {
    const table = this.#tables.get(name) ?? new LedgerTable();
    this.#tables.set(name, table);
    return table as LedgerTable<Row>;
  }

  takeChanges(): Change[] {
    return [...this.#tables].flatMap(([name, table]) => table.takeChanges(name));
  }

  fold(changes: Change[]): void {
    for (const change of changes) this.table(change[0]).fold(change);
  }

  /** The changes that build this ledger from nothing. */
  snapshot(): Change[] {
    return [...this.#tables].flatMap(([name, table]) => table.entries().map(([key, row]): Change => [name, key, row]));
  }
}
