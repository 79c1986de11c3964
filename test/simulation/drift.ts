// Changes made by hand in the model cloud, and the checks of what a refresh makes of them.
import { isDeepStrictEqual } from 'node:util';
import { isNarrowed } from '../../lib/engine/plan/targets.ts';
import type { Resource } from '../../lib/model/checkpoint.ts';
import type { Drift } from '../../lib/model/events.ts';
import { isTerraformPackage, providerUrnOf } from '../../lib/model/names.ts';
import { reveal, type ValueMap } from '../../lib/model/values.ts';
import { readSetup } from '../../lib/runs/journal/setup.ts';
import { applyLateResults } from '../../lib/state/late-results.ts';
import { isDefaultProvider } from '../../lib/state/records.ts';
import { exists } from './books.ts';
import type { Cloud, Thing } from './cloud.ts';
import type { Random } from './random.ts';
import type { RecordListener, Records, Run } from './records.ts';
import type { World } from './world.ts';

const PROPERTIES = ['key', 'home', 'value', 'tags'];

export const driftOf = ({ events }: Run): Drift[] =>
  [...events.plan, ...events.apply].flatMap((event) => (event.type === 'summary' ? (event.drift ?? []) : []));

export class DriftAuditor implements RecordListener {
  /** Whether anything has been changed by hand. */
  meddled = false;
  readonly #world: World;
  readonly #cloud: Cloud;
  readonly #records: Records;

  constructor(world: World, cloud: Cloud, records: Records) {
    this.#world = world;
    this.#cloud = cloud;
    this.#records = records;
    records.listeners.push(this);
  }

  /** Changes a thing behind the service's back. This counts as a fault, so an apply may then depart from its plan. */
  byHand(id: string, edit: (thing: Thing) => unknown): void {
    const thing = this.#cloud.things.get(id);
    if (!thing) return;
    edit(thing);
    this.meddled = true;
    this.#world.faults.count++;
    this.#cloud.touches++;
    this.#world.timeline.trace?.(
      `BY HAND ${id} ${JSON.stringify(this.#cloud.things.get(id)?.properties)?.slice(0, 200)}`,
    );
  }

  deleteByHand(id: string): void {
    this.byHand(id, () => {
      this.#cloud.delete(id);
      this.#cloud.sweptAway.add(id);
    });
  }

  meddle(random: Random): void {
    const set = (change: (properties: ValueMap) => ValueMap) => (thing: Thing) => {
      thing.properties = { ...thing.properties, ...change(thing.properties) };
    };
    // A value that was secret stays in the text, or is copied to another place.
    const edits = [
      set(({ value }) => ({ value: `${value}!` })),
      set(() => ({ value: 'by hand' })),
      set(({ key }) => ({ key: `${key}!` })),
      set(({ value }) => ({ tags: { a: value } })),
      (thing: Thing) => Object.assign(thing, { readsPadded: true }),
    ];
    for (const { id = '' } of random.some(this.#records.state.resources.filter(exists), 0.4)) {
      if (random.chance(0.3)) this.deleteByHand(id);
      else this.byHand(id, random.pick(edits));
    }
  }

  stateChanged(): void {}

  committed(): void {}

  ended(run: Run): void {
    const problem = this.#judge(run);
    if (problem) this.#world.timeline.fail(`${run.id} ${problem}`);
  }

  #differs(record: Resource): 'delete' | 'update' | undefined {
    const thing = this.#cloud.things.get(record.id as string);
    const outputs = reveal(record.outputs ?? {}) as ValueMap;
    if (!thing) return 'delete';
    return PROPERTIES.some((name) => !isDeepStrictEqual(outputs[name] ?? {}, thing.properties[name] ?? {}))
      ? 'update'
      : undefined;
  }

  /** A plan tells of all the drift of what it must read, and of no other. The model's providers never change their version. */
  #judgeReads(run: Run, refresh: boolean | undefined, resources: Resource[], told: string[]): string | undefined {
    if (!run.events.plan.some(({ type }) => type === 'summary')) return undefined;
    const isRead = ({ type }: Resource) => refresh ?? isTerraformPackage(type);
    const uncalled = told.find(
      (each) => !resources.some((record) => each.endsWith(` ${record.urn}`) && isRead(record)),
    );
    if (uncalled) return `tells of drift that it was not to look for: ${uncalled}`;
    // An explicit provider's resources are not read ahead if they leave it, or if its configuration is unknown.
    const missed = resources
      .filter((each) => exists(each) && isRead(each) && isDefaultProvider(providerUrnOf(each.provider as string)))
      .find((each) => this.#differs(each) && !told.includes(`${this.#differs(each)} ${each.urn}`));
    return missed && `plans without reading ${missed.urn}`;
  }

  #judge(run: Run): string | undefined {
    const { work, end } = run;
    const { committed, stack, state } = this.#records;
    const setup = readSetup(run.ledger);
    if (!('mode' in work) || !setup || !end) return undefined;
    const isRefresh = work.kind === 'refresh';
    const told = driftOf(run).flatMap(({ urn, previousUrn = urn, action }) =>
      action === 'move' ? [] : [`${action} ${previousUrn}`],
    );
    if (work.mode === 'preview' && end.commit) return 'is a preview, and commits';
    const succeeded = end.result.status === 'succeeded';
    if (isRefresh && succeeded && end.result.changed !== told.length > 0) return 'is wrong about having found drift';
    // The rest can be judged only if the cloud and the state have stood still while the run looked.
    if (this.#cloud.touches !== run.touchesBefore || setup.version !== stack.version) return undefined;
    const { resources } = applyLateResults(committed, setup.late).base;
    const real = resources
      .filter(exists)
      .flatMap((each) => (this.#differs(each) ? [`${this.#differs(each)} ${each.urn}`] : []));
    const invented = told.find((each) => !real.includes(each));
    if (invented) return `tells of drift that is not there: ${invented}`;
    if (!succeeded || isNarrowed(work.options)) return undefined;
    if (!isRefresh) return this.#judgeReads(run, work.options.refresh, resources, told);
    if (told.length !== real.length) return `tells of ${told}, and misses some of ${real}`;
    if (work.mode === 'preview') return undefined;
    const wrong = state.resources.filter(exists).find((each) => this.#differs(each));
    if (wrong) return `leaves a record of ${wrong.urn} that is not true`;
    const open = state.pending_operations.find(({ type, resource }) => type !== 'creating' && exists(resource));
    return open && `leaves ${open.resource.urn} ${open.type}`;
  }
}
