// A run in a few words: what it is, how it stands, and what it changed.
import type { JSX } from 'preact';
import { runPage } from '../../contract/links.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { DONE } from '../../display/results.ts';
import { ACTION_MARKS } from '../../display/steps.ts';
import { visible } from '../../display/text.ts';
import { type Action, ActionSchema, type Counts } from '../../model/events.ts';
import { own } from '../../model/values.ts';
import { Icon, type IconName } from '../parts/icons.tsx';
import type { Tone } from '../parts/states.tsx';
import { capitalized, elapsed, number, When } from '../parts/words.tsx';

const KINDS: Record<string, [preview: string, change: string]> = {
  up: ['Preview', 'Update'],
  destroy: ['Preview of a destroy', 'Destroy'],
  refresh: ['Drift check', 'Refresh'],
};

export const kindOf = ({ kind, readOnly }: RunInfo): string =>
  own(KINDS, kind)?.[readOnly ? 0 : 1] ?? capitalized(kind.replaceAll('-', ' '));

export interface Standing {
  text: string;
  tone: Tone;
  icon: IconName;
}

const STANDINGS = {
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
} satisfies Record<string, Standing>;

export function standingOf({ kind, readOnly, result, decision, cancel }: RunInfo, isQueued = false): Standing {
  if (kind === 'refresh' && readOnly && result?.status === 'succeeded' && result.changed) return STANDINGS.drifted;
  if (result) return STANDINGS[decision?.verdict ?? result.approval ?? result.status];
  return STANDINGS[cancel ? 'cancelling' : isQueued ? 'queued' : 'running'];
}

export const Status = ({ text, tone, icon }: Standing): JSX.Element => (
  <span class={`status ${tone}`}>
    <Icon name={icon} /> {text}
  </span>
);

interface CountsProps {
  counts: Counts;
  /** `brief` gives signs in place of words. */
  tense: 'plan' | 'done' | 'brief';
}

export function ChangeCounts({ counts, tense }: CountsProps): JSX.Element {
  const words = (action: Action): string =>
    `${number(counts[action] ?? 0)} ${tense === 'plan' ? `to ${action}` : DONE[action]}`;
  const actions = ActionSchema.options.filter((action) => counts[action]);
  return (
    <span class="counts">
      {actions.map((action) => (
        <span key={action} class={ACTION_MARKS[action].style} title={words(action)}>
          {tense === 'brief'
            ? (action === 'replace' ? '±' : ACTION_MARKS[action].sign) + number(counts[action] ?? 0)
            : words(action)}
        </span>
      ))}
      {tense !== 'brief' && !!counts.same && <span class="dim">{number(counts.same)} unchanged</span>}
    </span>
  );
}

export function RunLine({
  run,
  version,
  isQueued,
}: {
  run: RunInfo;
  version?: number;
  isQueued?: boolean;
}): JSX.Element {
  const { id, message, cause, author, createdAtMs, result } = run;
  return (
    <li>
      <a class="run-row" href={runPage(id)}>
        <Status {...standingOf(run, isQueued)} />
        <span class="what">
          <span class="name">{message ? visible(message) : kindOf(run)}</span>
          <span class="muted">
            {version !== undefined && `Version ${version} · `}
            {message && `${kindOf(run)} · `}
            {visible(cause ?? author)}
          </span>
        </span>
        <ChangeCounts counts={result?.counts ?? {}} tense="brief" />
        <span class="when muted">
          <When atMs={createdAtMs} />
          {result && <span>{elapsed(result.atMs - createdAtMs)}</span>}
        </span>
      </a>
    </li>
  );
}
