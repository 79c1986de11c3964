// The loop of `updraft worker`, which serves a pool of the user's own. Such a worker is trusted with what its role
// reaches, so it is its own relay. It takes tickets from its pool's queue until it has been idle for long enough, or is
// told to drain.

import assert from 'node:assert';
import { parseMessage, TicketMessageSchema } from '../model/messages.ts';
import type { Report } from '../model/provider.ts';
import { stepsQueue } from '../model/topology.ts';
import { cloudSession, type MintingServices, runOfUntaken } from '../relay/assign.ts';
import { cloudRoleOf } from '../runs/tickets/assigned.ts';
import { addressOf, poolCipher } from '../runs/tickets/reader.ts';
import { workloadRunner } from '../sessions/runner.ts';
import type { ReceivedMessage, WorkerAws } from '../store/ports.ts';
import { tryFence } from '../worker/fence.ts';
import { type PoolOptions, Shift } from '../worker/shift.ts';
import type { Hosts } from '../worker/tenant-hosts.ts';
import { workPooledTicket } from './ticket.ts';

const MAX_WAIT_SECONDS = 20;
const RETRY_MS = 2_000;

export interface PoolServices extends MintingServices {
  aws: WorkerAws;
  /** Lends the tenant's hosts for as long as `work` lasts. */
  withHosts(tenant: string, work: (hosts: Hosts) => Promise<void>): Promise<void>;
}

/** A message whose work fails is not acknowledged, so the queue delivers it again. */
async function handle(
  services: PoolServices,
  { pool, drain }: PoolOptions & { pool: string },
  received: ReceivedMessage,
  shift: Shift,
): Promise<void> {
  const { store, observer } = services;
  let runId = '';
  try {
    const message = parseMessage(TicketMessageSchema, received.body);
    runId = message.runId;
    const address = addressOf(runId, message);
    const run = await runOfUntaken(store, address);
    if (run) {
      const { role: arn, cutDown } = run.permit;
      const mint = async () => (await cloudSession(services, run)) ?? assert.fail('the permit has a role');
      const role = arn ? cloudRoleOf({ role: arn, cutDown }, mint) : undefined;
      const ticket = {
        address,
        cipher: await poolCipher(store, address, message.wrappedKey),
        payload: message.payload,
        role,
      };
      const fence = {
        tryFence: (report: Report) => tryFence({ address, tenant: run.tenant, aws: services.aws }, report),
      };
      await services.withHosts(run.tenant, ({ host, sessionHost }) =>
        workPooledTicket(
          { ...services, ...fence, host, drain, runWorkload: workloadRunner(sessionHost) },
          ticket,
          shift,
        ),
      );
    }
    await store.queues.acknowledge(stepsQueue(pool), received.receipt);
  } catch (error) {
    observer.log('error', 'could not work a ticket', { runId, error });
  }
}

export async function servePool(services: PoolServices, options: PoolOptions & { pool: string }): Promise<void> {
  const { store, clock, observer } = services;
  const { pool, idleSeconds, drain } = options;
  const queue = stepsQueue(pool);
  const shift = new Shift(clock, options);
  while (!shift.isOver) {
    await shift.room();
    const message = await store.queues
      .receive(queue, Math.min(idleSeconds ?? MAX_WAIT_SECONDS, MAX_WAIT_SECONDS), drain)
      .catch(async (error) => {
        if (!drain.aborted) observer.log('error', `could not read the queue ${queue}`, { runId: '', error });
        await clock.sleep(RETRY_MS, drain);
        return undefined;
      });
    if (message) shift.add(handle(services, options, message, shift));
  }
  await shift.ended();
}
