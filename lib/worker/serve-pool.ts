// The loop of a worker outside Lambda. It takes tickets from its pool's queue until it has been idle for long enough,
// or is told to drain.

import { parseMessage, TicketMessageSchema } from '../model/messages.ts';
import { stepsQueue } from '../model/topology.ts';
import type { ReceivedMessage } from '../store/ports.ts';
import { type WorkerServices, workTicket } from './work-ticket.ts';

const MAX_WAIT_SECONDS = 20;
const RETRY_MS = 2_000;

export interface PoolOptions {
  pool: string;
  /** How many tickets the worker runs at once. */
  concurrency: number;
  /** The loop ends after this long without a ticket. Absent, it waits for ever. */
  idleSeconds?: number;
  /** Once this aborts, the worker takes no more tickets, and the loop ends when those in progress are done. */
  drain: AbortSignal;
}

/** A message whose work fails is not acknowledged, so the queue delivers it again. */
async function handle(services: WorkerServices, queue: string, { body, receipt }: ReceivedMessage): Promise<void> {
  let runId = '';
  try {
    const message = parseMessage(TicketMessageSchema, body);
    runId = message.runId;
    await workTicket(services, message, () => Number.POSITIVE_INFINITY);
    await services.store.queues.acknowledge(queue, receipt);
  } catch (error) {
    services.observer.log('error', 'could not work a ticket', { runId, error });
  }
}

export async function servePool(
  services: WorkerServices,
  { pool, concurrency, idleSeconds, drain }: PoolOptions,
): Promise<void> {
  const { store, clock, observer } = services;
  const queue = stepsQueue(pool);
  const working = new Set<Promise<void>>();
  let activeAtMs = clock.nowMs();
  const isIdle = (): boolean =>
    idleSeconds !== undefined && working.size === 0 && clock.nowMs() - activeAtMs >= idleSeconds * 1000;
  while (!drain.aborted && !isIdle()) {
    if (working.size >= concurrency) await Promise.race(working);
    const message = await store.queues
      .receive(queue, Math.min(idleSeconds ?? MAX_WAIT_SECONDS, MAX_WAIT_SECONDS), drain)
      .catch(async (error) => {
        if (!drain.aborted) observer.log('error', `could not read the queue ${queue}`, { runId: '', error });
        await clock.sleep(RETRY_MS, drain);
        return undefined;
      });
    if (!message) continue;
    const work: Promise<void> = handle({ ...services, drain }, queue, message).finally(() => {
      working.delete(work);
      activeAtMs = clock.nowMs();
    });
    working.add(work);
  }
  await Promise.all(working);
}
