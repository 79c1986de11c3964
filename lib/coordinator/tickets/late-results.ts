// A worker that was taken for dead inside a create may have been only slow, and may write its result after the run has
// ended. So the stack's record lists such tickets as watched, and each run reads them before it begins. A late result
// settles a create in doubt without a person.

import type { WatchedTicket } from '../../model/steps.ts';
import { readChunks } from '../../runs/tickets/reader.ts';
import type { LateResult } from '../../state/late-results.ts';
import type { Store } from '../../store/store.ts';

const WATCH_FOR_MS = 30 * 24 * 60 * 60 * 1000;
/**
 * Watched tickets are stored in the records of the run and of the stack. If they made either record too big to write,
 * the lock could never be freed.
 */
const MAX_WATCHED_CHARACTERS = 64 * 1024;

/** The newest tickets that fit that limit. The creates of the others stay in doubt, for `updraft state resolve`. */
export function newestThatFit(oldestFirst: WatchedTicket[]): WatchedTicket[] {
  let room = MAX_WATCHED_CHARACTERS;
  const lastLeftOut = oldestFirst.findLastIndex((ticket) => {
    room -= JSON.stringify(ticket).length;
    return room < 0;
  });
  return oldestFirst.slice(lastLeftOut + 1);
}

/** Returns the results that have come in, and the tickets that still owe one. */
export async function readLateResults(
  store: Store,
  tickets: WatchedTicket[],
  nowMs: number,
): Promise<{ late: LateResult[]; watched: WatchedTicket[] }> {
  const late: LateResult[] = [];
  const watched: WatchedTicket[] = [];
  const fresh = tickets.filter((ticket) => nowMs - ticket.sinceMs < WATCH_FOR_MS);
  const records = await store.tickets.getMany(fresh);
  for (const [index, ticket] of fresh.entries()) {
    const record = records[index];
    const written =
      record &&
      (await readChunks(store, { address: ticket, wrappedKey: ticket.wrappedKey, record }, [...record.chunks.keys()]));
    const results = (written?.results ?? []).filter(({ step }) => ticket.steps.includes(step));
    for (const { step, outcome } of results)
      if (outcome.status !== 'lost') late.push({ step: `${ticket.runId}/${step}`, outcome });
    const steps = ticket.steps.filter((step) => !results.some((result) => result.step === step));
    if (steps.length > 0) watched.push({ ...ticket, steps });
  }
  return { late, watched };
}
