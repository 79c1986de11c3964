// `updraft trigger rm` and `updraft trigger config rm`.

import { stackPath } from '../../client/api.ts';
import { parseAddress } from '../../languages/project/keys.ts';
import { UserError } from '../../model/diagnostics.ts';
import { fetchTriggers } from '../commands/trigger/manage.ts';
import type { CliContext } from '../context.ts';

export async function removeTrigger(context: CliContext, name: string): Promise<void> {
  const { triggers, config } = await fetchTriggers(context);
  if (!triggers.some((each) => each.name === name))
    throw new UserError(`The stack has no trigger named ${name}`, '`updraft trigger ls` lists them.');
  await (await context.client()).call('DELETE', `${stackPath(await context.stack())}/triggers/${name}`);
  context.output.print(`Removed the trigger ${name}.`);
  const held = config.filter(({ trigger, inForce }) => trigger === name && inForce).map(({ key }) => key);
  if (held.length > 0)
    context.output.note(`What it set still holds, until \`updraft trigger config rm ${held.join(' ')}\`.`);
}

export async function removeHeldValues(context: CliContext, names: string[], flags: { all?: boolean }): Promise<void> {
  if (names.length > 0 === Boolean(flags.all)) throw new UserError('Either name the keys to remove, or pass --all');
  const stack = await context.stack();
  const held = [...new Set((await fetchTriggers(context)).config.map(({ key }) => key))];
  const keys = flags.all ? undefined : [...new Set(names.map((name) => parseAddress(name, stack.project, false).key))];
  const unknown = keys?.find((key) => !held.includes(key));
  if (unknown)
    throw new UserError(`No event has set ${unknown}`, '`updraft trigger config ls` lists what they have set.');
  await (await context.client()).call('POST', `${stackPath(stack)}/trigger-config/clear`, {
    body: { keys },
    idempotent: true,
  });
  const removed = (keys ?? held).join(', ');
  context.output.print(
    removed ? `Removed ${removed}. The next run takes the stack's own config.` : 'No event has set any config.',
  );
}
