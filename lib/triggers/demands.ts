// How firings become demands for a run. Pure: any number of them come to one demand for each trigger.
import { coauthorsOf } from '../model/runs.ts';
import { type EventValues, type Firing, MAX_HELD_VALUES } from '../model/triggers.ts';
import { keyInProject, keysInProject } from '../stacks/operations/rename.ts';
import type { Demand, HeldValue, Trigger, TriggerRecord } from '../store/triggers.ts';
import { stableId } from './services.ts';
import { nextDueMs } from './sources/schedules.ts';
import { changedOutputs } from './upstream/reads.ts';

/** More than can be in hand at once. */
const RECENT_EVENTS = 20;
/** An event from further in the future than this would keep every later one out, so it counts as from now. */
const MAX_CLOCK_LEAD_MS = 60 * 60_000;

export function editTrigger(record: TriggerRecord, name: string, fields: Partial<Trigger>): TriggerRecord {
  return {
    ...record,
    triggers: record.triggers.map((each) => (each.name === name ? { ...each, ...fields } : each)),
  };
}

/** It has come, and no run has taken it up. */
export const isWaiting = ({ takenBy }: HeldValue): boolean => takenBy === undefined;

export const eventValuesOf = (values: HeldValue[]): EventValues =>
  Object.fromEntries(values.map(({ key, value, trigger, atMs }) => [key, { value, trigger, atMs }]));

/** The values that wait go with the demand, so that no later run brings them. */
export const withdraw = (record: TriggerRecord, name: string): TriggerRecord => ({
  ...record,
  values: record.values.map((each) => (each.trigger === name && isWaiting(each) ? { ...each, takenBy: '' } : each)),
  waiting: record.waiting.filter((each) => each.trigger !== name),
});

/** The trigger fired, and no run comes of it. */
export const turnDown = (record: TriggerRecord, name: string, problem: string, atMs: number): TriggerRecord =>
  editTrigger(record, name, { last: { atMs, problem } });

/** A trigger's demand keeps its place in the line, and takes on the newest cause. */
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
export function prolongBurst(record: TriggerRecord, nowMs: number): TriggerRecord {
  return { ...record, lastEventAtMs: Math.max(record.lastEventAtMs, nowMs) };
}

/** The first event after a quiet spell is acted on at once. Those that follow it wait for the next quiet spell. */
export function takeFiring(before: TriggerRecord, arrival: Arrival, nowMs: number, quietMs: number): TriggerRecord {
  const { trigger, firing } = arrival;
  if (before.recent.includes(firing.key)) return before;
  const recent = [...before.recent, firing.key].slice(-RECENT_EVENTS);
  // By hand, this is how to try again a run that failed.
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

/** Goes by how things stand and not by what happened, so it misses no change and answers none twice. */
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

/** The demands that no message brings: those of the clock and of upstream stacks. */
export function takeStandingDemands(record: TriggerRecord, nowMs: number): TriggerRecord {
  return record.triggers.reduce(
    (next, trigger) => (trigger.spec.on === 'upstream' ? takeStaleness : takeDueTime)(next, trigger, nowMs),
    record,
  );
}

// Triggers name config by the project's keys, which change when the stack moves to another project.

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
