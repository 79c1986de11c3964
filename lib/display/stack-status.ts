// The status of a stack, and what about it needs attention, as the console and the CLI show them.
import type { StackStatus } from '../contract/statuses.ts';
import type { Outcome } from '../model/stacks.ts';
import { type StatusWords, statusNamed, statusOfRun } from './run-status.ts';
import { plural } from './text.ts';

const KINDS: Record<string, string> = { up: 'Update', destroy: 'Destroy', refresh: 'Refresh', import: 'Import' };

const worded = (text: string, like: Pick<StatusWords, 'tone' | 'icon'>): StatusWords => ({
  ...like,
  name: text.toLowerCase(),
  text,
});
const ended = (kind: string, status: string): StatusWords =>
  worded(`${KINDS[kind] ?? 'Run'} ${status}`, statusNamed(status));

const unsettled = ({ outcome }: StackStatus): Outcome | undefined =>
  outcome?.status === 'succeeded' ? undefined : outcome;

export const isDestroyed = ({ outcome, state }: Pick<StackStatus, 'outcome' | 'state'>): boolean =>
  outcome?.kind === 'destroy' && outcome.status === 'succeeded' && !state?.resourceCount;

/** The status that the stack has while no run holds its lock. */
function statusAtRest(stack: StackStatus): StatusWords {
  const { last, state, outcome } = stack;
  const broken = unsettled(stack);
  if (broken) return ended(broken.kind, broken.status);
  if (last?.result && last.result.status !== 'succeeded') return ended(last.kind, last.result.status);
  if (state && isDestroyed(stack)) return worded('Destroyed', { tone: 'dim', icon: 'stop' });
  if (outcome?.kind === 'up' || state?.resourceCount) return statusNamed('succeeded');
  return worded('Not deployed', { tone: 'dim', icon: 'stop' });
}

export const statusOfStack = (stack: StackStatus): StatusWords =>
  stack.running ? statusOfRun(stack.running) : statusAtRest(stack);

/** When the stack came to have its status. */
export function statusTime(stack: StackStatus): number | undefined {
  const { running, last, outcome } = stack;
  return running?.createdAtMs ?? (isDestroyed(stack) ? outcome : (unsettled(stack) ?? last?.result))?.atMs;
}

/** A condition that the stack's status does not show. The console gives each a badge and a filter. */
export interface Condition {
  value: string;
  text: string;
  tone: StatusWords['tone'];
  holds: (stack: StackStatus) => boolean;
}

/** The failed triggers, without those whose failure is told as that of a drift check or of the stack. */
const otherFailedTriggers = ({ failedTriggers = [], failedCheck, outcome }: StackStatus): typeof failedTriggers =>
  failedTriggers.filter(({ trigger, run }) => trigger !== failedCheck?.trigger && !(run && run === outcome?.run));

export const CONDITIONS: Condition[] = [
  { value: 'approval', text: 'Needs approval', tone: 'magenta', holds: ({ proposals }) => proposals > 0 },
  { value: 'doubt', text: 'In doubt', tone: 'red', holds: ({ state }) => !!state?.inDoubtCount },
  {
    value: 'drifted',
    text: 'Drifted',
    tone: 'yellow',
    holds: ({ drift, failedCheck }) => !!(drift?.drifted || failedCheck?.drifted),
  },
  { value: 'check', text: 'Drift check failed', tone: 'red', holds: ({ failedCheck }) => failedCheck !== undefined },
  { value: 'trigger', text: 'Trigger failed', tone: 'red', holds: (stack) => otherFailedTriggers(stack).length > 0 },
  { value: 'stale', text: 'Stale', tone: 'yellow', holds: ({ stale }) => stale !== undefined },
  { value: 'frozen', text: 'Frozen', tone: 'cyan', holds: ({ freeze }) => freeze !== undefined },
];

export const hasFailed = (stack: StackStatus): boolean => statusOfStack(stack).tone === 'red';

/** A freeze is meant, and so needs nobody. */
export const needsAttention = (stack: StackStatus): boolean =>
  (!stack.running && (hasFailed(stack) || unsettled(stack) !== undefined)) ||
  CONDITIONS.some(({ value, holds }) => value !== 'frozen' && holds(stack));

/** What is known of the stack's drift, and the run that says so. */
export function describeDrift({ drift, failedCheck }: StackStatus): { text: string; run?: string; atMs?: number } {
  if (failedCheck) {
    const { run, atMs, drifted } = failedCheck;
    const known = Math.max(drifted ?? 0, drift?.drifted ?? 0) > 0 ? 'Some was found, and' : 'Unknown:';
    return { text: `${known} the last check ${run ? 'failed' : 'could not start'}`, run, atMs };
  }
  if (!drift) return { text: 'Never checked' };
  return { text: drift.drifted > 0 ? plural(drift.drifted, 'resource') : 'None', run: drift.run, atMs: drift.atMs };
}

/** Something that went wrong and has not been put right. `detail` has its commands in backticks. */
export interface Concern {
  tone: 'red' | 'yellow';
  title: string;
  detail: string;
  atMs: number;
  run?: string;
}

const sentence = (text: string): string => text.replace(/[.\s]*$/, '.');

function outcomeConcern({ run, kind, status, atMs, halfWay }: Outcome): Concern {
  const [noun, verb] = [kind === 'up' ? 'An update' : 'A destroy', status === 'failed' ? 'failed' : 'was cancelled'];
  const detail =
    kind === 'up'
      ? 'The stack may not match its program. Run `updraft up` on the whole stack, or go back with `updraft rollback VERSION`.'
      : 'Run `updraft destroy` to finish it, or `updraft up` on the whole stack to keep the resources.';
  const title = `${noun} ${verb}${halfWay ? ' half way' : ''}`;
  return { tone: status === 'failed' ? 'red' : 'yellow', title, detail, atMs, run };
}

function checkConcern({ run, atMs, problem, drifted }: NonNullable<StackStatus['failedCheck']>): Concern {
  const found = drifted ? `It found drift in ${plural(drifted, 'resource')}, and may have missed more.` : undefined;
  const why = problem ? sentence(problem) : (found ?? 'The stack may have drift that the check did not see.');
  const title = `The last drift check ${run ? 'failed' : 'could not start'}`;
  return { tone: 'red', title, detail: `${why} \`updraft drift\` checks again.`, atMs, run };
}

export function concernsOf(stack: StackStatus): Concern[] {
  const { last, drift, failedCheck } = stack;
  const broken = unsettled(stack);
  const concerns = broken ? [outcomeConcern(broken)] : [];
  if (last?.result?.status === 'failed' && last.id !== broken?.run) {
    const title = `The last ${(KINDS[last.kind] ?? 'run').toLowerCase()} failed`;
    concerns.push({ tone: 'red', title, detail: 'Its log says why.', atMs: last.result.atMs, run: last.id });
  }
  if (failedCheck) concerns.push(checkConcern(failedCheck));
  for (const { trigger, run, atMs, problem } of otherFailedTriggers(stack)) {
    const title = `The trigger ${trigger} ${run ? 'failed' : 'could not start a run'}`;
    const detail = problem ? sentence(problem) : 'The log of its run says why.';
    concerns.push({ tone: 'red', title, detail, atMs, run });
  }
  if (drift?.drifted) {
    const detail = '`updraft up --refresh` repairs the drift, and `updraft refresh` accepts it.';
    const title = `${plural(drift.drifted, 'resource')} drifted`;
    concerns.push({ tone: 'yellow', title, detail, atMs: drift.atMs, run: drift.run });
  }
  return concerns;
}
