// The short labels of a run: its kind, its status and its counts of changes, and its row in a list.
import type { JSX } from 'preact';
import { runPage } from '../../contract/links.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { type CountWords, describeCounts } from '../../display/counts.ts';
import { statusOfRun } from '../../display/run-status.ts';
import { ACTION_MARKS } from '../../display/steps.ts';
import { visible } from '../../display/text.ts';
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

/** `isBrief` gives signs in place of words. What changes only the state keeps its words, since a sign would mislead. */
export function ChangeCounts({ run, isBrief }: { run: RunInfo; isBrief?: boolean }): JSX.Element {
  const same = run.result?.counts.same;
  const inWords = ({ count, words }: CountWords): string => `${number(count)} ${words}`;
  const inSigns = ({ count, action }: CountWords): string =>
    (action === 'replace' ? '±' : ACTION_MARKS[action].sign) + number(count);
  return (
    <span class="counts">
      {describeCounts(run).map((each) => (
        <span key={each.action} class={each.style} title={inWords(each)}>
          {isBrief && run.kind !== 'refresh' && each.action !== 'forget' ? inSigns(each) : inWords(each)}
        </span>
      ))}
      {!isBrief && !!same && <span class="dim">{number(same)} unchanged</span>}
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
        <ChangeCounts run={run} isBrief />
        <span class="when muted">
          <When atMs={createdAtMs} />
          {result && <span>{elapsed(result.atMs - createdAtMs)}</span>}
        </span>
      </a>
    </li>
  );
}
