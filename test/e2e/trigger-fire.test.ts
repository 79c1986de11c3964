// Firing a trigger by its name, with no file of events.
import { expect, test, vi } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';

const service = useSharedService();

test('a schedule or an upstream trigger fires by name, unless it destroys', async () => {
  const stack = await makeStack(service, { name: 'fired' });
  await stack.up({ resources: { a: { type: 'terraform_data' } } });
  const add = (...args) => stack.ok(['trigger', 'add', ...args]);
  // The schedules are half a year away, so that neither comes due during the test.
  const cron = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  await add('nightly', '--on', 'schedule', '--cron', cron);
  await add('sweep', '--on', 'schedule', '--cron', cron, '--action', 'destroy');
  await add('--on', 'upstream');
  await add('--on', 'webhook');
  const fire = async (...args) => {
    const { code, stdout, stderr } = await stack.run(['trigger', 'fire', ...args]);
    return `${code} ${stdout}${stderr}`;
  };
  expect(await fire('nightly')).toMatch(/^1 .*`updraft trigger fire --trigger nightly`/s);
  expect(await fire('--trigger', 'sweep')).toMatch(/^1 .*cannot be fired by hand/s);
  expect(await fire('--trigger', 'webhook')).toMatch(/^1 .*needs an event/s);
  expect(await fire('--trigger', 'upstream')).toMatch(/^0 Delivered 1 event to the trigger upstream/);
  expect(await fire('--trigger', 'nightly')).toMatch(/^0 Delivered 1 event to the trigger nightly/);
  await vi.waitFor(async () => expect(await stack.ok(['trigger', 'ls'])).toMatch(/run auto-\w+, succeeded/), {
    timeout: 120_000,
    interval: 500,
  });
});
