// The status of a run, as the console and the CLI show it.
import type { RunInfo } from '../contract/runs.ts';
import { own } from '../model/values.ts';
import type { Paint } from './text.ts';

export interface StatusWords {
  /** As the CLI prints it. Scripts read these names in JSON. */
  name: string;
  /** As the console shows it. */
  text: string;
  tone: 'green' | 'red' | 'yellow' | 'magenta' | 'cyan' | 'blue' | 'dim';
  icon: 'check' | 'cross' | 'stop' | 'clock' | 'warning' | 'spinner';
}

const STATUSES = {
  running: { text: 'Running', tone: 'blue', icon: 'spinner' },
  queued: { text: 'Queued', tone: 'dim', icon: 'clock' },
  cancelling: { text: 'Cancelling', tone: 'yellow', icon: 'spinner' },
  'awaiting approval': { text: 'Needs approval', tone: 'magenta', icon: 'clock' },
  approved: { text: 'Approved', tone: 'green', icon: 'check' },
  rejected: { text: 'Rejected', tone: 'dim', icon: 'stop' },
  succeeded: { text: 'Succeeded', tone: 'green', icon: 'check' },
  drifted: { text: 'Found drift', tone: 'yellow', icon: 'warning' },
  failed: { text: 'Failed', tone: 'red', icon: 'cross' },
  cancelled: { text: 'Cancelled', tone: 'yellow', icon: 'stop' },
  stale: { text: 'Stale', tone: 'yellow', icon: 'stop' },
  refused: { text: 'Refused', tone: 'red', icon: 'stop' },
  applying: { text: 'Applying', tone: 'blue', icon: 'spinner' },
  'apply failed': { text: 'Apply failed', tone: 'red', icon: 'cross' },
  'apply cancelled': { text: 'Apply cancelled', tone: 'yellow', icon: 'stop' },
  'not applied': { text: 'Not applied', tone: 'yellow', icon: 'stop' },
} satisfies Record<string, Omit<StatusWords, 'name'>>;
type StatusName = keyof typeof STATUSES;

/** A plan takes its status from the run that has carried it out, unless that run succeeded. */
const AFTER_APPLY = {
  running: 'applying',
  succeeded: undefined,
  failed: 'apply failed',
  cancelled: 'apply cancelled',
  stale: 'not applied',
  refused: 'not applied',
} as const;

function nameOf(run: RunInfo, isQueued: boolean): StatusName {
  const { kind, readOnly, result, decision, cancel, appliedBy, stale } = run;
  if (!result) return cancel ? 'cancelling' : isQueued ? 'queued' : 'running';
  const afterApply = appliedBy && AFTER_APPLY[appliedBy.status ?? 'running'];
  if (afterApply) return afterApply;
  if (result.approval) return decision?.verdict ?? (stale ? 'stale' : 'awaiting approval');
  return kind === 'refresh' && readOnly && result.status === 'succeeded' && result.changed ? 'drifted' : result.status;
}

/** The service may be newer than its client, and so name a status that is not known here. */
export const statusNamed = (name: string): StatusWords => ({
  name,
  ...(own<Omit<StatusWords, 'name'>>(STATUSES, name) ?? { text: name, tone: 'dim', icon: 'stop' }),
});

export const statusOfRun = (run: RunInfo, isQueued = false): StatusWords => statusNamed(nameOf(run, isQueued));

export const paintStatus = ({ name, tone }: StatusWords, paint: Paint): string =>
  paint(tone === 'blue' ? 'cyan' : tone, name);
