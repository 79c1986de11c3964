import { parseMessage, TicketMessageSchema } from '../lib/model/messages.ts';
import { queueHandler } from '../lib/runs/queue-handler.ts';
import { connectRuntime, once } from '../lib/runs/wiring.ts';
import { taskRunner } from '../lib/sessions/runner.ts';
import { type SessionRuntime, workSession } from '../lib/sessions/session.ts';
import { createProviderHost } from '../lib/worker/host/host.ts';

const runtime = once((): SessionRuntime => {
  const { environment, ...rest } = connectRuntime('program');
  const { blobs } = rest.store.aws;
  const host = createProviderHost({ blobs, platform: environment.UPDRAFT_PLATFORM, environment: process.env });
  return { ...rest, runTask: taskRunner(host) };
});

export const handler = queueHandler('program', ({ body }, remainingMs) =>
  workSession(runtime(), parseMessage(TicketMessageSchema, body), remainingMs),
);
