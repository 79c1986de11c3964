// `updraft trigger fire`: delivers the events in a file to a stack's triggers.
import { randomUUID } from 'node:crypto';
import type { FireAnswer } from '../../../contract/triggers.ts';
import { plural } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import { MAX_FIRED_EVENTS } from '../../../model/triggers.ts';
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

export async function fire(
  context: CliContext,
  file: string,
  flags: { trigger?: string; fresh?: boolean; json?: boolean },
): Promise<void> {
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
  const [client, stack] = [await context.client(), await context.stack()];
  const body = {
    events: flags.fresh ? given.map(freshened) : given,
    trigger: flags.trigger && checkName(flags.trigger),
  };
  const { deliveries } = await client.call('fireTriggers', { stack, body });
  if (deliveries.length === 0) {
    const summary = `No trigger of ${formatStackName(stack)} takes what is in ${file}`;
    context.output.warn(summary, '`updraft trigger ls` shows their patterns.');
  }
  if (flags.json) return context.output.printJson({ deliveries });
  for (const summary of summaries(deliveries)) context.output.print(summary);
  if (deliveries.some(({ status }) => status === 'delivered'))
    context.output.note('`updraft trigger ls` shows what comes of it.');
}
