// Checks the state against the cloud: the state forgets nothing that exists, and records nothing that does not.
import type { Change as LedgerChange } from '../../lib/engine/ledger.ts';
import type { Resource } from '../../lib/model/checkpoint.ts';
import { isManaged, referencesOf } from '../../lib/state/records.ts';
import type { Cloud, Thing } from './cloud.ts';
import type { RecordListener, Records, Run } from './records.ts';
import type { World } from './world.ts';

export const exists = (resource: Resource) => isManaged(resource) && !resource.pendingReplacement;

export class Books implements RecordListener {
  /** By id: the last record that each thing had as a managed resource. */
  readonly lastRecords = new Map<string, Resource>();
  /** By a thing's id: the ids of the things that it depended on when a program last declared it. */
  readonly uses = new Map<string, Set<string | undefined>>();
  /** The creates, as `run/step`, that a person declared never to have happened. */
  readonly disowned = new Set<string | undefined>();
  readonly #letGo = new Set<string>();
  readonly #world: World;
  readonly #cloud: Cloud;
  readonly #records: Records;

  constructor(world: World, cloud: Cloud, records: Records) {
    this.#world = world;
    this.#cloud = cloud;
    this.#records = records;
    records.listeners.push(this);
  }

  recordOf(id: string | undefined): Resource | undefined {
    return this.#records.state.resources.find((resource) => resource.id === id && exists(resource));
  }

  /** Whether a thing is outside the state on purpose: it was retained, only read, never adopted, or disowned. */
  isReleased({ id, madeBy }: Thing): boolean {
    const last = this.lastRecords.get(id);
    if (last) return Boolean(last.retainOnDelete) || this.#letGo.has(id);
    return !madeBy || this.disowned.has(madeBy.step);
  }

  stateChanged(run: Run | undefined, changes: LedgerChange[]): void {
    const { resources } = this.#records.state;
    for (const resource of resources) {
      const id = resource.id as string;
      if (resource.external) this.#letGo.add(id);
      if (exists(resource)) this.lastRecords.set(id, resource);
    }
    for (const resource of resources) if (exists(resource)) this.#letGo.delete(resource.id as string);
    for (const [table, , row] of changes) {
      const added = table === 'added' && (row as { resource: Resource } | undefined)?.resource;
      if (!added || !exists(added)) continue;
      const live = referencesOf(added).map((urn) => resources.find((each) => each.urn === urn && !each.delete)?.id);
      this.uses.set(added.id as string, new Set(live));
    }
    if (run?.work.kind !== 'resolve' || run.tables.doubts.get(run.work.urn) !== null) return;
    const { urn, id = '' } = run.work;
    const named = this.#cloud.things.get(id)?.madeBy?.step;
    for (const { resource, step } of run.base?.pending_operations ?? [])
      if (resource.urn === urn && step !== named) this.disowned.add(step);
  }

  committed(): void {
    const { timeline } = this.#world;
    const { things, sweptAway } = this.#cloud;
    const { resources, pending_operations: pending } = this.#records.state;
    timeline.trace?.(
      `STATE ${[...resources.map(describe), ...pending.map(({ type, resource }) => `${type} ${describe(resource)}`)].join('\n                ')}`,
    );
    for (const thing of things.values()) {
      const isInDoubt = pending.some(({ type, step }) => type === 'creating' && step === thing.madeBy?.step);
      if (!this.recordOf(thing.id) && !isInDoubt && !this.isReleased(thing))
        timeline.fail(`${thing.id} (${thing.madeBy?.urn}) exists, and the state has forgotten it`);
    }
    for (const record of resources.filter(exists)) {
      const id = record.id as string;
      const isInterrupted = pending.some(({ type, resource }) => type === 'deleting' && resource.id === id);
      if (!things.has(id) && !sweptAway.has(id) && !isInterrupted)
        timeline.fail(`${record.urn} is recorded, and ${id} is gone`);
      if (this.recordOf(id) !== record) timeline.fail(`${id} is recorded twice, the second time as ${record.urn}`);
    }
  }

  ended(): void {}
}

function describe(resource: Resource): string {
  const short = (urn: string) => urn.split('::').slice(3).join('::');
  const flags = ['delete', 'pendingReplacement', 'external', 'protect', 'retainOnDelete', 'initErrors'].filter(
    (flag) => resource[flag],
  );
  const relations = `uses [${referencesOf(resource).map(short)}] by ${short(resource.provider ?? '')} with ${short(resource.deletedWith ?? '')}`;
  return `${resource.urn.split('::').slice(2).join('::')} ${resource.id ?? ''} ${flags.join(' ')} ${relations}`;
}
