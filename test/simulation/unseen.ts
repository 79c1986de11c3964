// Nothing changes unseen: what a run commits is in its plan, and is held by the approval rule.
import { isDeepStrictEqual } from 'node:util';
import { isRoot, type Resource } from '../../lib/model/checkpoint.ts';
import { reveal } from '../../lib/model/values.ts';
import { isDefaultProvider, isManaged } from '../../lib/state/records.ts';
import { isImplied } from './hcl.ts';
import type { RecordListener, Records, Run } from './records.ts';
import type { World } from './world.ts';

const OPTIONS = ['protect', 'retainOnDelete', 'deletedWith', 'additionalSecretOutputs', 'customTimeouts', 'pool'];

/** One resource's live record before and after a run. */
interface Pair {
  old?: Resource;
  now?: Resource;
  /** The options that differ. */
  options: string[];
  /** The old record is still there, as a copy whose delete a later plan will show. */
  isDeposed: boolean;
}

const isLive = (record: Resource) =>
  !record.delete && !isRoot(record) && !isDefaultProvider(record.urn) && !isImplied(record);

function pairsOf(run: Run, after: Resource[]): Pair[] {
  const news = new Map(after.filter(isLive).map((record) => [record.urn, record]));
  // A run that fails in its plan has moved nothing, and may still commit a worker's late result.
  const hasApplied = run.events.apply.length > 0;
  const moved = (urn: string | undefined) => (hasApplied && run.tables.moves.get(urn ?? '')) || urn;
  const olds = new Map(run.base?.resources.filter(isLive).map((record) => [moved(record.urn), record]));
  return [...new Set([...olds.keys(), ...news.keys()])].map((urn) => {
    const [old, now] = [olds.get(urn), news.get(urn as string)];
    const was = { ...old, deletedWith: moved(old?.deletedWith) };
    // A record that the run did not reach loses a reference to what is gone.
    const isDangling = (name) => name === 'deletedWith' && !now?.deletedWith && !run.tables.added.has(urn as string);
    const differs = (name) => !isDeepStrictEqual(was[name], now?.[name]) && !isDangling(name);
    const isDeposed = after.some((record) => record.delete && record.id === old?.id);
    return { old, now, isDeposed, options: now ? OPTIONS.filter(differs) : [] };
  });
}

function notInPlan({ old, now, options }: Pair, run: Run, planner: Run): string | undefined {
  const steps = planner.events.plan.flatMap((event) =>
    event.type === 'planned' && [old?.urn, now?.urn].includes(event.urn) ? [event] : [],
  );
  const shown = steps.flatMap((step) => step.options ?? []).map(({ path }) => path[0]);
  const hidden = options.find((name) => !shown.includes(name));
  if (hidden) return `changes ${hidden}`;
  const isLetGo = old && now?.external && isManaged(old) && !old.pendingReplacement && now.id === old.id;
  const wasGone =
    old && (old.pendingReplacement || run.tables.readings.get(run.base?.resources.indexOf(old) ?? -1)?.gone);
  if (isLetGo && !wasGone && !steps.some(({ action }) => action === 'forget' || action === 'delete')) return 'lets go';
  if (steps.length > 0 || (!now && wasGone)) return undefined;
  return !old ? 'adds the record' : !now ? 'drops the record' : old.urn === now.urn ? undefined : 'moves the record';
}

function needsApproval({ old, now, options, isDeposed }: Pair, rule: string | undefined): string | undefined {
  const lost = options.find((name) => ['protect', 'retainOnDelete'].includes(name) && old?.[name]);
  if (rule && lost) return `drops ${lost}`;
  if (rule && old && isManaged(old) && !old.pendingReplacement && !isDeposed && (!now || now.external))
    return 'drops the record';
  if (rule !== 'all') return undefined;
  if (!old || !now || options.length > 0 || old.urn !== now.urn) return 'changes the record';
  const meaning = ({ inputs, dependencies }: Resource) => [reveal(inputs ?? {}), dependencies];
  return now.external || isDeepStrictEqual(meaning(old), meaning(now)) ? undefined : 'changes the inputs';
}

export class UnseenAuditor implements RecordListener {
  readonly #world: World;
  readonly #records: Records;

  constructor(world: World, records: Records) {
    this.#world = world;
    this.#records = records;
    records.listeners.push(this);
  }

  stateChanged(): void {}

  committed(): void {}

  ended(run: Run): void {
    if (!('mode' in run.work) || !run.end?.commit?.checkpoint) return;
    const { state, stack } = this.#records;
    for (const pair of pairsOf(run, state.resources)) {
      const unplanned = run.planner && notInPlan(pair, run, run.planner);
      const unapproved = run.isApproved ? undefined : needsApproval(pair, stack.settings.approval);
      const where = `${run.id}, at ${(pair.now ?? pair.old)?.urn},`;
      if (unplanned) this.#world.timeline.fail(`${where} ${unplanned}, which was not in its plan`);
      if (unapproved) this.#world.timeline.fail(`${where} ${unapproved} with no approval`);
    }
  }
}
