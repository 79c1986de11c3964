// The status of a run, as the console and the CLI show it.
import type { RunInfo } from '../contract/runs.ts';

export interface StatusWords {
  text: string;
  tone: 'green' | 'red' | 'yellow' | 'magenta' | 'cyan' | 'blue' | 'dim';
  icon: 'check' | 'cross' | 'stop' | 'clock' | 'warning' | 'spinner';
}

const STATUSES = {
  running: { text: 'Running', tone: 'blue', icon: 'spinner' },
  queued: { text: 'Queued', tone: 'dim', icon: 'clock' },
  cancelling: { text: 'Cancelling', tone: 'yellow', icon: 'spinner' },
  waiting: { text: 'Needs approval', tone: 'magenta', icon: 'clock' },
  approved: { text: 'Approved', tone: 'green', icon: 'check' },
  rejected: { text: 'Rejected', tone: 'dim', icon: 'stop' },
  succeeded: { text: 'Succeeded', tone: 'green', icon: 'check' },
  drifted: { text: 'Found drift', tone: 'yellow', icon: 'warning' },
  failed: { text: 'Failed', tone: 'red', icon: 'cross' },
  cancelled: { text: 'Cancelled', tone: 'yellow', icon: 'stop' },
  stale: { text: 'Stale', tone: 'yellow', icon: 'stop' },
  refused: { text: 'Refused', tone: 'red', icon: 'stop' },
} satisfies Record<string, StatusWords>;

export function statusOfRun({ kind, readOnly, result, decision, cancel }: RunInfo, isQueued = false): StatusWords {
  if (kind === 'refresh' && readOnly && result?.status === 'succeeded' && result.changed) return STATUSES.drifted;
  if (result) return STATUSES[decision?.verdict ?? result.approval ?? result.status];
  if (cancel) return STATUSES.cancelling;
  return isQueued ? STATUSES.queued : STATUSES.running;
}
