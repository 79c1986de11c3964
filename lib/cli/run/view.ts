// The interface through which a run is shown. text-view.ts implements it for people, and json-view.ts for programs.
import type { RunInfo } from '../../contract/runs.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { RunEvent } from '../../model/events.ts';
import type { RunResult } from '../../model/runs.ts';
import type { ValueMap } from '../../model/values.ts';

export interface ViewOptions {
  suppressOutputs?: boolean;
  /** Returns the URL of a run's page in the console. */
  linkTo?: (runId: string) => string | undefined;
}

/** One view may show several runs in turn, such as a preview and then its apply. */
export interface RunView {
  begin(run: RunInfo): void;
  /** Called for each page of events, even an empty one, with the runs that this run is queued behind. */
  show(events: RunEvent[], waitingFor: RunInfo[]): void;
  notice(text: string): void;
  report(diagnostic: Diagnostic): void;
  /**
   * `revealed` holds the stack's outputs with their secrets decrypted, to be shown in place of the run's masked
   * outputs.
   */
  end(result: RunResult, revealed?: ValueMap): void;
  /** Called when the CLI stops showing a run without showing its result. */
  leave(): void;
}
