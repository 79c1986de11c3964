// Turns the pulumi CLI's engine events into a run's events and counts. Only URNs and ids are kept, because properties
// and diagnostics can quote a secret that the CLI has not masked.

import { z } from 'zod';
import type { EngineEvent } from '../../contract/pulumi-updates.ts';
import { type Counts, CountsSchema, type Operation, type RunEvent } from '../../model/events.ts';
import { isProviderType, parseUrn } from '../../model/names.ts';
import { own } from '../../model/values.ts';

/**
 * This many batches are remembered, to recognise a repeat. The CLI has up to three in flight, and repeats each at most
 * three times.
 */
const REMEMBERED_BATCHES = 16;
/** Every journal entry repeats the start times of the calls in flight, so only this many calls are timed. */
const TIMED_CALLS = 50;

/** What has to be remembered from one batch of events to the next. */
export const TallySchema = z.object({
  /** Counts the steps that have finished, until the CLI's own summary replaces the counts and sets `summed`. */
  counts: CountsSchema,
  summed: z.boolean(),
  /** The first sequence number of each recent batch. */
  batches: z.array(z.int()),
  /** When each call in flight began, by its operation and URN. */
  startedAtMs: z.array(z.tuple([z.string(), z.number()])),
});
export type Tally = z.infer<typeof TallySchema>;

const NO_TALLY: Tally = { counts: {}, summed: false, batches: [], startedAtMs: [] };
const COUNTED = ['create', 'update', 'replace', 'delete', 'import', 'same'] as const;
const CALLS: Record<string, { operation: Operation; replacing?: true }> = {
  create: { operation: 'create' },
  update: { operation: 'update' },
  delete: { operation: 'delete' },
  'create-replacement': { operation: 'create', replacing: true },
  'delete-replaced': { operation: 'delete', replacing: true },
};

/** Keeps those of Pulumi's counts for which a run's counts have a name. */
export function sharedCounts(counts: Record<string, number | undefined>): Counts {
  return Object.fromEntries(COUNTED.flatMap((op) => (counts[op] ? [[op, counts[op]]] : [])));
}

function callEvent(event: EngineEvent, startedAtMs: Map<string, number>): RunEvent | undefined {
  const step = (event.resourcePreEvent ?? event.resOutputsEvent ?? event.resOpFailedEvent)?.metadata;
  const [call, state] = [step && own(CALLS, step.op), step?.new ?? step?.old];
  if (!step || !call || !state?.custom || isProviderType(parseUrn(step.urn).type)) return undefined;
  const common = { ...call, urn: step.urn, atMs: event.timestamp * 1000 };
  const key = `${call.operation} ${step.urn}`;
  if (event.resourcePreEvent) {
    startedAtMs.set(key, common.atMs);
    return { ...common, type: 'started' };
  }
  const elapsedMs = Math.max(0, common.atMs - (startedAtMs.get(key) ?? common.atMs));
  startedAtMs.delete(key);
  if (event.resOpFailedEvent) return { ...common, type: 'errored', elapsedMs };
  return { ...common, type: 'finished', id: state.id || undefined, elapsedMs };
}

function countsAfter({ counts, summed }: Tally, batch: EngineEvent[]): Pick<Tally, 'counts' | 'summed'> {
  const summary = batch.find((event) => event.summaryEvent)?.summaryEvent;
  if (summary) return { counts: sharedCounts(summary.resourceChanges ?? {}), summed: true };
  if (summed) return { counts, summed };
  const finished = (op: string): number => batch.filter((event) => event.resOutputsEvent?.metadata.op === op).length;
  return {
    counts: sharedCounts(Object.fromEntries(COUNTED.map((op) => [op, (counts[op] ?? 0) + finished(op)]))),
    summed,
  };
}

/** Returns the new tally and the batch's events. Undefined if the batch is empty, or is a repeat. */
export function takeBatch(batch: EngineEvent[], before = NO_TALLY): { tally: Tally; events: RunEvent[] } | undefined {
  const first = batch[0]?.sequence;
  if (first === undefined || before.batches.includes(first)) return undefined;
  const startedAtMs = new Map(before.startedAtMs);
  const events = batch.flatMap((event) => callEvent(event, startedAtMs) ?? []);
  const tally = {
    ...countsAfter(before, batch),
    batches: [...before.batches, first].slice(-REMEMBERED_BATCHES),
    startedAtMs: [...startedAtMs].slice(0, TIMED_CALLS),
  };
  return { tally, events };
}
