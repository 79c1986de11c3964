// Decides which demands become a run now, and when to look again. Pure. A stack has at most one triggered run
// under way, and whatever fires meanwhile waits here, merged, where it costs nothing.
import { MAX_RUN_MS } from '../model/limits.ts';
import type { RunResult } from '../model/runs.ts';
import { changesStack } from '../model/triggers.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Automation, Demand, Launch, Trigger } from '../store/triggers.ts';
import { addDemand, editTrigger, eventValuesOf, isWaiting, turnDown, withdraw } from './intake.ts';
import { describeLosses } from './losses.ts';
import { idOf } from './services.ts';
import { type Ancestry, describeCycle } from './upstreams.ts';

/** Neither a burst that never ends nor a queue that never empties puts a change off for longer. */
const MAX_HOLD_MS = 5 * 60_000;
const MAX_REFUSALS = 10;
const RECHECK_MS = { least: 1_000, most: 60_000, mostWhenHeld: 60 * 60_000 };

export interface Circumstances {
  stack: Pick<StackRecord, 'id' | 'queue' | 'freeze' | 'deployed' | 'settings'>;
  /** Looked up only when an upstream trigger has a demand. */
  ancestry: Ancestry;
  /** Looked up only when there is a demand. */
  undoesRollback: boolean;
  ambient?: string;
  nowMs: number;
  quietMs: number;
}

export const NOT_DEPLOYED =
  'There is no program to repeat until the next `updraft up`: the stack is new, or its state was changed by other means';

/** What keeps every demand waiting until a person acts. */
export function holdOn(
  { reads }: Automation,
  { stack, ambient }: Pick<Circumstances, 'stack' | 'ambient'>,
): string | undefined {
  if (stack.freeze) return `The stack is frozen: ${stack.freeze.reason}`;
  if (!stack.deployed || reads.ambient === ambient) return undefined;
  return 'The service has other AWS settings than at the last `updraft up`. Start it with those, or run `up` again';
}

/** A trigger may have been replaced since it fired. Its name alone must not bring on another action, or an early end. */
function stillWants({ spec, last }: Trigger, { action, runId }: Launch): boolean {
  return spec.action === action && (action !== 'destroy' || last?.run === runId);
}

/** A run that was turned away before it began did nothing for its demands, so they wait again. */
export function land(automation: Automation, result: Pick<RunResult, 'status' | 'approval'>): Automation {
  const { launch, proposals } = automation;
  if (!launch) return automation;
  const landed = { ...automation, launch: undefined };
  if (result.approval) return { ...landed, proposals: { ...proposals, [launch.action]: launch.runId } };
  if (result.status !== 'stale' && result.status !== 'refused') return landed;
  const wanted = launch.demands
    .map((each): Demand => ({ ...each, refusals: (each.refusals ?? 0) + 1 }))
    .filter(
      ({ trigger, refusals = 0 }) =>
        refusals < MAX_REFUSALS &&
        automation.triggers.some((each) => each.name === trigger && stillWants(each, launch)),
    );
  const values = automation.values.map((each) =>
    each.takenBy === launch.runId && wanted.some(({ trigger }) => trigger === each.trigger)
      ? { ...each, takenBy: undefined }
      : each,
  );
  return [...wanted, ...automation.waiting].reduce(addDemand, { ...landed, values, waiting: [] });
}

function reasonToWait(
  automation: Automation,
  demand: Demand,
  { spec }: Trigger,
  now: Circumstances,
): string | undefined {
  const waitedMs = now.nowMs - demand.sinceMs;
  const isOverdue = waitedMs >= MAX_HOLD_MS;
  if (automation.launch) return `Run ${automation.launch.runId} has not ended`;
  // A check in the middle of a deployment would report the deployment as drift.
  if (now.stack.queue[0] && !(isOverdue && changesStack(spec.action))) return `Run ${now.stack.queue[0]} has not ended`;
  if (demand.inBurst && !isOverdue && now.nowMs < automation.lastEventAtMs + now.quietMs)
    return 'More events may follow';
  const { unsettled } = now.ancestry;
  return spec.on === 'upstream' && unsettled && waitedMs < MAX_RUN_MS ? `${unsettled} goes first` : undefined;
}

type Wish = { demand: Demand; trigger: Trigger };

