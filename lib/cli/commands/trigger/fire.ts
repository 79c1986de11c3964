// `updraft trigger fire`: delivers the events in a file to a stack's triggers, or fires a trigger that needs no event.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { NOTICE_SOURCE } from '../../../contract/notices.ts';
import type { FireAnswer } from '../../../contract/triggers.ts';
import { plural } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import { MAX_FIRED_EVENTS, type TriggerSpec } from '../../../model/triggers.ts';
import { isMap, type ValueMap } from '../../../model/values.ts';
import type { CliContext } from '../../context.ts';
import { checkName, readData } from './input.ts';

/** For `--fresh`: changes the fields by which the service would recognise the event as one that it has had already. */
function freshened(event: ValueMap): ValueMap {
  const { requestContext, detail } = event;
  if (isMap(requestContext)) return { ...event, requestContext: { ...requestContext, requestId: randomUUID() } };
  const fresh = { ...event, id: randomUUID(), time: new Date().toISOString() };
  const stored = isMap(detail) ? (detail as ValueMap).object : undefined;
  if (!isMap(stored)) return fresh;
  // The service recognises a repeated S3 event by the object's `sequencer`.
  const { sequencer: _old, ...object } = stored as ValueMap;
  return { ...fresh, detail: { ...(detail as ValueMap), object } };
}

function summaries(deliveries: FireAnswer['deliveries']): string[] {
  return [...new Set(deliveries.map(({ trigger }) => trigger))].map((name) => {
    const count = (status: string): number =>
      deliveries.filter((each) => each.trigger === name && each.status === status).length;
    const [delivered, copies] = [count('delivered'), count('duplicate')];
    if (delivered === 0) return `The trigger ${name} has had that already. To deliver it again, pass --fresh.`;
    return `Delivered ${plural(delivered, 'event')} to the trigger ${name}${copies ? `, and ${copies} that it has had already` : ''}.`;
  });
}

async function specOf(context: CliContext, name: string): Promise<TriggerSpec | undefined> {
  const { triggers } = await (await context.client()).call('listTriggers', { stack: await context.stack() });
  return triggers.find((trigger) => trigger.name === name)?.spec;
}

/** Schedule and upstream triggers read nothing from their event, so an empty one of the right kind fires them. */
async function emptyEventFor(context: CliContext, name: string | undefined): Promise<ValueMap> {
  if (name === undefined) throw new UserError('Give a file of events, or name a trigger with --trigger');
  const spec = await specOf(context, name);
  if (!spec) throw new UserError(`The stack has no trigger named ${name}`, '`updraft trigger ls` lists them.');
  if (spec.action === 'destroy')
    throw new UserError(
      `The trigger ${name} destroys the stack, so it cannot be fired by hand`,
      'To destroy the stack now, run `updraft destroy`.',
    );
  if (spec.on === 'schedule') return freshened({ source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} });
  if (spec.on === 'upstream') return freshened({ source: NOTICE_SOURCE, 'detail-type': 'Run Finished', detail: {} });
  throw new UserError(
    `The trigger ${name} needs an event`,
    `Run \`updraft trigger fire FILE --trigger ${name}\`. docs/deploy/triggers.md shows what the file holds.`,
  );
}

async function eventsIn(context: CliContext, file: string): Promise<ValueMap[]> {
  if (file !== '-' && !existsSync(resolve(context.cwd, file)) && (await specOf(context, file)))
    throw new UserError(
      `There is no file named ${file}`,
      `To fire the trigger of that name, run \`updraft trigger fire --trigger ${file}\`.`,
    );
  const given = [await readData(context, file)].flat();
  if (given.length === 0 || !given.every(isMap))
    throw new UserError(
      `${file} does not hold an event, or a list of events`,
      'docs/deploy/triggers.md shows what one looks like.',
    );
  if (given.length > MAX_FIRED_EVENTS)
    throw new UserError(
      `${file} holds ${given.length} events, and the limit is ${MAX_FIRED_EVENTS}`,
      'None was delivered. Split the list, and fire each part.',
    );
  return given;
}

export async function fire(
  context: CliContext,
  file: string | undefined,
  flags: { trigger?: string; fresh?: boolean; json?: boolean },
): Promise<void> {
  const trigger = flags.trigger && checkName(flags.trigger);
  const given = file === undefined ? [await emptyEventFor(context, trigger)] : await eventsIn(context, file);
  const [client, stack] = [await context.client(), await context.stack()];
  const body = { events: flags.fresh ? given.map(freshened) : given, trigger };
  const { deliveries } = await client.call('fireTriggers', { stack, body });
  if (deliveries.length === 0) {
    const summary = `No trigger of ${formatStackName(stack)} takes ${file === undefined ? 'the event' : `what is in ${file}`}`;
    context.output.warn(summary, '`updraft trigger ls` shows their patterns.');
  }
  if (flags.json) return context.output.printJson({ deliveries });
  for (const summary of summaries(deliveries)) context.output.print(summary);
  if (deliveries.some(({ status }) => status === 'delivered'))
    context.output.note('`updraft trigger ls` shows what comes of it.');
}
