// A worker outside Lambda is sent both kinds of ticket: those with steps, and those with a session.
import { type AssignedTicket, readPayload } from '../runs/tickets/assigned.ts';
import { type SessionServices, workSession } from '../sessions/session.ts';
import type { Shift } from '../worker/shift.ts';
import { type WorkerServices, workTicket } from '../worker/work-ticket.ts';

/** A session may start a plugin at any time, so it hands over this long before the links to its plugins expire. */
const LINK_SAFETY_MS = 5 * 60_000;

export async function workPooledTicket(
  services: WorkerServices & SessionServices,
  ticket: AssignedTicket,
  shift: Shift,
): Promise<void> {
  const { store, clock, drain } = services;
  const first = await readPayload(services, ticket);
  if (!first) return;
  if (first.steps[0]?.step.kind !== 'session') return workTicket(services, ticket, () => Infinity, first);
  await shift.runSession(async () => {
    // While the ticket waited for room, its run may have ended, another worker may have taken it, or its links grown old.
    const [run, record] = await Promise.all([store.runs.get(ticket.address.runId), store.tickets.get(ticket.address)]);
    if (drain?.aborted || run?.end || record) return;
    const payload = await readPayload(services, ticket);
    const endMs = (payload?.linksUntilMs ?? 0) - LINK_SAFETY_MS;
    if (payload) await workSession(services, ticket, () => endMs - clock.nowMs(), payload);
  });
}
