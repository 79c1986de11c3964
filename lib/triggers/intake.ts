// How firings become demands for a run. Pure: any number of them come to one demand for each trigger.
import { coauthorsOf } from '../model/runs.ts';
import { type EventValues, type Firing, MAX_HELD_VALUES } from '../model/triggers.ts';
import type { Automation, Demand, HeldValue, Trigger } from '../store/triggers.ts';
import { changedOutputs } from './reads.ts';
import { nextDueMs } from './schedules.ts';
import { idOf } from './services.ts';

/** More than can be in hand at once. */
const RECENT_EVENTS = 20;
/** An event from further in the future than this would keep every later one out, so it counts as from now. */
const MAX_CLOCK_LEAD_MS = 60 * 60_000;

export function editTrigger(automation: Automation, name: string, fields: Partial<Trigger>): Automation {
  return {
    ...automation,
    triggers: automation.triggers.map((each) => (each.name === name ? { ...each, ...fields } : each)),
  };
}

/** It has come, and no run has taken it up. */
export const isWaiting = ({ takenBy }: HeldValue): boolean => takenBy === undefined;

export const eventValuesOf = (values: HeldValue[]): EventValues =>
  Object.fromEntries(values.map(({ key, value, trigger, atMs }) => [key, { value, trigger, atMs }]));

/** The values that wait go with the demand, so that no later run brings them. */
export const withdraw = (automation: Automation, name: string): Automation => ({
  ...automation,
  values: automation.values.map((each) => (each.trigger === name && isWaiting(each) ? { ...each, takenBy: '' } : each)),
  waiting: automation.waiting.filter((each) => each.trigger !== name),
});

/** The trigger fired, and no run comes of it. */
export const turnDown = (automation: Automation, name: string, problem: string, atMs: number): Automation =>
  editTrigger(automation, name, { last: { atMs, problem } });

/** A trigger's demand keeps its place in the line, and takes on the newest cause. */
export function addDemand(automation: Automation, demand: Demand): Automation {
  const earlier = automation.waiting.find((each) => each.trigger === demand.trigger);
  if (!earlier) return { ...automation, waiting: [...automation.waiting, demand] };
  const merged = {
    ...demand,
    coauthors: coauthorsOf(demand.author, [demand, earlier]),
    count: earlier.count + demand.count,
    sinceMs: Math.min(earlier.sinceMs, demand.sinceMs),
  };
  return { ...automation, waiting: automation.waiting.map((each) => (each === earlier ? merged : each)) };
}

const demandOf = ({ name, author, coauthors }: Trigger, what: string, sinceMs: number): Demand => ({
  trigger: name,
  what,
  count: 1,
  author,
  coauthors,
  sinceMs,
});

/** EventBridge gives times to the second, so the order of arrival breaks ties. */
function supersedes(value: HeldValue, held: HeldValue): boolean {
  const [ours, theirs] = [value.sequence, held.sequence];
  if (ours && theirs && ours.of === theirs.of) return BigInt(`0x${ours.place}`) >= BigInt(`0x${theirs.place}`);
  return value.atMs === held.atMs ? value.receivedAtMs >= held.receivedAtMs : value.atMs > held.atMs;
}

export interface Arrival {
  trigger: Trigger;
  firing: Firing;
  receivedAtMs: number;
}

function newValues(held: HeldValue[], { trigger, firing, receivedAtMs }: Arrival): HeldValue[] {
  const { atMs = receivedAtMs, sequence } = firing;
  const origin = {
    trigger: trigger.name,
    atMs: atMs > receivedAtMs + MAX_CLOCK_LEAD_MS ? receivedAtMs : atMs,
    sequence,
    receivedAtMs,
    needsApproval: trigger.spec.approval === true,
  };
  return Object.entries(firing.values)
    .map(([key, value]) => ({ key, value, ...origin }))
    .filter((value) => held.every((each) => each.key !== value.key || supersedes(value, each)));
}

/** Copies of an event are part of a burst too, and put off the run that waits for its end. */
export function prolongBurst(automation: Automation, nowMs: number): Automation {
  return { ...automation, lastEventAtMs: Math.max(automation.lastEventAtMs, nowMs) };
}

/** The first event after a quiet spell is acted on at once. Those that follow it wait for the next quiet spell. */
export function takeFiring(before: Automation, arrival: Arrival, nowMs: number, quietMs: number): Automation {
  const { trigger, firing } = arrival;
  if (before.recent.includes(firing.key)) return before;
  const recent = [...before.recent, firing.key].slice(-RECENT_EVENTS);
  // By hand, this is how to try again a run that failed.
  if (trigger.spec.on === 'upstream') return editTrigger({ ...before, recent }, trigger.name, { firedFor: undefined });
  const automation = { ...prolongBurst(before, nowMs), recent };
  const fresh = newValues(automation.values, arrival);
  if (fresh.length === 0 && Object.keys(firing.values).length > 0) return automation;
  const values = [...automation.values.filter(({ key }) => !fresh.some((each) => each.key === key)), ...fresh];
  if (values.length > MAX_HELD_VALUES) {
    const problem = `Events already hold ${MAX_HELD_VALUES} config values. Clear some with \`updraft trigger config rm\`, or all with its --all.`;
    return turnDown(automation, trigger.name, problem, nowMs);
  }
  const inBurst = nowMs < before.lastEventAtMs + quietMs;
  const { author, coauthors } = firing.author === undefined ? trigger : { ...firing, author: firing.author };
  const demand = { ...demandOf(trigger, firing.what, nowMs), author, coauthors, inBurst };
  return addDemand({ ...automation, values }, demand);
}

function takeDueTime(automation: Automation, trigger: Trigger, nowMs: number): Automation {
  const { name, spec, nextAtMs } = trigger;
  if (nextAtMs === undefined || nextAtMs > nowMs) return automation;
  const what = spec.on === 'schedule' ? `schedule ${spec.cron} (${spec.timeZone})` : 'the time to live has passed';
  return addDemand(editTrigger(automation, name, { nextAtMs: nextDueMs(spec, nowMs) }), demandOf(trigger, what, nowMs));
}

/** Goes by how things stand and not by what happened, so it misses no change and answers none twice. */
function takeStaleness(automation: Automation, trigger: Trigger, nowMs: number): Automation {
  const { upstreams } = automation.reads;
  const stale = upstreams.filter((each) => changedOutputs(each));
  const firedFor =
    stale.length > 0 ? idOf(...upstreams.flatMap(({ stack, current }) => [stack, ...current])) : undefined;
  if (firedFor === trigger.firedFor && firedFor) return automation;
  const noted = editTrigger(automation, trigger.name, { firedFor });
  if (!firedFor) return withdraw(noted, trigger.name);
  const gone = stale.find((each) => each.gone);
  if (gone) {
    const problem = `${gone.stack} was destroyed, removed or renamed, and a run would read nothing from it`;
    return turnDown(withdraw(noted, trigger.name), trigger.name, problem, nowMs);
  }
  const changes = stale.map((each) => `${changedOutputs(each)?.join(', ') || 'outputs'} of ${each.stack}`);
  const what = `${changes.join(' and ').slice(0, 300)} changed`;
  return addDemand(withdraw(noted, trigger.name), demandOf(trigger, what, nowMs));
}

/** The demands that no message brings: those of the clock and of upstream stacks. */
export function takeStandingDemands(automation: Automation, nowMs: number): Automation {
  return automation.triggers.reduce(
    (next, trigger) => (trigger.spec.on === 'upstream' ? takeStaleness : takeDueTime)(next, trigger, nowMs),
    automation,
  );
}
