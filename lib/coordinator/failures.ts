// Decides what becomes of a run on which coordinators keep failing, since every run must end and free its lock. The run
// is first tried again, then wound down, and at last salvaged. The counts are kept in the run's record.

import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import { NewerFormatError } from '../model/formats.ts';
import { ThrottledError } from '../store/ports.ts';
import type { RunFailure, RunRecord } from '../store/runs.ts';

/**
 * The tries that an outage gets, since it may pass. With the pauses between them they take seven minutes. Coordinators
 * that die without a word get as many.
 */
const MAX_OUTAGES = 12;
/** The tries that any other error gets. It is likely a bug, which the same journal will bring about again. */
const MAX_ERRORS = 2;
const WIND_DOWN_TRIES = 2;
const MAX_PAUSE_SECONDS = 60;
const MAX_CAUSE_LENGTH = 300;

/**
 * - `go on`: the run goes on as usual.
 * - `wind down`: no new step starts, and the steps in flight are recorded.
 * - `salvage`: the engine is left out too, and the next run finds out what the steps in flight did.
 */
export type Recourse = 'go on' | 'wind down' | 'salvage';

/**
 * Whether an error may pass by itself. The AWS SDK puts `$metadata` on each of its errors, a broken download has a
 * system code such as ECONNRESET, and a format that is too new can be read once the upgrade has reached this function.
 */
function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    '$metadata' in error ||
    /^E[A-Z]+$/.test(String((error as NodeJS.ErrnoException).code)) ||
    error instanceof ThrottledError ||
    error instanceof NewerFormatError
  );
}

/**
 * The cause is stored in clear and shown to clients. An unforeseen error's message can quote a value, which may be a
 * secret, so it is cut off where a quotation could begin.
 */
function causeOf(error: unknown): string {
  if (error instanceof UserError) return error.message.slice(0, MAX_CAUSE_LENGTH);
  const text = `${error instanceof Error ? `${error.name}: ` : ''}${messageOf(error)}`;
  return (isOutage(error) ? text : text.replace(/\s*(["'`\n]|Received ).*/s, '')).slice(0, MAX_CAUSE_LENGTH);
}

/** The run's failure record after one more coordinator has failed with this error. */
export function failureAfter({ failure }: RunRecord, error: unknown): RunFailure {
  const outage = isOutage(error);
  // The count starts afresh when an outage gives way to another kind of error, whose limit is much lower.
  const earlier = failure && (outage || !failure.outage) ? failure.count : 0;
  return { cause: causeOf(error), outage, count: earlier + 1 };
}

const limitOf = ({ outage }: RunFailure): number => (outage ? MAX_OUTAGES : MAX_ERRORS);

/** How long to wait before the next try. The first tries follow at once, and then the pause doubles. */
export function pauseSecondsAfter(failure: RunFailure): number {
  const quickTries = failure.outage ? 1 : MAX_ERRORS + WIND_DOWN_TRIES;
  return Math.min(2 ** Math.max(failure.count - quickTries, 0) - 1, MAX_PAUSE_SECONDS);
}

/**
 * A crash counts only if the journal has not grown since, which is what `idleHops` tells. Coordinators whose clocks
 * disagree take the lease from each other, and that looks like a series of crashes although the run is moving.
 */
export function recourseOf({ failure, crashes }: RunRecord, idleHops: number): Recourse {
  const excessCrashes = Math.min(crashes, idleHops) - MAX_OUTAGES;
  const excess = failure ? Math.max(excessCrashes, failure.count - limitOf(failure)) : excessCrashes;
  if (excess < 0) return 'go on';
  return excess < WIND_DOWN_TRIES ? 'wind down' : 'salvage';
}

export function failureDiagnostic({ id, failure }: RunRecord, aftermath: string): Diagnostic {
  const cause = failure?.cause ?? 'it dies without a word, perhaps for want of memory or time';
  const detail = `${aftermath} The coordinator's log has more, under the run id ${id}.`;
  return errorDiagnostic(`The coordinator keeps failing on this run: ${cause}`, detail);
}
