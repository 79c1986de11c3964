// Where a run's story goes: to a person, or to a program.
import type { RunInfo } from '../../contract/runs.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { RunEvent } from '../../model/events.ts';
import type { RunResult } from '../../model/runs.ts';
import type { ValueMap } from '../../model/values.ts';

export interface ViewOptions {
  suppressOutputs?: boolean;
  /** A run's page in the console. */
  linkTo?: (runId: string) => string | undefined;
}

/** One view may show several runs in turn, such as a preview and then its apply. */
export interface RunView {
  begin(run: RunInfo): void;
  /** Each page of events, empty or not, with the runs that this one is queued behind. */
  show(events: RunEvent[], waitingFor: RunInfo[]): void;
  notice(text: string): void;
  report(diagnostic: Diagnostic): void;
  /** `revealed` replaces the run's masked outputs, and its secrets are shown. */
  end(result: RunResult, revealed?: ValueMap): void;
  /** The CLI leaves, and the run goes on. */
  leave(): void;
}
