// The worker function: runs the steps of each ticket on the default pool's queue.

import { parseMessage, TicketMessageSchema } from '../lib/model/messages.ts';
import { connectServices, once, queueHandler } from '../lib/runs/entry-points.ts';
import { createProviderHost } from '../lib/worker/host/host.ts';
import { type WorkerServices, workTicket } from '../lib/worker/work-ticket.ts';

const services = once((): WorkerServices => {
  const { environment, ...rest } = connectServices('worker');
  const blobs = rest.store.artifacts;
  return {
    ...rest,
    host: createProviderHost({ blobs, platform: environment.UPDRAFT_PLATFORM, environment: process.env }),
  };
});

export const handler = queueHandler('worker', ({ body }, remainingMs) =>
  workTicket(services(), parseMessage(TicketMessageSchema, body), remainingMs),
);
