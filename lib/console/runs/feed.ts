// Polls a run for its events and its status. Pages of events go by position in the journal, so no event is missed or
// shown twice.
import { useState } from 'preact/hooks';
import type { EventPage, EventPiece, RunInfo, RunStatus } from '../../contract/runs.ts';
import { type RunEvent, RunEventSchema } from '../../model/events.ts';
import { read } from '../api.ts';
import { sleep } from '../attention.ts';
import { type Loaded, type Loader, useLoad } from '../load.ts';

const MIN_POLL_MS = 400;
const MAX_POLL_MS = 2_000;
/** How often a run's status is read while somebody may act on the run, and after that. */
const OPEN_STATUS_MS = 3_000;
const SETTLED_STATUS_MS = 15_000;

export interface RunFeed {
  run: RunInfo;
  events: RunEvent[];
  waitingFor: RunInfo[];
  heldUpBy?: string;
  /** The run has ended, and all its events are here. */
  complete: boolean;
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

/** The loader ends with the run's last event. */
export const loadRunFeed =
  (id: string): Loader<RunFeed> =>
  async (signal, show) => {
    let feed: RunFeed = {
      run: await read('getRun', { runId: id }, signal),
      events: [],
      waitingFor: [],
      complete: false,
    };
    let [position, delayMs] = [0, MIN_POLL_MS];
    async function advance(): Promise<void> {
      const { events, next, waitingFor, heldUpBy, result } = await readPage(id, position, signal);
      // All the pages of a run that has ended are there already, so they are read without a pause.
      const catchingUp = result !== undefined || (next > position && feed.run.result !== undefined);
      if (catchingUp) delayMs = 0;
      else delayMs = next > position ? MIN_POLL_MS : Math.min(delayMs * 1.25 + 1, MAX_POLL_MS);
      position = next;
      const all = events.length > 0 ? feed.events.concat(events) : feed.events;
      feed = {
        run: { ...feed.run, result: result ?? feed.run.result },
        events: all,
        waitingFor,
        heldUpBy,
        complete: !!result,
      };
    }
    while (!feed.complete) {
      await advance();
      show(feed);
      await sleep(delayMs);
    }
    return feed;
  };

/**
 * What others can do to a run sends no event: a cancel, a decision, a change that makes its plan stale, or a rename of
 * its stack. The function reads the status again at once.
 */
export function useRunStatus(id: string, isComplete: boolean): [Loaded<RunStatus>, () => void] {
  const [asked, setAsked] = useState(0);
  const [isOpen, setOpen] = useState(true);
  const everyMs = isOpen ? OPEN_STATUS_MS : SETTLED_STATUS_MS;
  async function load(signal: AbortSignal): Promise<RunStatus> {
    const status = await read('getRunStatus', { runId: id }, signal);
    setOpen(!status.run.result || awaitsApproval(status.run));
    return status;
  }
  return [useLoad(load, [id, isComplete, asked, everyMs], everyMs), () => setAsked((count) => count + 1)];
}
