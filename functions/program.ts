// The program function: runs a session of a user's program for each ticket on its queue.

import { parseMessage, TicketMessageSchema } from '../lib/model/messages.ts';
import { connectServices, once, queueHandler } from '../lib/runs/entry-points.ts';
import { workloadRunner } from '../lib/sessions/runner.ts';
import { type SessionServices, workSession } from '../lib/sessions/session.ts';
import { createProviderHost } from '../lib/worker/host/host.ts';

const services = once((): SessionServices => {
  const { environment, ...rest } = connectServices('program');
  const blobs = rest.store.artifacts;
  const host = createProviderHost({ blobs, platform: environment.UPDRAFT_PLATFORM, environment: process.env });
  return { ...rest, runWorkload: workloadRunner(host) };
});

export const handler = queueHandler('program', ({ body }, remainingMs) =>
  workSession(services(), parseMessage(TicketMessageSchema, body), remainingMs),
);
