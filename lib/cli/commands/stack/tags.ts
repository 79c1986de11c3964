// `updraft stack tag set`, `get`, `ls` and `rm`.

import { table } from '../../../display/terminal/text.ts';
import { sortedEntries } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { own } from '../../../model/values.ts';
import { holdsCredential } from '../../../secrets/credentials.ts';
import type { CliContext } from '../../context.ts';
import { type PageFlags, takePage } from '../../paging.ts';

async function readTags(context: CliContext): Promise<{ name: StackName; tags: Record<string, string> }> {
  const { name, tags = {} } = await (await context.client()).stack(await context.stack());
  return { name, tags };
}

/** A value of null removes the tag. */
export async function setTag(context: CliContext, tag: string, value: string | null): Promise<void> {
  if (holdsCredential(value ?? '')) {
    throw new UserError(
      `The value of the tag ${tag} holds a credential, and whoever can list stacks reads their tags`,
      'Leave it out of the value, or keep it with `updraft config set --secret`.',
    );
  }
  const { name, tags } = await readTags(context);
  if (value === null && own(tags, tag) === undefined) {
    return context.output.note(`${formatStackName(name)} has no tag named ${JSON.stringify(tag)}.`);
  }
  await (await context.client()).call('changeTags', { stack: name, body: { [tag]: value } });
}

export async function getTag(context: CliContext, tag: string): Promise<void> {
  const { name, tags } = await readTags(context);
  const value = own(tags, tag);
  if (value !== undefined) return context.output.print(value);
  throw new UserError(
    `${formatStackName(name)} has no tag named ${JSON.stringify(tag)}`,
    '`updraft stack tag ls` lists those it has.',
  );
}

export async function listTags(context: CliContext, flags: PageFlags & { json?: boolean }): Promise<void> {
  const { name, tags } = await readTags(context);
  const rows = await takePage(context, sortedEntries(tags), flags);
  if (flags.json) context.output.printJson(Object.fromEntries(rows));
  else if (Object.keys(tags).length === 0) context.output.note(`${formatStackName(name)} has no tags.`);
  else context.output.printRendered(table([['NAME', 'VALUE'], ...rows]));
}
