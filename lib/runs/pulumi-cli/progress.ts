// The journal of a Pulumi CLI run, which has no ledger. Each entry holds all the progress so far, so a writer reads
// only the last one. The API and the coordinator both append to it, and nobody appends after an entry that has an end.

import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { RunEvent } from '../../model/events.ts';
import { FormatVersion, parseVersioned } from '../../model/formats.ts';
import { StateSummarySchema } from '../../model/stacks.ts';
import { RunEndSchema } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';
import { EVENT_PAGE_BYTES } from '../journal/event-pages.ts';
import type { Services } from '../services.ts';
import { TallySchema } from './events.ts';
import { GuardSchema, MovesSchema } from './guards.ts';

const ProgressSchema = z.object({
  v: FormatVersion,
  /** Absent if the run ended before it began. */
  lease: z
    .object({
      tokenHash: z.string(),
      /** An id that each renewal replaces. A delayed wake-up that finds its own term still here ends the run. */
      term: z.string(),
    })
    .optional(),
  /** The newest state that the CLI has sent: the S3 key of a gzip checkpoint. */
  upload: z.object({ key: z.string(), state: StateSummarySchema }).optional(),
  moves: MovesSchema.optional(),
  guard: GuardSchema.optional(),
  /** The last upload that was refused, so that it is refused again if the CLI did not hear the answer. */
  refused: z.object({ sha256: z.string(), why: z.string() }).optional(),
  tally: TallySchema.optional(),
  end: RunEndSchema.optional(),
});
export type Progress = z.infer<typeof ProgressSchema>;

/** The end of a journal as it was read: its next position, and its last entry unless it is empty. */
export interface Tip {
  next: number;
  progress: Progress | undefined;
}

export interface Entry {
  progress: Progress;
  events?: RunEvent[];
}

export async function readTip(store: Store, runId: string): Promise<Tip> {
  const last = await store.journal.last(runId);
  if (!last) return { next: 0, progress: undefined };
  const body = JSON.parse(Buffer.from(await store.journal.bytesOf(last.body)).toString());
  return { next: last.position + 1, progress: parseVersioned(ProgressSchema, 'journal entry', body) };
}

/**
 * Appends the entry that `decide` makes from the newest progress, and calls it again whenever another writer was
 * quicker. `decide` may return nothing, and is not called once the run has ended. Returns the progress that then
 * stands.
 */
export async function advance(
  { store, clock }: Services,
  runId: string,
  known: Tip,
  decide: (progress: Progress | undefined) => Promise<Entry | undefined> | Entry | undefined,
): Promise<Progress | undefined> {
  for (let tip = known; ; tip = await readTip(store, runId)) {
    const entry = tip.progress?.end ? undefined : await decide(tip.progress);
    if (!entry) return tip.progress;
    const body = Buffer.from(JSON.stringify(entry.progress));
    const events = Buffer.from(JSON.stringify(entry.events ?? []));
    const parts = entry.events?.length ? { body, events: gzipSync(events, { level: 1 }) } : { body };
    if (await store.journal.append(runId, tip.next, clock.randomId(), parts, events.length > EVENT_PAGE_BYTES))
      return entry.progress;
  }
}
