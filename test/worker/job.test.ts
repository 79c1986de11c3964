import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { runJob } from '../../lib/pools/job.ts';
import { systemClock } from '../../lib/runs/services.ts';
import { SealedBox } from '../../lib/secrets/sealed-box.ts';

it("keeps an ended ticket's connection in credentials, since other tickets read schemas through it", async () => {
  const [waiting, connections, drain] = [[], [], new AbortController()];
  let publicKey: Uint8Array;
  const mailbox = {
    open: async (key) => (publicKey = key),
    deliveries: async () => waiting.splice(0),
    remove: async () => {},
  };
  // Each ticket has a record already, and so ends at once.
  const connect = (newest) => connections.push(newest) && { store: { tickets: { get: async () => ({}) } } };
  const parts = { clock: systemClock, pace: { heartbeatMs: 7 }, observer: { log: vi.fn() }, mailbox, connect };
  const job = runJob(parts, { concurrency: 4, drain: drain.signal });
  onTestFinished(() => {
    drain.abort();
    return job;
  });

  for (const [ticket, expiresAtMs] of [1_000, 3_000, 2_000].entries()) {
    const credentials = { accessKeyId: 'a', secretAccessKey: 'b', sessionToken: 'c', expiresAtMs };
    const key = Buffer.alloc(32).toString('base64');
    const assignment = { v: 1, pool: 'long', runId: 'run-0001', ticket: ticket + 1, tenant: 'a', key, credentials };
    waiting.push({ label: `ticket ${ticket}`, sealed: SealedBox.seal(publicKey, assignment, `ticket ${ticket}`) });
    await vi.waitUntil(() => connections.length > ticket);
  }
  await sleep(0);
  expect(connections.map((newest) => newest().credentials.expiresAtMs)).toEqual([3_000, 3_000, 3_000]);
  expect(parts.observer.log).not.toHaveBeenCalled();
});
