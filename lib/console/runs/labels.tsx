// The short labels of a run: its kind, its status and its counts of changes, and its row in a list.
import type { JSX } from 'preact';
import { runPage } from '../../contract/links.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { DONE } from '../../display/results.ts';
import { statusOfRun } from '../../display/run-status.ts';
import { ACTION_MARKS } from '../../display/steps.ts';
import { visible } from '../../display/text.ts';
import { type Action, ActionSchema, type Counts } from '../../model/events.ts';
import { own } from '../../model/values.ts';
import { Icon, type IconName } from '../parts/icons.tsx';
import type { Tone } from '../parts/notices.tsx';
import { capitalized, elapsed, number, When } from '../parts/words.tsx';

const KINDS: Record<string, [preview: string, change: string]> = {
  up: ['Preview', 'Update'],
  destroy: ['Preview of a destroy', 'Destroy'],
  refresh: ['Drift check', 'Refresh'],
};

export const kindOf = ({ kind, readOnly }: RunInfo): string =>
  own(KINDS, kind)?.[readOnly ? 0 : 1] ?? capitalized(kind.replaceAll('-', ' '));

export interface StatusLabel {
  text: string;
  tone: Tone;
  icon: IconName;
}

export const Status = ({ text, tone, icon }: StatusLabel): JSX.Element => (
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
  const signAndCount = (action: Action): string =>
    (action === 'replace' ? '±' : ACTION_MARKS[action].sign) + number(counts[action] ?? 0);
  const actions = ActionSchema.options.filter((action) => counts[action]);
  return (
    <span class="counts">
      {actions.map((action) => (
        <span key={action} class={ACTION_MARKS[action].style} title={words(action)}>
          {tense === 'brief' ? signAndCount(action) : words(action)}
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
        <Status {...statusOfRun(run, isQueued)} />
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
