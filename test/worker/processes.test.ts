import { expect, it, vi } from 'vitest';
import { MAX_STEPS_PER_PROVIDER } from '../../lib/model/limits.ts';
import { Processes } from '../../lib/worker/host/processes.ts';

it('retires a process that has served its share of steps, once its last ticket is done', async () => {
  const processes = new Processes();
  const plugin = { alive: true, refresh: async () => undefined, kill: vi.fn(async () => {}) };
  const running = processes.add({ plugin, role: undefined, close: async () => {} });
  const first = processes.lend(running, 'key');
  for (let step = 1; step < MAX_STEPS_PER_PROVIDER; step++) await first.provider.refresh({});
  first.release();
  expect(processes.take('key')).toBe(running);

  const last = processes.lend(running, 'key');
  await Promise.all([last.provider.refresh({}), last.provider.refresh({})]);
  expect(plugin.kill).not.toHaveBeenCalled();
  last.release();
  expect(plugin.kill).toHaveBeenCalledOnce();
  expect(processes.take('key')).toBeUndefined();
});

it('passes on the calls that only some plugins have', async () => {
  const processes = new Processes();
  const lend = (plugin) =>
    processes.lend(processes.add({ plugin, role: undefined, close: async () => {} }), 'key').provider;
  const able = lend({ seek: async () => ({ by: 'identity' }), setsIn: async () => [['rules']] });
  expect([await able.seek({}), await able.setsIn({})]).toEqual([{ by: 'identity' }, [['rules']]]);
  expect([await lend({}).seek({}), await lend({}).setsIn({})]).toEqual([undefined, []]);
});
