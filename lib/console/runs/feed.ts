// Polls a run for its events. Pages of events go by position in the journal, so no event is missed or shown twice.
import { isTransient } from '../../client/calls.ts';
import type { EventPage, EventPiece, RunInfo } from '../../contract/runs.ts';
import { type RunEvent, RunEventSchema } from '../../model/events.ts';
import { read, sleep } from '../api.ts';
import { type Loader, pause } from '../load.ts';

const MIN_POLL_MS = 400;
const MAX_POLL_MS = 2_000;
const DECISION_POLL_MS = 5_000;

export interface RunFeed {
  run: RunInfo;
  events: RunEvent[];
  waitingFor: RunInfo[];
  /** The run has ended, and all its events are here. */
  complete: boolean;
  offline?: boolean;
}

export const awaitsApproval = ({ result, decision }: RunInfo): boolean => result?.approval !== undefined && !decision;

/** Fetches the events behind a page's `more` through the API, because the console may not reach the bucket's origin. */
async function readLargeEvents(id: string, position: number, signal: AbortSignal): Promise<RunEvent[]> {
  const pieces: BlobPart[] = [];
  for (let start: number | undefined = 0; start !== undefined; ) {
    const piece: EventPiece = await read('getEventPiece', { runId: id, position, query: { start } }, signal);
    pieces.push(Uint8Array.from(atob(piece.gzip), (character) => character.charCodeAt(0)));
    start = piece.next;
  }
  const inflated = new Blob(pieces).stream().pipeThrough(new DecompressionStream('gzip'));
  return RunEventSchema.array().parse(await new Response(inflated).json());
}

async function readPage(id: string, from: number, signal: AbortSignal): Promise<EventPage> {
  const page = await read('getEvents', { runId: id, query: { from } }, signal);
  return page.more ? { ...page, events: page.events.concat(await readLargeEvents(id, page.next - 1, signal)) } : page;
}

/** The loader ends when the run can change no more: the run has ended, and does not wait for approval. */
export const loadRunFeed =
  (id: string): Loader<RunFeed> =>
  async (signal, show) => {
    const describe = (): Promise<RunInfo> => read('getRun', { runId: id }, signal);
    let feed: RunFeed = { run: await describe(), events: [], waitingFor: [], complete: false };
    let [position, delayMs] = [0, MIN_POLL_MS];
    async function advance(): Promise<void> {
      if (feed.complete) {
        await pause(DECISION_POLL_MS, signal);
        feed = { ...feed, run: await describe() };
        return;
      }
      const { events, next, waitingFor, result } = await readPage(id, position, signal);
      // All the pages of a run that has ended are there already, so they are read without a pause.
      const catchingUp = result !== undefined || (next > position && feed.run.result !== undefined);
      if (catchingUp) delayMs = 0;
      else delayMs = next > position ? MIN_POLL_MS : Math.min(delayMs * 1.25 + 1, MAX_POLL_MS);
      position = next;
      const all = events.length > 0 ? feed.events.concat(events) : feed.events;
      feed = { run: { ...feed.run, result: result ?? feed.run.result }, events: all, waitingFor, complete: !!result };
    }
    while (!feed.complete || awaitsApproval(feed.run)) {
      try {
        await advance();
        show(feed);
      } catch (error) {
        if (!isTransient(error)) throw error;
        show({ ...feed, offline: true });
        await pause(MAX_POLL_MS, signal);
      }
      await sleep(delayMs);
    }
    return feed;
  };
