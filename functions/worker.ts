import { parseMessage, TicketMessageSchema } from '../lib/model/messages.ts';
import { queueHandler } from '../lib/runs/queue-handler.ts';
import { connectRuntime, once } from '../lib/runs/wiring.ts';
import { createProviderHost } from '../lib/worker/host/host.ts';
import { type WorkerRuntime, workTicket } from '../lib/worker/worker.ts';

const runtime = once((): WorkerRuntime => {
  const { environment, ...rest } = connectRuntime('worker');
  const { blobs } = rest.store.aws;
  return {
    ...rest,
    host: createProviderHost({ blobs, platform: environment.UPDRAFT_PLATFORM, environment: process.env }),
  };
});

export const handler = queueHandler('worker', ({ body }, remainingMs) =>
  workTicket(runtime(), parseMessage(TicketMessageSchema, body), remainingMs),
);
