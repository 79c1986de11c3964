// What the service and its clients share about carrying a preview into the stacks that read its outputs.
import { z } from 'zod';

/** In a cycle, a stack is previewed again whenever the outputs that it reads change, but only this many times in all. */
export const MAX_ROUNDS = 3;

/** A downstream preview is stopped once no client has asked after it for this long. */
export const UNWATCHED_MS = 2 * 60_000;

/** What happens to one output that a stack reads. Its value is never given, since it may be secret. */
export const ChangedOutputSchema = z.object({
  name: z.string(),
  /** `unknown` means that only the apply gives the value, and `withheld` that it becomes a secret which the reader is refused. */
  change: z.enum(['added', 'changed', 'unknown', 'removed', 'withheld']),
});
export type ChangedOutput = z.infer<typeof ChangedOutputSchema>;

/** The outputs of one stack that change for a reader. */
export const ChangedReadSchema = z.object({
  stack: z.string(),
  outputs: z.array(ChangedOutputSchema),
  /** How many are left out of `outputs` for length. */
  more: z.int().optional(),
  /** The reader's program does not show which outputs it reads, so every one counts. */
  mayReadAny: z.literal(true).optional(),
});
export type ChangedRead = z.infer<typeof ChangedReadSchema>;

/**
 * What a change comes to for a stack downstream, gravest first.
 *
 * - `breaks`: its preview fails with an error that its baseline does not have.
 * - `undecided`: it cannot be planned until an output is known.
 * - `broken`: its preview fails just as it does without the change.
 * - `unfinished`: its preview is under way, or was stopped.
 */
export const VERDICTS = ['breaks', 'changes', 'undecided', 'broken', 'unchanged', 'unfinished', 'skipped'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** The summary of a note whose detail names a stack that the run has read. Only a run with `namesReads` has these. */
export const STACK_READ = 'Reads the outputs of another stack';
