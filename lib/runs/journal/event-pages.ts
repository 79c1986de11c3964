// What a client sees of a run: its description, and the events of its journal, a page at a time.

import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import type { EventPage, RunInfo } from '../../contract/runs.ts';
import { RunEventSchema } from '../../model/events.ts';
import { LAMBDA_PAYLOAD_BYTES } from '../../model/limits.ts';
import { RunOriginSchema } from '../../model/runs.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';

/**
 * A page ends once it passes this size, and so can reach twice as much. Its JSON is escaped once more on the way out of
 * Lambda, which can double it again.
 */
export const EVENT_PAGE_BYTES = LAMBDA_PAYLOAD_BYTES / 6;
const EventsSchema = z.array(RunEventSchema);

export function runInfo(run: RunRecord): RunInfo {
  const { id, stack, kind, readOnly, author, createdAtMs, cancel, end, decision } = run;
  const origin = RunOriginSchema.parse(run);
  return {
    id,
    stack,
    kind,
    readOnly,
    previewOnly: run.previewOnly || (run.permit?.access ?? run.maxAccess) === 'preview' || undefined,
    author,
    createdAtMs,
    ...origin,
    cancel,
    result: end?.result,
    plan: end?.proposal?.plan,
    decision,
    appliedBy: run.appliedBy,
  };
}

/**
 * The events from the journal position `from` on. `run` must have been read before this call: if it has an end then,
 * the journal is complete, and a page never gives the result while events are still to come.
 */
export async function readEventPage(store: Store, run: RunRecord, from: number): Promise<EventPage> {
  // A coordinator that fails once or twice is routine, and not worth telling the user.
  const heldUpBy = !run.end && run.failure && run.failure.count > 2 ? run.failure.cause : undefined;
  const page: EventPage = { events: [], next: from, waitingFor: [], heldUpBy };
  let bytes = 0;
  for await (const { position, events } of store.journal.read(run.id, from)) {
    page.next = position + 1;
    if (events === undefined) continue;
    // An entry whose events are too big for a page keeps them in the bucket, and the client fetches them from there.
    if (typeof events === 'string') return { ...page, more: await store.journal.partUrl(events) };
    const text = gunzipSync(events);
    page.events = page.events.concat(EventsSchema.parse(JSON.parse(text.toString())));
    bytes += text.length;
    if (bytes > EVENT_PAGE_BYTES) return page;
  }
  if (run.readOnly || (!run.end && page.next > 0)) return { ...page, result: run.end?.result };
  const { queue } = await store.stacks.get(run.stackId);
  const place = queue.indexOf(run.id);
  // A client that hears of the end may read the state next. So the result is held back until the run has left the
  // queue, which happens in the write that moves the stack's pointer.
  if (run.end) return place < 0 ? { ...page, result: run.end.result } : page;
  return place > 0 ? { ...page, waitingFor: (await store.runs.getMany(queue.slice(0, place))).map(runInfo) } : page;
}
