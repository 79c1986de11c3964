// Limits of the manual that commands enforce before they reach the service.
import { expect, it } from 'vitest';
import { fire } from '../../lib/cli/commands/trigger/fire.ts';
import { parseOptions } from '../../lib/local/options.ts';

it('fires 200 events at once, and none of 201', async () => {
  const sent: number[] = [];
  const call = async (_route, { body }) => ({ deliveries: [], count: sent.push(body.events.length) });
  const fireEvents = (count: number) => {
    const stdin = [Buffer.from(JSON.stringify(Array.from({ length: count }, (_, id) => ({ id }))))];
    const stack = () => ({ org: 'acme', project: 'shop', stack: 'dev' });
    return fire({ stdin, stack, client: () => ({ call }), output: { warn() {} } }, '-', {});
  };
  await fireEvents(200);
  await expect(fireEvents(201)).rejects.toThrow('holds 201 events, and the limit is 200');
  expect(sent).toEqual([200]);
});

it('serves 20 pools of your own, and no more', () => {
  const flags = (count: number) => Array.from({ length: count }, (_, index) => `--pool=pool-${index}`);
  expect(parseOptions(flags(20)).pools).toHaveLength(20);
  expect(() => parseOptions(flags(21))).toThrow('--pool: expected at most 20 pools');
});
