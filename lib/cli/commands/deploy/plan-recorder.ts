// A view that passes a preview on to another view, and keeps its plan and diagnostics for a plan file or a pull
// request's comment.
import type { RunInfo } from '../../../contract/runs.ts';
import { inDoubtDiagnostic, resultDiagnostic, sortDiagnostics } from '../../../display/results.ts';
import { type PlannedEvent, type PlanReport, sortPlan } from '../../../display/steps.ts';
import type { Diagnostic } from '../../../model/diagnostics.ts';
import type { RunEvent } from '../../../model/events.ts';
import { formatStackName } from '../../../model/names.ts';
import type { RunResult } from '../../../model/runs.ts';
import type { ValueMap } from '../../../model/values.ts';
import type { RunView } from '../../run/view.ts';

export class PlanRecorder implements RunView {
  stack?: string;
  /** Of the last run that was shown. */
  runId?: string;
  result?: RunResult;
  /** Set once the preview has succeeded. */
  plan?: PlanReport;
  readonly #changes: PlannedEvent[] = [];
  readonly #said: Diagnostic[] = [];
  readonly #view: RunView;

  constructor(view: RunView) {
    this.#view = view;
  }

  get diagnostics(): Diagnostic[] {
    return sortDiagnostics(this.#said);
  }

  begin(run: RunInfo): void {
    this.stack = formatStackName(run.stack);
    this.runId = run.id;
    this.#view.begin(run);
  }

  show(events: RunEvent[], waitingFor: RunInfo[]): void {
    for (const event of events) {
      if (event.type === 'pass') this.#changes.length = 0;
      if (event.type === 'planned') this.#changes.push(event);
      if (event.type === 'diagnostic') this.#said.push(event.diagnostic);
      if (event.type === 'in-doubt') this.#said.push(inDoubtDiagnostic(event.urn, event.inputs));
      if (event.type === 'summary' && event.succeeded) {
        const { counts, records, outputs, drift } = event;
        this.plan = { changes: sortPlan(this.#changes), counts, records, outputs, drift };
      }
    }
    this.#view.show(events, waitingFor);
  }

  notice(text: string): void {
    this.#view.notice(text);
  }

  report(diagnostic: Diagnostic): void {
    this.#view.report(diagnostic);
  }

  end(result: RunResult, revealed?: ValueMap): void {
    this.result = result;
    const problem = resultDiagnostic(result, this.#said.filter(({ severity }) => severity === 'error').length);
    if (problem) this.#said.push(problem);
    this.#view.end(result, revealed);
  }

  leave(): void {
    this.#view.leave();
  }
}
