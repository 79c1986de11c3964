// The short labels of a stack: its status, the badges of its conditions, and its tags.
import type { JSX } from 'preact';
import type { StackStatus } from '../../contract/statuses.ts';
import { statusOfRun } from '../../display/run-status.ts';
import { sortedEntries, visible } from '../../display/text.ts';
import type { Tone } from '../parts/notices.tsx';
import { Status } from '../runs/labels.tsx';

export interface Condition {
  value: string;
  text: string;
  tone: Tone;
  holds: (stack: StackStatus) => boolean;
}

/** The conditions that get a badge, because the status of a stack's last run does not show them. */
export const CONDITIONS: Condition[] = [
  { value: 'approval', text: 'Needs approval', tone: 'magenta', holds: ({ proposals }) => proposals > 0 },
  { value: 'doubt', text: 'In doubt', tone: 'red', holds: ({ state }) => !!state?.inDoubtCount },
  { value: 'drifted', text: 'Drifted', tone: 'yellow', holds: ({ drift }) => !!drift?.drifted },
  { value: 'stale', text: 'Stale', tone: 'yellow', holds: ({ stale }) => stale !== undefined },
  { value: 'frozen', text: 'Frozen', tone: 'cyan', holds: ({ freeze }) => freeze !== undefined },
];

export function LastRunStatus({ stack: { running, last } }: { stack: StackStatus }): JSX.Element {
  const run = running ?? last;
  return run ? <Status {...statusOfRun(run)} /> : <Status text="Not deployed" tone="dim" icon="stop" />;
}

export const Conditions = ({ stack }: { stack: StackStatus }): JSX.Element => (
  <>
    {CONDITIONS.filter(({ holds }) => holds(stack)).map(({ text, tone }) => (
      <span key={text} class={`badge ${tone}`}>
        {text}
      </span>
    ))}
  </>
);

/** The tags that the pulumi CLI adds by itself, such as `vcs:repo`, come after the user's tags. */
export function tagsOf({ tags = {} }: StackStatus): string[] {
  const entries = sortedEntries(tags).sort(
    ([left], [right]) => Number(left.includes(':')) - Number(right.includes(':')),
  );
  return entries.map(([name, value]) => visible(value === '' ? name : `${name}=${value}`));
}

export const Tags = ({ tags }: { tags: string[] }): JSX.Element => (
  <>
    {tags.map((tag) => (
      <span key={tag} class="tag">
        {tag}
      </span>
    ))}
  </>
);
