// Where a run's time went, from its events alone. The CLI and the console both draw it, so it imports nothing of Node's.
import type { RunInfo } from '../contract/runs.ts';
import type { Operation, Pass, RunEvent } from '../model/events.ts';

/** `waiting` is for the stack's lock and for a coordinator. */
export interface Phase {
  name: 'waiting' | Pass;
  startMs: number;
  endMs: number;
}

/** One create, update or delete: from when its worker took it up until the coordinator heard of its end. */
export interface Span {
  urn: string;
  operation: Operation;
  replacing: boolean;
  outcome: 'finished' | 'errored' | 'running';
  startMs: number;
  endMs: number;
  /** Since the change that held it up ended, or else since the apply began. */
  waitedMs: number;
  /** No two spans of a lane overlap. */
  lane: number;
}

export interface Timeline {
  startMs: number;
  endMs: number;
  phases: Phase[];
  /** In the order of their starts. */
  spans: Span[];
  /** From first to last: the span that ended last, the one that held that up, and so on. */
  criticalPath: Span[];
  /** The events do not say what waited for what, so each span is taken to follow the last that ended before it. */
  inferred: boolean;
}

interface Call {
  span: Span;
  /** Calls that had to end first. Absent if the events do not say. */
  awaited?: Call[];
  heldUpBy?: Call;
}

function readCalls(events: RunEvent[], untilMs: number): Call[] {
  const calls: Call[] = [];
  // Old copies share a URN, so one URN can have several deletes in flight.
  const open = new Map<string, Call[]>();
  const notRun = new Set<Call>();
  const lastEnded = new Map<string | null, Call>();
  for (const event of events) {
    if (event.type !== 'started' && event.type !== 'finished' && event.type !== 'errored') continue;
    const { urn, operation, replacing = false, atMs } = event;
    const key = `${operation} ${urn}`;
    if (event.type === 'started') {
      const times = { startMs: atMs, endMs: Math.max(atMs, untilMs), waitedMs: 0 };
      const call: Call = { span: { urn, operation, replacing, outcome: 'running', ...times, lane: 0 } };
      if (event.after !== undefined) call.awaited = [event.after, urn].flatMap((each) => lastEnded.get(each) ?? []);
      calls.push(call);
      open.set(key, [...(open.get(key) ?? []), call]);
      continue;
    }
    const call = open.get(key)?.shift();
    if (!call) continue;
    if (event.type === 'errored' && event.notRun) {
      notRun.add(call);
      continue;
    }
    // A coordinator may hear of a start long after it happened, even together with the end.
    const startMs = Math.min(call.span.startMs, atMs - event.elapsedMs);
    Object.assign(call.span, { outcome: event.type, startMs, endMs: atMs });
    lastEnded.set(urn, call);
  }
  return calls.filter((call) => !notRun.has(call));
}

function lastToEnd(calls: Call[]): Call | undefined {
  let last: Call | undefined;
  for (const call of calls) if (!last || call.span.endMs >= last.span.endMs) last = call;
  return last;
}

/** `calls` are in the order of their starts. A call is only ever held up by an earlier one, so there is no cycle. */
function link(calls: Call[], applyStartMs: number): void {
  const lastMade = lastToEnd(calls.filter(({ span }) => span.operation !== 'delete'));
  const byEnd = calls.toSorted((left, right) => left.span.endMs - right.span.endMs);
  const linked = new Set<Call>();
  let ended = 0;
  for (const call of calls) {
    const { span } = call;
    const isOver = (other: Call | undefined): other is Call =>
      other !== undefined && linked.has(other) && other.span.endMs <= span.startMs;
    while (isOver(byEnd[ended])) ended++;
    // What has left the program is deleted only once every create and update has succeeded.
    const barrier = span.operation === 'delete' ? lastMade : undefined;
    call.heldUpBy = call.awaited ? lastToEnd([barrier, ...call.awaited].filter(isOver)) : byEnd[ended - 1];
    span.waitedMs = Math.max(span.startMs - (call.heldUpBy?.span.endMs ?? applyStartMs), 0);
    linked.add(call);
  }
}

/** Each span takes the lane that has been free the longest, so there are as few lanes as can be. */
function assignLanes(spans: Span[]): void {
  const byEnd = spans.toSorted((left, right) => left.endMs - right.endMs);
  const placed = new Set<Span>();
  let [freed, lanes] = [0, 0];
  for (const span of spans) {
    const first = byEnd[freed];
    const isFree = first !== undefined && placed.has(first) && first.endMs <= span.startMs;
    span.lane = isFree ? first.lane : lanes++;
    if (isFree) freed++;
    placed.add(span);
  }
}

function readPhases(events: RunEvent[], startMs: number, endMs: number): Phase[] {
  const passes = events.flatMap((event) => (event.type === 'pass' ? [{ name: event.pass, startMs: event.atMs }] : []));
  const starts = [{ name: 'waiting' as const, startMs }, ...passes];
  return starts.map((phase, index) => ({
    ...phase,
    endMs: Math.max(phase.startMs, starts[index + 1]?.startMs ?? endMs),
  }));
}

/** `events` are all that the run has sent. `nowMs` matters only while it goes on. */
export function buildTimeline(
  run: Pick<RunInfo, 'createdAtMs' | 'result'>,
  events: RunEvent[],
  nowMs: number,
): Timeline {
  // The times come from several machines' clocks.
  const startMs = events.reduce((least, { atMs }) => Math.min(least, atMs), run.createdAtMs);
  const endMs = events.reduce((most, { atMs }) => Math.max(most, atMs), Math.max(run.result?.atMs ?? nowMs, startMs));
  const phases = readPhases(events, startMs, endMs);
  const applyStartMs = phases.find(({ name }) => name === 'apply')?.startMs ?? startMs;
  const calls = readCalls(events, endMs);
  for (const { span, awaited = [] } of calls) {
    const earliestMs = Math.max(applyStartMs, ...awaited.map((other) => other.span.endMs));
    span.startMs = Math.min(Math.max(span.startMs, earliestMs), span.endMs);
  }
  calls.sort((left, right) => left.span.startMs - right.span.startMs || left.span.endMs - right.span.endMs);
  link(calls, applyStartMs);
  const spans = calls.map(({ span }) => span);
  assignLanes(spans);
  const criticalPath: Span[] = [];
  for (let call = lastToEnd(calls); call; call = call.heldUpBy) criticalPath.push(call.span);
  const inferred = calls.some(({ awaited }) => !awaited);
  return { startMs, endMs, phases, spans, criticalPath: criticalPath.reverse(), inferred };
}
