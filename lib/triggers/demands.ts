// Turns firings into demands for a run. However many times a trigger fires, it has at most one demand. Every function
// here is pure, and returns a new trigger record.

import { stableId } from '../encoding/hashes.ts';
import { coauthorsOf } from '../model/runs.ts';
import { type EventValues, type Firing, MAX_HELD_VALUES } from '../model/triggers.ts';
import { keyInProject, keysInProject } from '../stacks/operations/rename.ts';
import type { Demand, HeldValue, Trigger, TriggerRecord } from '../store/triggers.ts';
import { nextDueMs } from './sources/schedules.ts';
import { changedOutputs } from './upstream/reads.ts';

/** This is more than the number of events that can be in progress for one stack at a time. */
const RECENT_EVENTS = 20;
/** An event dated further ahead than this would keep every later event out, so its time of arrival is used instead. */
const MAX_CLOCK_LEAD_MS = 60 * 60_000;

export function editTrigger(record: TriggerRecord, name: string, fields: Partial<Trigger>): TriggerRecord {
  return {
    ...record,
    triggers: record.triggers.map((each) => (each.name === name ? { ...each, ...fields } : each)),
  };
}

/** Whether a value is still waiting for a run to take it up. */
export const isWaiting = ({ takenBy }: HeldValue): boolean => takenBy === undefined;

export const eventValuesOf = (values: HeldValue[]): EventValues =>
  Object.fromEntries(values.map(({ key, value, trigger, atMs }) => [key, { value, trigger, atMs }]));

/** Removes a trigger's demand. Its waiting values are dropped too, so that no later run deploys them. */
export const withdraw = (record: TriggerRecord, name: string): TriggerRecord => ({
  ...record,
  values: record.values.map((each) => (each.trigger === name && isWaiting(each) ? { ...each, takenBy: '' } : each)),
  waiting: record.waiting.filter((each) => each.trigger !== name),
});

/** Records that the trigger fired, and why no run comes of it. */
export const turnDown = (record: TriggerRecord, name: string, problem: string, atMs: number): TriggerRecord =>
  editTrigger(record, name, { last: { atMs, problem } });

/** A new demand is merged into the trigger's earlier one, which keeps its place in line and takes the newest cause. */
export function addDemand(record: TriggerRecord, demand: Demand): TriggerRecord {
  const earlier = record.waiting.find((each) => each.trigger === demand.trigger);
  if (!earlier) return { ...record, waiting: [...record.waiting, demand] };
  const merged = {
    ...demand,
    coauthors: coauthorsOf(demand.author, [demand, earlier]),
    count: earlier.count + demand.count,
    sinceMs: Math.min(earlier.sinceMs, demand.sinceMs),
  };
  return { ...record, waiting: record.waiting.map((each) => (each === earlier ? merged : each)) };
}

const demandOf = ({ name, author, coauthors }: Trigger, what: string, sinceMs: number): Demand => ({
  trigger: name,
  what,
  count: 1,
  author,
  coauthors,
  sinceMs,
});

/**
 * Whether a value is newer than the held one. S3 events about one object carry a sequence, which decides. Otherwise the
 * event's time decides, and since EventBridge gives times only to the second, the order of arrival breaks ties.
 */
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

/**
 * Notes that an event has just come. Even a copy of an event is part of a burst, and delays a run that waits for its
 * end.
 */
export function prolongBurst(record: TriggerRecord, nowMs: number): TriggerRecord {
  return { ...record, lastEventAtMs: Math.max(record.lastEventAtMs, nowMs) };
}

/**
 * Takes a firing into the record. The first event after a quiet spell is acted on at once. Events that follow it
 * closely wait for the next quiet spell, so that a burst makes one more run and not many.
 */
export function takeFiring(before: TriggerRecord, arrival: Arrival, nowMs: number, quietMs: number): TriggerRecord {
  const { trigger, firing } = arrival;
  if (before.recent.includes(firing.key)) return before;
  const recent = [...before.recent, firing.key].slice(-RECENT_EVENTS);
  // An upstream trigger is fired this way only by hand. Forgetting what it fired for makes it retry a run that failed.
  if (trigger.spec.on === 'upstream') return editTrigger({ ...before, recent }, trigger.name, { firedFor: undefined });
  const record = { ...prolongBurst(before, nowMs), recent };
  const fresh = newValues(record.values, arrival);
  if (fresh.length === 0 && Object.keys(firing.values).length > 0) return record;
  const values = [...record.values.filter(({ key }) => !fresh.some((each) => each.key === key)), ...fresh];
  if (values.length > MAX_HELD_VALUES) {
    const problem = `Events already hold ${MAX_HELD_VALUES} config values. Clear some with \`updraft trigger config rm\`, or all with its --all.`;
    return turnDown(record, trigger.name, problem, nowMs);
  }
  const inBurst = nowMs < before.lastEventAtMs + quietMs;
  const { author, coauthors } = firing.author === undefined ? trigger : { ...firing, author: firing.author };
  const demand = { ...demandOf(trigger, firing.what, nowMs), author, coauthors, inBurst };
  return addDemand({ ...record, values }, demand);
}

function takeDueTime(record: TriggerRecord, trigger: Trigger, nowMs: number): TriggerRecord {
  const { name, spec, nextAtMs } = trigger;
  if (nextAtMs === undefined || nextAtMs > nowMs) return record;
  const what = spec.on === 'schedule' ? `schedule ${spec.cron} (${spec.timeZone})` : 'the time to live has passed';
  return addDemand(editTrigger(record, name, { nextAtMs: nextDueMs(spec, nowMs) }), demandOf(trigger, what, nowMs));
}

/**
 * Updates an upstream trigger's demand. It compares the current outputs with the deployed ones, and does not react to
 * events, so it misses no change and answers none twice.
 */
function takeStaleness(record: TriggerRecord, trigger: Trigger, nowMs: number): TriggerRecord {
  const { upstreams } = record.reads;
  const stale = upstreams.filter((each) => changedOutputs(each));
  const firedFor =
    stale.length > 0 ? stableId(...upstreams.flatMap(({ stack, current }) => [stack, ...current])) : undefined;
  if (firedFor === trigger.firedFor && firedFor) return record;
  const noted = editTrigger(record, trigger.name, { firedFor });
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

/** Adds the demands that no message brings: those of the clock and those of upstream stacks. */
export function takeStandingDemands(record: TriggerRecord, nowMs: number): TriggerRecord {
  return record.triggers.reduce(
    (next, trigger) => (trigger.spec.on === 'upstream' ? takeStaleness : takeDueTime)(next, trigger, nowMs),
    record,
  );
}

/**
 * A config key begins with the project's name, so the record's keys are respelt when the stack moves to another
 * project.
 */
export function followProject(record: TriggerRecord, project: string): TriggerRecord {
  const { project: former = project, triggers, values } = record;
  if (former === project) return { ...record, project };
  return {
    ...record,
    project,
    triggers: triggers.map((trigger) => {
      const { spec } = trigger;
      return 'set' in spec && spec.set
        ? { ...trigger, spec: { ...spec, set: keysInProject(spec.set, former, project) } }
        : trigger;
    }),
    values: values.map((held) => ({ ...held, key: keyInProject(held.key, former, project) })),
  };
}
