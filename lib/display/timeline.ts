// Works out where a run's time went, from its events alone. The console draws it too, so this file must not import
// Node's modules.
import type { RunInfo } from '../contract/runs.ts';
import type { Operation, Pass, RunEvent } from '../model/events.ts';

/** The phase `waiting` is the time spent waiting for the stack's lock and for a coordinator. */
interface Phase {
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
  /**
   * The time between this span's start and the end of the span that held it up, or the start of the apply if none did.
   */
  waitedMs: number;
  /** The row to draw the span in. No two spans in a lane overlap. */
  lane: number;
}

export interface Timeline {
  startMs: number;
  endMs: number;
  phases: Phase[];
  /** Sorted by start time. */
  spans: Span[];
  /**
   * The chain of spans that decided the run's length, earliest first. Each held up the next, and the last is the span
   * that ended last.
   */
  criticalPath: Span[];
  /**
   * True if the events do not record what each step waited for. Each span is then assumed to follow the last one that
   * ended before it started.
   */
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
  // A resource's old copies share its URN, so one URN can have several deletes in flight.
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
    // A start event has the time at which the coordinator heard of it, which may be as late as the end. The call's own
    // duration corrects that.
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

/**
 * Finds what held up each call. `calls` must be sorted by start time. A call is only ever linked to an earlier one, so
 * no cycle can form.
 */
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
    // A resource that has left the program is deleted only after every create and update has succeeded.
    const barrier = span.operation === 'delete' ? lastMade : undefined;
    call.heldUpBy = call.awaited ? lastToEnd([barrier, ...call.awaited].filter(isOver)) : byEnd[ended - 1];
    span.waitedMs = Math.max(span.startMs - (call.heldUpBy?.span.endMs ?? applyStartMs), 0);
    linked.add(call);
  }
}

/** Puts each span in the lane that has been free the longest, which uses as few lanes as possible. */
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

/** `events` must be all that the run has sent so far. `nowMs` is used only if the run has not ended. */
export function buildTimeline(
  run: Pick<RunInfo, 'createdAtMs' | 'result'>,
  events: RunEvent[],
  nowMs: number,
): Timeline {
  // The times come from the clocks of several machines, so an event may seem to lie outside the run.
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
