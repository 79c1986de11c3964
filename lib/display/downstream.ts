// Works out what a change does to each stack downstream, by comparing the stack's preview with its baseline, and puts
// that into words.
import type { Downstream, DownstreamStack } from '../contract/downstream.ts';
import { type Diagnostic, NOT_KNOWN_YET } from '../model/diagnostics.ts';
import { type ChangedOutput, type ChangedRead, MAX_ROUNDS, VERDICTS, type Verdict } from '../model/downstream.ts';
import { ActionSchema, type Counts, type RunEvent } from '../model/events.ts';
import { parseUrn, STACK_REFERENCE_TYPE, STACK_TYPE } from '../model/names.ts';
import { MAX_DOWNSTREAM_STACKS } from '../model/runs.ts';
import { own } from '../model/values.ts';
import { resultDiagnostic, sortDiagnostics } from './results.ts';
import { type PlannedEvent, type Summary, sortPlan } from './steps.ts';
import { plural } from './text.ts';

/** The summaries of the two remarks by which a plan names its readers. A downstream report takes their place. */
export const READERS_BROKEN = 'This plan removes outputs that other stacks read';
export const READERS_AFFECTED = 'This plan changes outputs that other stacks read';

/** What the change does to one stack. */
export interface Effect extends DownstreamStack {
  verdict: Verdict;
  /** The planned changes that the baseline lacks, or has in another form. */
  caused: PlannedEvent[];
  /** Those of `caused` whose resource the baseline changes too. */
  altered: Set<PlannedEvent>;
  /** The planned changes that the baseline has too, which come from drift or staleness. */
  own: PlannedEvent[];
  /** The baseline's changes that are no longer needed. */
  averted: PlannedEvent[];
  /** The changes to its outputs that the baseline lacks. */
  outputs: Summary['outputs'];
  diagnostics: Diagnostic[];
}

export interface DownstreamReport extends Omit<Downstream, 'stacks'> {
  effects: Effect[];
}

interface Previewed {
  steps: PlannedEvent[];
  /** Present if the plan is whole. */
  summary?: Summary;
  diagnostics: Diagnostic[];
}

function previewIn(events: RunEvent[]): Previewed {
  const previewed: Previewed = { steps: [], diagnostics: [] };
  for (const event of events) {
    if (event.type === 'pass') previewed.steps = [];
    // A stack reference's record only repeats the outputs that it reads.
    if (event.type === 'planned' && parseUrn(event.urn).type !== STACK_REFERENCE_TYPE) previewed.steps.push(event);
    if (event.type === 'summary' && event.succeeded) previewed.summary = event;
    if (event.type === 'diagnostic' && event.diagnostic.severity !== 'info')
      previewed.diagnostics.push(event.diagnostic);
  }
  return previewed;
}

const resourceOf = ({ urn, deposed }: PlannedEvent): string => `${deposed ?? false} ${urn}`;
const contentOf = ({ atMs: _atMs, values: _values, ...step }: PlannedEvent): string => JSON.stringify(step);
const isError = ({ severity }: Diagnostic): boolean => severity === 'error';

/**
 * What makes two diagnostics the same complaint. A cloud's messages hold request ids and times, so one about a resource
 * or a line goes by its place, and any other by its words that have no digit.
 */
function gistOf(diagnostic: Diagnostic): string {
  const { severity, summary, urn, range } = diagnostic;
  if (diagnostic.policy) return JSON.stringify([diagnostic.policy, summary]);
  const hasPlace = range !== undefined || (urn !== undefined && parseUrn(urn).type !== STACK_TYPE);
  const words = hasPlace ? [] : summary.split(/\s+/).filter((word) => !/\d/.test(word));
  return JSON.stringify([severity, urn, range, words]);
}

