// Tickets whose worker was taken for dead inside a create. Each run looks whether it has reported after all.
import type { LateResult } from '../../engine/doubts.ts';
import type { WatchedTicket } from '../../model/steps.ts';
import { readChunks } from '../../runs/tickets/reader.ts';
import type { Store } from '../../store/store.ts';

const WATCH_FOR_MS = 30 * 24 * 60 * 60 * 1000;
/** They are kept in the records of the run and the stack. If either could not be written, the lock would stay held. */
const MAX_WATCHED_CHARACTERS = 64 * 1024;

/** The newest that fit. The doubts of the others stay in the state, for `state resolve`. */
export function watchable(oldestFirst: WatchedTicket[]): WatchedTicket[] {
  let room = MAX_WATCHED_CHARACTERS;
  const lastLeftOut = oldestFirst.findLastIndex((ticket) => {
    room -= JSON.stringify(ticket).length;
    return room < 0;
  });
  return oldestFirst.slice(lastLeftOut + 1);
}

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
