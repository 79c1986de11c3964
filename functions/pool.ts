// The worker as a plain process, outside Lambda. The long pool's CodeBuild job and `updraft worker` both run this.

import { totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { messageOf, UserError } from '../lib/model/diagnostics.ts';
import { connectServices } from '../lib/runs/entry-points.ts';
import { createProviderHost } from '../lib/worker/host/host.ts';
import { servePool } from '../lib/worker/serve-pool.ts';

const MAX_TICKETS = 16;
/** Each ticket has a provider process of its own, and the AWS provider takes about this much memory. */
const TICKET_BYTES = 600 * 1024 * 1024;

function ticketsAtOnce(): number {
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return Math.max(1, Math.min(MAX_TICKETS, Math.floor(bytes / TICKET_BYTES) - 1));
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { pool: { type: 'string' }, 'idle-seconds': { type: 'string' } } });
  const { environment, ...services } = connectServices('worker');
  const pool = values.pool ?? '';
  if (!environment.UPDRAFT_POOLS.includes(pool)) {
    throw new UserError(
      `There is no pool named ${JSON.stringify(pool)}`,
      `This service has: ${environment.UPDRAFT_POOLS.join(', ')}.`,
    );
  }
  const idle = z.coerce.number().int().positive().optional().safeParse(values['idle-seconds']);
  if (!idle.success) throw new UserError('--idle-seconds takes a whole number above zero');
  const drain = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => drain.abort());
  const host = createProviderHost({
    blobs: services.store.artifacts,
    platform: environment.UPDRAFT_PLATFORM,
    environment: process.env,
  });
  drain.signal.addEventListener('abort', () =>
    services.observer.log('info', 'draining: a second signal may leave a create in doubt', { runId: '' }),
  );
  services.observer.log('info', `serving the pool ${pool}`, { runId: '' });
  await servePool(
    { ...services, host },
    { pool, concurrency: ticketsAtOnce(), idleSeconds: idle.data, drain: drain.signal },
  );
  await host.close();
}

try {
  await main();
  process.exit(0);
} catch (error) {
  process.stderr.write(`error: ${messageOf(error)}\n`);
  process.exit(1);
}
