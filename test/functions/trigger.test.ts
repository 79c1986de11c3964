// The trigger function's exported handler, and the sweeper's part in its work, on the stand-ins.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { handler as sweeper } from '../../functions/sweeper.ts';
import { handler as trigger } from '../../functions/trigger.ts';
import { createStack } from '../../lib/stacks/stack.ts';
import { Store } from '../../lib/store/store.ts';
import { TriggerStore } from '../../lib/store/triggers.ts';
import { addTrigger } from '../../lib/triggers/manage.ts';
import { startAws } from '../support/aws.ts';

const context = { getRemainingTimeInMillis: () => 60_000 };
const sample = (name) => JSON.parse(readFileSync(new URL(`../../events/${name}.json`, import.meta.url), 'utf8'));

let standIns;
beforeAll(async () => {
  standIns = await startAws();
  Object.assign(process.env, standIns.variables, { POWERTOOLS_LOG_LEVEL: 'SILENT' });
  // The handlers print their metrics.
  vi.spyOn(process.stdout, 'write').mockReturnValue(true);
});
afterAll(() => standIns.stop());

it('takes the sample event after it has been a dead letter, and fails on a message of a later format', async () => {
  const store = new Store(standIns.aws);
  const event = sample('sqs-trigger-event');
  const [record] = event.Records;
  const message = JSON.parse(record.body);
  const stack = await createStack(store, { org: 'acme', project: 'shop', stack: 'dev' }, message.stackId);
  const spec = { on: 'event', action: 'up', pattern: { source: ['aws.ecr'] }, set: { 'shop:tag': 'detail.image-tag' } };
  await addTrigger({ store }, { stack, name: 'image', request: { requestId: 'first', spec }, author: 'ana', nowMs: 0 });
  const [{ id: triggerId }] = (await store.open(TriggerStore).get(stack.id)).triggers;
  const next = async () => (await store.queues.receive('triggers', 30)).body;
  const task = await next();
  await sweeper(sample('sweeper-schedule'), context);
  expect(await next()).toBe(task);

  record.body = JSON.stringify({ ...message, triggerId });
  record.attributes.SentTimestamp = String(Date.now());
  await sweeper(event, context);
  record.body = await next();
  expect(await trigger(event, context)).toEqual({ batchItemFailures: [] });
  expect((await store.stacks.get(stack.id)).overrides).toEqual({ 'shop:tag': { kind: 'string', text: 'v1.4.2' } });

  record.body = JSON.stringify({ ...message, v: 2 });
  expect(await trigger(event, context)).toEqual({ batchItemFailures: [{ itemIdentifier: record.messageId }] });
});
