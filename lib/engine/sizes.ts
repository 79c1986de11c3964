// How large the state is in the middle of a run, so that a run stops before the step that would pass the limit.
import type { Resource } from '../model/checkpoint.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { MAX_INPUT_BYTES, MAX_STATE_BYTES, megabytes } from '../model/limits.ts';
import { isSecret } from '../model/values.ts';
import type { Scope } from './scope.ts';

/** A record's names, times and options. */
const RECORD_BYTES = 400;
/** The mark, nonce and tag of a stored secret. */
const SECRET_BYTES = 150;

/** About as many bytes as its JSON has once it is stored, found without building that. */
export function sizeOf(value: unknown): number {
  // Escapes can make a text six times as long, which matters only for a long one.
  if (typeof value === 'string')
    return value.length < 1024 ? value.length + 3 : Buffer.byteLength(JSON.stringify(value));
  if (typeof value !== 'object' || value === null) return 6;
  if (isSecret(value)) return SECRET_BYTES + Math.ceil((sizeOf(value.value) * 4) / 3);
  let bytes = 2;
  if (Array.isArray(value)) for (const item of value) bytes += sizeOf(item);
  else for (const [key, item] of Object.entries(value)) bytes += key.length + 3 + sizeOf(item);
  return bytes;
}

type Linked = Pick<Resource, 'dependencies' | 'propertyDependencies'>;
const linksSize = (record: Linked): number => sizeOf(record.dependencies) + sizeOf(record.propertyDependencies);

export function recordSize(record: Resource | undefined): number {
  return record ? RECORD_BYTES + sizeOf(record.inputs) + sizeOf(record.outputs) + linksSize(record) : 0;
}

/** The room that is left in the state, once the resources under way have theirs. */
export class Room {
  readonly #scope: Scope;
  #reserved = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
    for (const [, { reserved = 0 }] of scope.tables.tasks.entries()) this.#reserved += reserved;
  }

  /** The bytes that the goal is expected to add. If they do not fit, it stops the run and gives undefined. */
  reserve(goal: Goal): number | undefined {
    const { urn, inputs, options, range } = goal;
    const { inventory, observing } = this.#scope;
    const given = sizeOf(inputs);
    if (given > MAX_INPUT_BYTES) {
      const summary = `Its inputs take ${megabytes(given)}, over the limit of ${megabytes(MAX_INPUT_BYTES)} for one resource`;
      this.#stop({ summary, urn, range });
      return undefined;
    }
    const old = [urn, ...(options.aliases ?? [])].map((name) => inventory.old(inventory.liveSlot(name))).find(Boolean);
    // Most providers give the inputs back among the outputs.
    const before = old ? 2 * sizeOf(old.inputs) + linksSize(old) : -RECORD_BYTES;
    const growth = observing ? 0 : Math.max(2 * given + linksSize(goal) - before, 0);
    this.#reserved += growth;
    return growth > 0 && this.#isOverfull() ? undefined : growth;
  }

  /** A record can turn out larger than was expected, and leave no room for those to come. */
  release(bytes = 0): void {
    this.#reserved -= bytes;
    if (bytes > 0 && this.#reserved > 0) this.#isOverfull();
  }

  #isOverfull(): boolean {
    const isOver = this.#scope.inventory.bytes + this.#reserved > MAX_STATE_BYTES;
    if (isOver) this.#stop({ summary: `The state would pass the limit of ${megabytes(MAX_STATE_BYTES)}` });
    return isOver;
  }

  #stop(problem: Pick<Diagnostic, 'summary' | 'urn' | 'range'>): void {
    const detail =
      'The state keeps every input and output. Give a large file by its path or as an asset, or split the stack.';
    this.#scope.report({ severity: 'error', detail, ...problem });
    this.#scope.update({ stop: this.#scope.status.stop ?? 'failed' });
  }
}
