// The smallest real run: through the queues, a coordinator and one worker of a pool, with no plugin and no lock.
import { setTimeout as sleep } from 'node:timers/promises';
import { runPath } from '../../client/api.ts';
import type { Client } from '../../client/client.ts';
import { EventPageSchema } from '../../contract/api.ts';
import { UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import type { StackName } from '../../model/names.ts';
import { NO_BUNDLE, type RunRequest } from '../../model/runs.ts';
import { DEFAULT_POOL, LONG_POOL } from '../../model/topology.ts';
import { pollDelayMs } from '../run/follow.ts';
import { cancelRun, submitRun } from '../run/submit.ts';

export function poolFix(pool: string): string {
  if (pool === DEFAULT_POOL) {
    return "Read the logs of the coordinator and worker functions, and check the account's Lambda concurrency quota.";
  }
  if (pool === LONG_POOL) {
    return "Read the CodeBuild project's last build. A new account's quota of concurrent builds may be 0: raise it to 1.";
  }
  return `Start \`updraft worker --pool ${pool}\` with what \`updraft service worker-env --pool ${pool}\` prints.`;
}

export async function probePool(client: Client, stack: StackName, pool: string, seconds: number): Promise<string> {
  const work = { kind: 'probe', pool } as const;
  const request: RunRequest = { v: FORMAT_VERSION, work, bundle: NO_BUNDLE, config: {}, pins: [] };
  const startedAtMs = Date.now();
  const { id } = await submitRun(client, stack, request);
  for (let waitedMs = 0; waitedMs < seconds * 1000; waitedMs = Date.now() - startedAtMs) {
    await sleep(pollDelayMs(waitedMs));
    const { result, events } = await client.get(`${runPath(id)}/events?from=0`, EventPageSchema);
    if (!result) continue;
    if (result.status === 'succeeded')
      return `A worker answered in ${((Date.now() - startedAtMs) / 1000).toFixed(1)} s`;
    const errors = events.flatMap((event) => (event.type === 'diagnostic' ? [event.diagnostic] : []));
    throw new UserError(errors.length > 0 ? errors : (result.message ?? `Run ${id} ended as ${result.status}`));
  }
  await cancelRun(client, id, 'now');
  throw new UserError(`No worker answered run ${id} in ${seconds} s`);
}
