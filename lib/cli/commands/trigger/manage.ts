// `updraft trigger ls` and `rm`, and `trigger config ls` and `rm`, which manage the config values that events have set.
import type { TriggerInfo, TriggerList } from '../../../contract/triggers.ts';
import { oneLine, table } from '../../../display/terminal/text.ts';
import { indent, timestamp } from '../../../display/text.ts';
import { describeTrigger, settingsOf } from '../../../display/triggers.ts';
import { parseAddress } from '../../../languages/project/trees.ts';
import { UserError } from '../../../model/diagnostics.ts';
import type { CliContext } from '../../context.ts';
import { type PageFlags, takePage } from '../../paging.ts';

type ListFlags = PageFlags & { json?: boolean };

async function fetchTriggers(context: CliContext): Promise<TriggerList> {
  return (await context.client()).call('listTriggers', { stack: await context.stack() });
}

function describeLast({ last }: TriggerInfo): string {
  if (!last) return 'never fired';
  return `${timestamp(last.atMs)}: ${last.run ? `run ${last.run}, ${last.status}` : `no run. ${last.problem}`}`;
}

function renderTrigger(trigger: TriggerInfo, list: TriggerList): string[] {
  const { name, spec, nextAtMs, waiting } = trigger;
  const facts: [string, string | false | undefined][] = [
    ...Object.entries(settingsOf(trigger, list)).flatMap(([label, texts]) =>
      texts.map((text): [string, string] => [label, text]),
    ),
    ['next', spec.on === 'schedule' && nextAtMs !== undefined && timestamp(nextAtMs)],
    ['last', describeLast(trigger)],
    ['waiting', waiting],
  ];
  const rows = facts.flatMap(([label, text]) => (text ? [[label, text]] : []));
  return [oneLine(`${name}: ${describeTrigger(spec)}`), ...indent(table(rows), 2)];
}

export async function listTriggers(context: CliContext, flags: ListFlags): Promise<void> {
  const [{ output }, list] = [context, await fetchTriggers(context)];
  const triggers = await takePage(context, list.triggers, flags);
  if (flags.json) return output.printJson({ ...list, triggers });
  if (list.triggers.length === 0) output.note('The stack has no triggers. Add one with `updraft trigger add`.');
  output.printRendered(triggers.flatMap((trigger) => renderTrigger(trigger, list)));
  if (list.config.length > 0)
    output.note(
      `Events have set ${[...new Set(list.config.map(({ key }) => key))].join(', ')}: see \`updraft trigger config ls\`.`,
    );
  if (list.blocked && list.triggers.length > 0) output.warn('No trigger can start a run', `${list.blocked}.`);
}

export async function listHeldValues(context: CliContext, flags: ListFlags): Promise<void> {
  const values = await takePage(context, (await fetchTriggers(context)).config, flags);
  if (flags.json) return context.output.printJson(values);
  const rows = values.map(({ key, value, trigger, atMs, inForce }) => [
    key,
    value,
    trigger,
    `${timestamp(atMs)}${inForce ? '' : ' (holds once its run succeeds)'}`,
  ]);
  context.output.printRendered(table([['KEY', 'VALUE', 'TRIGGER', 'EVENT'], ...rows]));
}

export async function removeTrigger(context: CliContext, name: string): Promise<void> {
  const { triggers, config } = await fetchTriggers(context);
  if (!triggers.some((each) => each.name === name))
    throw new UserError(`The stack has no trigger named ${name}`, '`updraft trigger ls` lists them.');
  await (await context.client()).call('removeTrigger', { stack: await context.stack(), name });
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
  await (await context.client()).call('clearHeldConfig', { stack, body: { keys } });
  const removed = (keys ?? held).join(', ');
  context.output.print(
    removed ? `Removed ${removed}. The next run takes the stack's own config.` : 'No event has set any config.',
  );
}
