// What a client sees of a run: its description, and its events by journal position.
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import type { EventPage, RunInfo } from '../../contract/runs.ts';
import { RunEventSchema } from '../../model/events.ts';
import { LAMBDA_PAYLOAD_BYTES } from '../../model/limits.ts';
import { RunOriginSchema } from '../../model/runs.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';

/** A response's JSON is escaped once more on its way out of Lambda, which can double it. */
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
    author,
    createdAtMs,
    ...origin,
    cancel,
    result: end?.result,
    plan: end?.proposal?.plan,
    decision,
  };
}

/** `run` must have been read before this call, so that an end in it comes after every event. */
export async function readEventPage(store: Store, run: RunRecord, from: number): Promise<EventPage> {
  // One or two failures are routine.
  const heldUpBy = !run.end && run.failure && run.failure.count > 2 ? run.failure.cause : undefined;
  const page: EventPage = { events: [], next: from, waitingFor: [], heldUpBy };
  let bytes = 0;
  for await (const { position, events } of store.journal.read(run.id, from)) {
    page.next = position + 1;
    if (events === undefined) continue;
    if (typeof events === 'string') return { ...page, more: await store.journal.partUrl(events) };
    const text = gunzipSync(events);
    page.events = page.events.concat(EventsSchema.parse(JSON.parse(text.toString())));
    bytes += text.length;
    if (bytes > EVENT_PAGE_BYTES) return page;
  }
  if (run.readOnly || (!run.end && page.next > 0)) return { ...page, result: run.end?.result };
  const { queue } = await store.stacks.get(run.stackId);
  const place = queue.indexOf(run.id);
  // A client that hears of the end may read the state next, so the end waits for the pointer to move.
  if (run.end) return place < 0 ? { ...page, result: run.end.result } : page;
  return place > 0 ? { ...page, waitingFor: (await store.runs.getMany(queue.slice(0, place))).map(runInfo) } : page;
}
