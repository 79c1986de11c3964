// Errors that every retry repeats. The run must fail with that cause, keep the record of what it did, and free the lock.
import type { Change } from '../../lib/engine/ledger.ts';
import { PARTITIONS, RUNS_QUEUE } from '../../lib/model/topology.ts';
import type { Aws, Item } from '../../lib/store/ports.ts';
import { PermanentError, type Poison } from './faults.ts';
import type { RecordListener, Records, Run } from './records.ts';
import type { World } from './world.ts';

const CAUSE = 'the simulator will never allow this';

const WRITES: Partial<Record<Poison, (change: Change) => boolean>> = {
  'journal a step': ([table, , row]) => table === 'steps' && (row as { step?: { kind } })?.step?.kind === 'apply',
  'journal a resource': ([table, , row]) => table === 'added' && Boolean((row as { resource? })?.resource?.provider),
  'journal a removal': ([table, , row]) => table === 'edits' && row === null,
};

export class Poisoner implements RecordListener {
  readonly #world: World;
  readonly #records: Records;
  /** How many times the permanent error has struck each run. */
  readonly #strikes = new Map<Run, number>();

  constructor(world: World, records: Records) {
    this.#world = world;
    this.#records = records;
    records.listeners.push(this);
  }

  readonly wrap = (aws: Aws): Aws => ({
    ...aws,
    table: {
      ...aws.table,
      put: async (item, condition) => {
        if (item.pk.startsWith(PARTITIONS.journal)) this.#beforeAppend(item);
        return aws.table.put(item, condition);
      },
    },
    queues: {
      ...aws.queues,
      send: async (queue, bodies, delaySeconds) => {
        const run = queue === RUNS_QUEUE ? undefined : this.#records.runs.get(JSON.parse(bodies[0]).runId);
        if (run?.poison === 'send a ticket') this.#strike(run);
        return aws.queues.send(queue, bodies, delaySeconds);
      },
    },
  });

  stateChanged(): void {}

  committed(): void {}

  ended(run: Run): void {
    const { status } = run.end?.result ?? {};
    // A run that a crash, a cancel or another error stopped first has its own cause.
    const isUnexplained = status === 'failed' && run.errors.length === 0;
    const hides = run.errors.some((error) => error.includes('keeps failing') && !error.includes(CAUSE));
    if (
      this.#strikes.has(run) &&
      (isUnexplained || (hides && run.faultsBefore + (this.#strikes.get(run) ?? 0) === this.#world.faults.count))
    )
      this.#world.timeline.fail(`${run.id} fails, and does not give the cause: ${run.errors}`);
  }

  #beforeAppend({ pk, position, body }: Item): void {
    const run = this.#records.runs.get(pk.slice(PARTITIONS.journal.length)) as Run;
    const isBarred = run.poison && WRITES[run.poison];
    if (!isBarred) return;
    const sealed = typeof body === 'string' ? this.#world.blobs.objects.get(body) : body;
    const { changes } = this.#records.cipher.unseal(sealed as Uint8Array, `${run.id}/entry/${position}`) as { changes };
    if (changes.some(isBarred)) this.#strike(run);
  }

  #strike(run: Run): never {
    this.#strikes.set(run, (this.#strikes.get(run) ?? 0) + 1);
    this.#world.faults.count++;
    throw new PermanentError(CAUSE);
  }
}