function launchFor(
  before: Automation,
  wishes: [Wish, ...Wish[]],
  { stack, undoesRollback, nowMs }: Circumstances,
): Automation {
  const runId = `auto-${idOf(stack.id, before.revision)}`;
  const brought = before.values.filter(
    (each) => isWaiting(each) && wishes.some(({ trigger }) => trigger.name === each.trigger),
  );
  const wantsApproval =
    brought.some((each) => each.needsApproval) || wishes.some(({ trigger }) => trigger.spec.approval);
  // With no program to run, a value is left for the next `up`, unless it needs an approval that no run can ask for.
  const fate = stack.deployed ? { takenBy: runId } : { takenBy: '', owed: !wantsApproval && !stack.settings.approval };
  let automation = {
    ...before,
    values: before.values.map((each) => (brought.includes(each) ? { ...each, ...fate } : each)),
  };
  const last = stack.deployed ? { atMs: nowMs, run: runId } : { atMs: nowMs, problem: NOT_DEPLOYED };
  for (const { trigger } of wishes)
    automation = editTrigger(withdraw(automation, trigger.name), trigger.name, { last });
  if (!stack.deployed) return automation;
  const { action } = wishes[0].trigger.spec;
  // A destroy does not apply the part of a program that was left out.
  const mustAsk = action !== 'destroy' && (stack.deployed.partial || (undoesRollback && brought.length > 0));
  const deploys = action !== 'destroy' && changesStack(action);
  const losses = deploys ? describeLosses(automation.reads) : undefined;
  const expected = automation.reads.upstreams.map(({ stack, keys = [] }) => ({ stack, keys }));
  const launch = {
    runId,
    action,
    basedOn: stack.deployed.runId,
    askApproval: changesStack(action) && (mustAsk || losses !== undefined || wantsApproval),
    losses,
    expectedOutputs: deploys && !losses && expected.length > 0 ? expected : undefined,
    demands: wishes.map(({ demand }) => ({ ...demand, reason: undefined })),
    eventValues: eventValuesOf(brought),
    supersedes: automation.proposals[action],
    submitted: false,
  };
  return { ...automation, launch, proposals: { ...automation.proposals, [action]: undefined } };
}

function wishesOf({ waiting, triggers }: Automation): Wish[] {
  return waiting.flatMap((demand) => {
    const trigger = triggers.find(({ name }) => name === demand.trigger);
    return trigger ? [{ demand, trigger }] : [];
  });
}

function refuseCycle(automation: Automation, { ancestry: { cycle }, nowMs }: Circumstances): Automation {
  if (!cycle) return automation;
  return wishesOf(automation)
    .filter(({ trigger: { spec } }) => spec.on === 'upstream' && changesStack(spec.action))
    .reduce(
      (next, { trigger: { name } }) => turnDown(withdraw(next, name), name, describeCycle(cycle), nowMs),
      automation,
    );
}

/** The longer a demand has waited, the less often it is looked at. The end of a run is news by itself. */
function nextLookMs(automation: Automation, now: Circumstances): number | undefined {
  const { nowMs, quietMs } = now;
  const isHeld = holdOn(automation, now) !== undefined;
  const quietAtMs = automation.lastEventAtMs + quietMs;
  const rechecks = automation.waiting.map(({ sinceMs, inBurst }) => {
    const mostMs = isHeld ? RECHECK_MS.mostWhenHeld : RECHECK_MS.most;
    const patienceMs = Math.min(Math.max(Math.round((nowMs - sinceMs) / 4), RECHECK_MS.least), mostMs);
    return inBurst && quietAtMs > nowMs ? quietAtMs : nowMs + patienceMs;
  });
  const pending = (automation.timerAtMs ?? 0) > nowMs ? automation.timerAtMs : undefined;
  const times = [...rechecks, ...automation.triggers.flatMap(({ nextAtMs }) => nextAtMs ?? [])];
  return times.length > 0 ? Math.min(...times, pending ?? Number.POSITIVE_INFINITY) : undefined;
}

export function dispatch(before: Automation, now: Circumstances): Automation {
  let automation = refuseCycle(before, now);
  const reasonFor = ({ demand, trigger }: Wish): string | undefined =>
    holdOn(automation, now) ?? reasonToWait(automation, demand, trigger, now);
  for (;;) {
    const [first, ...rest] = wishesOf(automation).filter((wish) => reasonFor(wish) === undefined);
    if (!first) break;
    const alike = rest.filter(({ trigger }) => trigger.spec.action === first.trigger.spec.action);
    automation = launchFor(automation, [first, ...alike], now);
  }
  const waiting = wishesOf(automation).map((wish) => ({ ...wish.demand, reason: reasonFor(wish) }));
  return { ...automation, waiting, timerAtMs: nextLookMs({ ...automation, waiting }, now) };
}
