// The short labels of a stack: the badges of its conditions, and its tags.
import type { JSX } from 'preact';
import type { StackStatus } from '../../contract/statuses.ts';
import { CONDITIONS } from '../../display/stack-status.ts';
import { sortedEntries, visible } from '../../display/text.ts';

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
