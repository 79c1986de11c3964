// The program function: runs a session of a user's program for each ticket that the relay assigns to it.

import { assignedTicket } from '../lib/runs/tickets/assigned.ts';
import { withoutTools } from '../lib/sessions/missing-tools.ts';
import { workloadRunner } from '../lib/sessions/runner.ts';
import { workSession } from '../lib/sessions/session.ts';
import { tenantHandler } from '../lib/worker/entry-points.ts';

export const handler = tenantHandler('program', ({ sessionHost, ...services }, assignment, remainingMs) =>
  workSession(
    { ...services, runWorkload: withoutTools(workloadRunner(sessionHost)) },
    assignedTicket(() => assignment),
    remainingMs,
  ),
);
