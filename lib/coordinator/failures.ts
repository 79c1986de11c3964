// What becomes of a run whose coordinators keep failing. It is tried again, then wound down, and at last salvaged.
import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import { NewerFormatError } from '../model/formats.ts';
import { ThrottledError } from '../store/ports.ts';
import type { RunFailure, RunRecord } from '../store/runs.ts';

/** An outage may pass, and so may whatever kills a coordinator. With the pauses between, this takes seven minutes. */
const MAX_OUTAGES = 12;
/** An error of our own comes again from the same journal. */
const MAX_ERRORS = 2;
const WIND_DOWN_TRIES = 2;
const MAX_PAUSE_SECONDS = 60;
const MAX_CAUSE_LENGTH = 300;

/** With `wind down`, no new step starts. With `salvage`, even results are left for the next run to read. */
export type Recourse = 'go on' | 'wind down' | 'salvage';

/** The SDK marks each of its errors, and a broken download has a system's code. A newer format awaits an upgrade. */
function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    '$metadata' in error ||
    /^E[A-Z]+$/.test(String((error as NodeJS.ErrnoException).code)) ||
    error instanceof ThrottledError ||
    error instanceof NewerFormatError
  );
}

/** Node's messages can quote a value, which may be a secret. */
function causeOf(error: unknown): string {
  if (error instanceof UserError) return error.message.slice(0, MAX_CAUSE_LENGTH);
  const text = `${error instanceof Error ? `${error.name}: ` : ''}${messageOf(error)}`;
  return (isOutage(error) ? text : text.replace(/\s*(["'`\n]|Received ).*/s, '')).slice(0, MAX_CAUSE_LENGTH);
}

export function failureAfter({ failure }: RunRecord, error: unknown): RunFailure {
  const outage = isOutage(error);
  // The errors of an outage do not count against the run once it is over.
  const earlier = failure && (outage || !failure.outage) ? failure.count : 0;
  return { cause: causeOf(error), outage, count: earlier + 1 };
}

const limitOf = ({ outage }: RunFailure): number => (outage ? MAX_OUTAGES : MAX_ERRORS);

export function pauseSecondsAfter(failure: RunFailure): number {
  const quickTries = failure.outage ? 1 : MAX_ERRORS + WIND_DOWN_TRIES;
  return Math.min(2 ** Math.max(failure.count - quickTries, 0) - 1, MAX_PAUSE_SECONDS);
}

/** `idleHops` excuses coordinators whose clocks disagree: they push each other off the lease, but the run moves on. */
export function recourseOf({ failure, crashes }: RunRecord, idleHops: number): Recourse {
  const excess = Math.max(Math.min(crashes, idleHops) - MAX_OUTAGES, failure ? failure.count - limitOf(failure) : -1);
  return excess < 0 ? 'go on' : excess < WIND_DOWN_TRIES ? 'wind down' : 'salvage';
}

export function failureDiagnostic({ id, failure }: RunRecord, outcome: string): Diagnostic {
  const cause = failure?.cause ?? 'it dies without a word, perhaps for want of memory or time';
  const detail = `${outcome} The coordinator's log has more, under the run id ${id}.`;
  return errorDiagnostic(`The coordinator keeps failing on this run: ${cause}`, detail);
}
