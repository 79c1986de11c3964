// A stack in a few words.
import type { JSX } from 'preact';
import type { StackStatus } from '../../contract/statuses.ts';
import { sortedEntries, visible } from '../../display/text.ts';
import type { Tone } from '../parts/states.tsx';
import { Status, standingOf } from '../runs/labels.tsx';

export interface Condition {
  value: string;
  text: string;
  tone: Tone;
  holds: (stack: StackStatus) => boolean;
}

/** What a stack's status does not already say. */
export const CONDITIONS: Condition[] = [
  { value: 'approval', text: 'Needs approval', tone: 'magenta', holds: ({ proposals }) => proposals > 0 },
  { value: 'doubt', text: 'In doubt', tone: 'red', holds: ({ state }) => !!state?.inDoubtCount },
  { value: 'drifted', text: 'Drifted', tone: 'yellow', holds: ({ drift }) => !!drift?.drifted },
  { value: 'stale', text: 'Stale', tone: 'yellow', holds: ({ stale }) => stale !== undefined },
  { value: 'frozen', text: 'Frozen', tone: 'cyan', holds: ({ freeze }) => freeze !== undefined },
];

export function StackStanding({ stack: { running, last } }: { stack: StackStatus }): JSX.Element {
  const run = running ?? last;
  return run ? <Status {...standingOf(run)} /> : <Status text="Not deployed" tone="dim" icon="stop" />;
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

/** The pulumi CLI adds tags of its own, such as `vcs:repo`. Those come last. */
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