function attribute(
  plan: Previewed,
  baseline: Previewed,
): Omit<Effect, keyof DownstreamStack | 'verdict' | 'diagnostics'> {
  const [steps, anyway] = [sortPlan(plan.steps), new Set(baseline.steps.map(contentOf))];
  const [changing, changingAnyway] = [plan, baseline].map((each) => new Set(each.steps.map(resourceOf)));
  const caused = steps.filter((step) => !anyway.has(contentOf(step)));
  const outputs = Object.entries(plan.summary?.outputs ?? {}).filter(
    ([name, change]) =>
      change.action !== 'same' && JSON.stringify(change) !== JSON.stringify(own(baseline.summary?.outputs, name)),
  );
  return {
    caused,
    altered: new Set(caused.filter((step) => changingAnyway?.has(resourceOf(step)))),
    own: steps.filter((step) => anyway.has(contentOf(step))),
    averted: plan.summary ? sortPlan(baseline.steps.filter((step) => !changing?.has(resourceOf(step)))) : [],
    outputs: Object.fromEntries(outputs),
  };
}

function verdictOf(entry: DownstreamStack, hasChanges: boolean, newErrors: Diagnostic[]): Verdict {
  const { skipped, isRunning, run, baseline, reads } = entry;
  if (skipped) return 'skipped';
  const hasEnded = ({ result, cancel }: NonNullable<typeof run>): boolean =>
    result?.status === 'succeeded' || (result?.status === 'failed' && !cancel);
  if (isRunning || !run || !hasEnded(run)) return 'unfinished';
  const needsBaseline = run.result?.status === 'failed' || run.result?.changed;
  if (needsBaseline && !(baseline && hasEnded(baseline))) return 'unfinished';
  if (run.result?.status === 'succeeded') return hasChanges ? 'changes' : 'unchanged';
  if (newErrors.length === 0 && baseline?.result?.status === 'failed') return 'broken';
  const readsUnknown = reads.some(({ outputs, more }) => more || outputs.some(({ change }) => change === 'unknown'));
  const lacksOnlyValues = newErrors.length > 0 && newErrors.every(({ summary }) => summary.includes(NOT_KNOWN_YET));
  return readsUnknown && lacksOnlyValues ? 'undecided' : 'breaks';
}

/** Takes the events of the stack's `run` and of its `baseline`. */
export function effectOf(entry: DownstreamStack, events: RunEvent[], baselineEvents: RunEvent[]): Effect {
  const [plan, baseline] = [previewIn(events), previewIn(baselineEvents)];
  const saidAnyway = new Set(baseline.diagnostics.map(gistOf));
  const isNew = (diagnostic: Diagnostic): boolean => !saidAnyway.has(gistOf(diagnostic));
  const changes = attribute(plan, baseline);
  const hasChanges = changes.caused.length + changes.averted.length + Object.keys(changes.outputs).length > 0;
  const errors = plan.diagnostics.filter(isError);
  const verdict = verdictOf(entry, hasChanges, errors.filter(isNew));
  const result = entry.run?.result;
  const ending = result && result.status !== 'cancelled' && resultDiagnostic(result, errors.length);
  // A warning that the stack gives anyway is no news, unless it is a policy's verdict on this plan.
  const said = plan.diagnostics.filter((each) => isError(each) || each.policy || (entry.baseline && isNew(each)));
  const diagnostics = [...(ending ? [ending] : []), ...sortDiagnostics(said)];
  // With no baseline, nothing can be put down to the change.
  return {
    ...entry,
    ...(verdict === 'unfinished' ? attribute(previewIn([]), baseline) : changes),
    verdict,
    diagnostics,
  };
}

function countsOf(steps: PlannedEvent[]): Counts {
  const counts: Counts = {};
  for (const { action, unmanaged } of steps)
    if (!unmanaged && action !== 'read') counts[action] = (counts[action] ?? 0) + 1;
  return counts;
}

function describeCounts(steps: PlannedEvent[]): string {
  const counts = countsOf(steps);
  return ActionSchema.options.flatMap((action) => (counts[action] ? `${counts[action]} to ${action}` : [])).join(', ');
}

const SKIPPED: Record<NonNullable<DownstreamStack['skipped']>, string> = {
  forbidden: 'not previewed, because the token that asked may not preview it',
  'no-program': 'not previewed, because the service has no program of it that can be run again',
  blocked: 'not previewed, because the outputs that it reads could not be planned',
};

