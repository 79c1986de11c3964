// A run's timeline: its critical path for people, and all of it in Chrome's trace event format.
import type { RunInfo } from '../../contract/runs.ts';
import { displayUrn, formatStackName } from '../../model/names.ts';
import { duration, indent, type Paint, plural } from '../text.ts';
import type { Span, Timeline } from '../timeline.ts';
import { describeRun } from './summary.ts';
import { table } from './text.ts';

/** A critical path with more steps than this shows only its slowest ones. */
const MAX_ROWS = 30;
const PHASE_NAMES = { waiting: 'Waiting to start', plan: 'Plan', apply: 'Apply' } as const;

function elapsed(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)}s` : duration(ms);
}

const lengthOf = ({ startMs, endMs }: { startMs: number; endMs: number }): number => endMs - startMs;
const total = (spans: Span[], of: (span: Span) => number): number => spans.reduce((sum, span) => sum + of(span), 0);
const titleOf = ({ operation, urn }: Span): string => `${operation} ${displayUrn(urn)}`;

function pathRows({ criticalPath, startMs }: Timeline): string[][] {
  const cost = (span: Span): number => span.waitedMs + lengthOf(span);
  const shown = new Set(criticalPath.toSorted((left, right) => cost(right) - cost(left)).slice(0, MAX_ROWS));
  const rows: string[][] = [];
  let quicker: Span[] = [];
  const addRow = (spans: Span[], title: string): void => {
    const [first] = spans;
    const times = first && [first.startMs - startMs, total(spans, (span) => span.waitedMs), total(spans, lengthOf)];
    if (times) rows.push([...times.map(elapsed), title]);
  };
  const addQuicker = (): void => {
    addRow(quicker, `(${plural(quicker.length, 'quicker step')})`);
    quicker = [];
  };
  for (const span of criticalPath) {
    if (shown.has(span)) {
      addQuicker();
      const notes = [span.replacing && 'replacing', span.outcome !== 'finished' && span.outcome].filter(Boolean);
      addRow([span], notes.length > 0 ? `${titleOf(span)} (${notes.join(', ')})` : titleOf(span));
    } else quicker.push(span);
  }
  addQuicker();
  return rows;
}

export function renderTrace(run: RunInfo, timeline: Timeline, paint: Paint): string[] {
  const { phases, spans, criticalPath, inferred } = timeline;
  const time = elapsed(lengthOf(timeline));
  // A state operation has no passes, so its waiting cannot be told apart from its work, and no phases are shown.
  const known = run.result && phases.length === 1 ? [] : phases;
  const head = [
    `The ${describeRun(run)} ${run.result ? `took ${time}: ${run.result.status}` : `has taken ${time} so far`}`,
    ...indent(table(known.map((phase) => [PHASE_NAMES[phase.name], elapsed(lengthOf(phase))])), 2),
    '',
  ];
  if (spans.length === 0)
    return [...head, 'No resource was created, updated or deleted, so there is no critical path.'];
  const [working, waiting] = [total(criticalPath, lengthOf), total(criticalPath, (span) => span.waitedMs)];
  const share = `${criticalPath.length} of ${plural(spans.length, 'step')}`;
  return [
    ...head,
    `${paint('bold', 'Critical path:')} ${share}, which took ${elapsed(working)} and waited ${elapsed(waiting)}`,
    ...indent(table([['AT', 'WAITED', 'TOOK', 'STEP'], ...pathRows(timeline)]), 2),
    ...(inferred ? ['This run did not record what each step waited for, so the path is guessed from times.'] : []),
  ];
}

/** The timeline in Chrome's trace event format. Times are in microseconds since the run was submitted. */
export function chromeTrace(run: RunInfo, timeline: Timeline): object {
  const [summary, steps] = [1, 2];
  const slice = (name: string, pid: number, tid: number, times: { startMs: number; endMs: number }): object => ({
    ph: 'X',
    name,
    pid,
    tid,
    ts: (times.startMs - timeline.startMs) * 1000,
    dur: lengthOf(times) * 1000,
  });
  const step = (span: Span, pid: number, tid: number): object => {
    const { urn, operation, replacing, outcome, waitedMs } = span;
    return { ...slice(titleOf(span), pid, tid, span), cat: operation, args: { urn, replacing, outcome, waitedMs } };
  };
  const label = (name: string, pid: number, tid?: number): object => ({
    ph: 'M',
    name: tid === undefined ? 'process_name' : 'thread_name',
    pid,
    tid,
    args: { name },
  });
  return {
    displayTimeUnit: 'ms',
    otherData: { run: run.id, submitted: new Date(run.createdAtMs).toISOString() },
    traceEvents: [
      label(`${run.kind} ${formatStackName(run.stack)}`, summary),
      label('Phases', summary, 1),
      label('Critical path', summary, 2),
      label('Steps', steps),
      ...timeline.phases.map((phase) => slice(PHASE_NAMES[phase.name], summary, 1, phase)),
      ...timeline.criticalPath.map((span) => step(span, summary, 2)),
      // Trace viewers expect thread ids to be unique across processes, and the summary has used 1 and 2.
      ...timeline.spans.map((span) => step(span, steps, span.lane + 3)),
    ],
  };
}
