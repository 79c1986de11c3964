import { expect, it, vi } from 'vitest';
import { coordinate } from '../../lib/coordinator/coordinator.ts';
import { memoryService } from '../stacks/memory-service.ts';

it.for([
  ['is sent again if its worker is still silent', { beat: 3 }, 1],
  ['is dropped if its worker has written since', { beat: 4 }, 0],
  ['is dropped if its ticket has been closed', { beat: 3, closed: true }, 0],
])('a timer that finds the lease held %s', async ([, record, sent]) => {
  const { store, services, time, ...service } = memoryService();
  const runId = await service.submit((await service.create('dev')).id, { kind: 'state-protect', urns: 'all' });
  await store.runs.takeLease(await store.runs.require(runId), 'another', time.nowMs, 15_000);
  vi.spyOn(store.tickets, 'getMany').mockResolvedValue([record]);
  const wake = vi.spyOn(store, 'wake');
  const timer = { id: 'earlier', beats: [{ pool: 'lambda', ticket: 1, beat: 3 }] };
  await coordinate(services, { v: 1, kind: 'wake', runId, timer }, () => 300_000);
  expect(wake.mock.calls).toEqual(Array(sent).fill([runId, timer, 1]));
});
