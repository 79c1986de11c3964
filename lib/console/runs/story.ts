// Sorts a run's events into what its page shows.
import type { RunInfo } from '../../contract/runs.ts';
import { inDoubtDiagnostic } from '../../display/results.ts';
import { type Planned, type PluginUsed, type Summary, sortPlan } from '../../display/steps.ts';
import type { Span } from '../../display/timeline.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Action, Pass, RunEvent } from '../../model/events.ts';

export interface Story {
  /** The one that began last. */
  pass?: Pass;
  plan: Planned[];
  summaries: Partial<Record<Pass, Summary>>;
  plugins: PluginUsed[];
  /** Errors first. */
  diagnostics: Diagnostic[];
  /** The URNs whose create this run cut off. */
  cutOff: Set<string>;
}

const SEVERITIES = ['error', 'warning', 'info'];

export function readStory(events: RunEvent[]): Story {
  const story: Story = { plan: [], summaries: {}, plugins: [], diagnostics: [], cutOff: new Set() };
  // The apply pass repeats the plan pass's warnings.
  const diagnostics = new Map<string, Diagnostic>();
  const note = (diagnostic: Diagnostic): unknown => diagnostics.set(JSON.stringify(diagnostic), diagnostic);
  for (const event of events) {
    if (event.type === 'pass') story.pass = event.pass;
    else if (event.type === 'planned') story.plan.push(event);
    else if (event.type === 'summary') story.summaries[event.pass] = event;
    else if (event.type === 'plugin') story.plugins.push(event);
    else if (event.type === 'diagnostic') note(event.diagnostic);
    else if (event.type === 'errored' && event.inDoubt) story.cutOff.add(event.urn);
    else if (event.type === 'in-doubt') note(inDoubtDiagnostic(event.urn, event.inputs));
  }
  const rank = ({ severity }: Diagnostic): number => SEVERITIES.indexOf(severity);
  return { ...story, diagnostics: [...diagnostics.values()].sort((left, right) => rank(left) - rank(right)) };
}

export type Progress = 'waiting' | 'running' | 'done' | 'failed' | 'unfinished' | 'not run';

/** One resource's change: as it was planned, if there was a plan, and how far it has got, if it is applied. */
export interface Change {
  urn: string;
  action: Action;
  planned?: Planned;
  progress?: Progress;
  elapsedMs: number;
}

/** What an approver must not miss comes first. */
export const ACTIONS: Action[] = ['delete', 'replace', 'update', 'create', 'import', 'forget', 'move'];

function progressOf(
  action: Action,
  stateOnly: boolean | undefined,
  spans: Span[],
  { result }: RunInfo,
): Progress | undefined {
  if (spans.some(({ outcome }) => outcome === 'errored')) return 'failed';
  if (result?.status === 'succeeded') return 'done';
  // No event says when one of these has reached the state.
  if (spans.length === 0 && (stateOnly || ['import', 'forget', 'move'].includes(action))) return undefined;
  if (spans.length === 0) return result ? 'not run' : 'waiting';
  if (spans.some(({ outcome }) => outcome === 'running')) return result ? 'unfinished' : 'running';
  if (action !== 'replace' || spans.length > 1 || spans[0]?.operation === 'update') return 'done';
  return result ? 'unfinished' : 'waiting';
}

export function changesOf(run: RunInfo, plan: Planned[], spans: Span[], applies: boolean): Change[] {
  const keyOf = (urn: string, isOldCopy: boolean | undefined): string => `${!!isOldCopy} ${urn}`;
  const steps = new Map<string, { urn: string; planned: Planned[]; spans: Span[] }>();
  const stepAt = (key: string, urn: string) =>
    steps.get(key) ?? steps.set(key, { urn, planned: [], spans: [] }).get(key);
  for (const planned of sortPlan(plan)) stepAt(keyOf(planned.urn, planned.deposed), planned.urn)?.planned.push(planned);
  for (const span of spans) {
    const isOldCopy = span.operation === 'delete' && !span.replacing && steps.has(keyOf(span.urn, true));
    stepAt(keyOf(span.urn, isOldCopy), span.urn)?.spans.push(span);
  }
  const changes = [...steps.values()].flatMap(({ urn, planned: all, spans: own }) =>
    (all.length > 0 ? all : [undefined]).map((planned): Change => {
      const action = planned?.action ?? (own[0]?.replacing ? 'replace' : (own[0]?.operation ?? 'update'));
      const elapsedMs = own.reduce((sum, { startMs, endMs }) => sum + endMs - startMs, 0);
      return {
        urn,
        action,
        planned,
        progress: applies ? progressOf(action, planned?.stateOnly, own, run) : undefined,
        elapsedMs,
      };
    }),
  );
  const rank = ({ action, progress }: Change): number =>
    progress === 'failed' ? -2 : progress === 'running' ? -1 : ACTIONS.indexOf(action);
  return changes.sort((left, right) => rank(left) - rank(right));
}