/** The words follow the stack's name and a colon. */
export function describeEffect({ verdict, skipped, isRunning, caused, averted, outputs }: Effect): string {
  switch (verdict) {
    case 'breaks':
      return 'fails because of this change';
    case 'undecided':
      return 'cannot be planned until this change is deployed';
    case 'broken':
      return 'fails with or without this change';
    case 'unchanged':
      return 'no changes because of this one';
    case 'unfinished':
      return isRunning ? 'being previewed' : 'its preview did not finish';
    case 'skipped':
      return SKIPPED[skipped ?? 'blocked'];
    case 'changes':
      if (describeCounts(caused)) return describeCounts(caused);
      if (Object.keys(outputs).length > 0) return 'only outputs change';
      return caused.length > 0 ? 'only the state changes' : `${plural(averted.length, 'change')} no longer needed`;
  }
}

const CHANGES: Record<ChangedOutput['change'], string> = {
  added: 'new',
  changed: 'changed',
  unknown: 'known after apply',
  removed: 'removed',
  withheld: 'now a secret that it is not granted',
};

export function describeRead({ stack, outputs, more, mayReadAny }: ChangedRead): string {
  const named = outputs.map(({ name, change }) => `${name} (${CHANGES[change]})`);
  return `${mayReadAny ? 'May read' : 'Reads'} from ${stack}: ${[...named, ...(more ? [`${more} more`] : [])].join(', ')}`;
}

/** What a reader must know to judge the stack's plan. */
export function remarksOn({ skipped, unplanned, unsettled, verdict, baseline }: Effect): string[] {
  const lacking = unplanned.join(', ');
  const isUncompared = verdict === 'changes' && baseline?.result?.status === 'failed';
  return [
    skipped === 'no-program' && 'It has one again after an `updraft up` of its own.',
    lacking &&
      (skipped
        ? `It reads ${lacking}.`
        : `It was given the deployed outputs of ${lacking}, which could not be planned.`),
    unsettled && `It is in a cycle, and what it reads was still changing after ${MAX_ROUNDS} previews.`,
    isUncompared && 'Its preview fails without this change, so some of these changes may be its own.',
  ].filter((remark) => typeof remark === 'string' && remark !== '') as string[];
}

export const OWN_CHANGES = 'Would change anyway, from drift or staleness';
export const AVERTED_CHANGES = 'No longer needed after this change';

const TALLIES: Record<Verdict, string> = {
  breaks: 'would fail',
  changes: 'would change',
  undecided: 'cannot be planned yet',
  broken: 'failing already',
  unchanged: 'unchanged',
  unfinished: 'unfinished',
  skipped: 'not previewed',
};

/** The whole report in one line. The words follow "Downstream:". */
export function summarize({ status, effects, hidden }: DownstreamReport): string {
  if (effects.length === 0 && hidden === 0)
    return status === 'done' ? 'no other stack reads an output that changes' : 'no stack was previewed';
  const tallies = VERDICTS.map((verdict): [number, string] => [
    effects.filter((each) => each.verdict === verdict).length,
    TALLIES[verdict],
  ]);
  const parts = [...tallies, [hidden, 'hidden from this token'] as const].filter(([count]) => count > 0);
  const total = describeCounts(effects.flatMap(({ caused }) => caused));
  const words = parts.map(([count, text], at) => `${at === 0 ? plural(count, 'stack') : count} ${text}`);
  return words.join(', ') + (total && ` (in all, ${total})`);
}

/** Says what the report leaves out. */
export function gapsIn({ status, hidden, truncated }: Omit<Downstream, 'stacks'>): string[] {
  const them = hidden === 1 ? 'it' : 'them';
  return [
    hidden > 0 &&
      `The change reaches ${plural(hidden, 'stack')} that this token cannot see. Nothing is shown of ${them}, and stacks that read ${them} may be missing.`,
    truncated && `Only the nearest ${MAX_DOWNSTREAM_STACKS} stacks were looked at, and more lie below.`,
    status === 'cancelled' && 'This was cancelled, so stacks may be missing.',
    status === 'abandoned' && 'The command that asked for this ended early, so stacks may be missing.',
  ].filter((gap) => typeof gap === 'string');
}

/** Whether a pipeline should stop: the change breaks a stack, or the previews were cut short. */
export const hasFailed = ({ status, effects }: DownstreamReport): boolean =>
  status !== 'done' || effects.some(({ verdict }) => verdict === 'breaks' || verdict === 'unfinished');
