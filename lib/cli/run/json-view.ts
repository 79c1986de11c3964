// Shows a run to a program, as one JSON message per line.
import type { RunInfo } from '../../contract/runs.ts';
import {
  callMessage,
  changeSummaryMessage,
  diagnosticMessage,
  doubtMessage,
  driftMessages,
  envelope,
  outputsMessage,
  plannedMessage,
  plannedOutputsMessage,
  versionMessage,
} from '../../display/json/messages.ts';
import type { Message } from '../../display/json/schemas.ts';
import { inDoubtDiagnostic, outputValues, resultDiagnostic, sortDiagnostics } from '../../display/results.ts';
import { type PlannedEvent, type PluginUsed, type Summary, sortPlan } from '../../display/steps.ts';
import { describePlugin, describeWait } from '../../display/terminal/summary.ts';
import { compareText, toJson } from '../../display/text.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Counts, RunEvent } from '../../model/events.ts';
import { formatStackName, localPackageName } from '../../model/names.ts';
import type { RunResult } from '../../model/runs.ts';
import type { ValueMap } from '../../model/values.ts';
import type { Output } from '../output.ts';
import { VERSION } from '../version.ts';
import type { RunView, ViewOptions } from './view.ts';

export class JsonView implements RunView {
  #run?: RunInfo;
  #planning = false;
  // These arrive in whatever order workers finish, so they are held back and sorted to make the output repeatable.
  #plugins: PluginUsed[] = [];
  #diagnostics: Diagnostic[] = [];
  #plan: PlannedEvent[] = [];
  #applied?: Summary;
  #errors = 0;
  #lastWait = '';
  readonly #inDoubt = new Set<string>();
  #lines: string[] = [];
  readonly #output: Output;
  readonly #options: ViewOptions;

  constructor(output: Output, options: ViewOptions = {}) {
    this.#output = output;
    this.#options = options;
    this.#emit(versionMessage(VERSION));
    this.#flush();
  }

  begin(run: RunInfo): void {
    this.#run = run;
    this.#applied = undefined;
    this.#emitRun('submitted');
    this.#flush();
  }

  show(events: RunEvent[], waitingFor: RunInfo[]): void {
    const wait = waitingFor.length > 0 ? describeWait(waitingFor) : '';
    if (wait !== '' && wait !== this.#lastWait) {
      this.#emit({ '@message': wait, type: 'queued', waiting_for: waitingFor.map(({ id }) => id) });
    }
    this.#lastWait = wait;
    for (const event of events) this.#take(event);
    this.#flush();
  }

  notice(text: string): void {
    this.report({ severity: 'info', summary: text });
  }

  report(diagnostic: Diagnostic): void {
    this.#emit(diagnosticMessage(diagnostic));
    this.#flush();
  }

  end(result: RunResult, revealed?: ValueMap): void {
    this.#emitPlan();
    const problem = resultDiagnostic(result, this.#errors);
    if (problem) this.#emit(diagnosticMessage(problem));
    this.#emitRun(result.status);
    if (this.#applied) {
      this.#emit(
        changeSummaryMessage(this.#run?.kind === 'destroy' ? 'destroy' : 'apply', this.#changes(this.#applied)),
      );
      const outputs = revealed ?? outputValues(this.#applied.outputs);
      if (result.status === 'succeeded' && !this.#options.suppressOutputs)
        this.#emit(outputsMessage(outputs, revealed !== undefined));
    }
    this.#flush();
  }

  leave(): void {
    this.#emitPlan();
    this.#flush();
  }

  #take(event: RunEvent): void {
    if (event.type !== 'plugin' && event.type !== 'diagnostic') this.#emitPlugins();
    switch (event.type) {
      case 'pass':
        this.#planning = event.pass === 'plan';
        if (this.#planning) this.#plan.length = 0;
        break;
      case 'planned':
        this.#plan.push(event);
        break;
      case 'plugin':
        this.#plugins.push(event);
        break;
      case 'in-doubt':
        if (event.finding) this.#emit(doubtMessage({ ...event, finding: event.finding }), event.atMs);
        else if (!this.#inDoubt.has(event.urn))
          this.#emit(diagnosticMessage(inDoubtDiagnostic(event.urn, event.inputs)));
        this.#inDoubt.add(event.urn);
        break;
      case 'diagnostic':
        if (event.diagnostic.severity === 'error') this.#errors++;
        // A note about the run itself is not held back, since it may explain why nothing is happening.
        if (
          this.#planning &&
          !event.diagnostic.policy &&
          (event.diagnostic.urn || event.diagnostic.severity !== 'info')
        )
          this.#diagnostics.push(event.diagnostic);
        else this.#emit(diagnosticMessage(event.diagnostic), event.atMs);
        break;
      case 'summary':
        this.#takeSummary(event);
        break;
      default:
        this.#emit(callMessage(event), event.atMs);
    }
  }

  /** The counts for a `change_summary`. As in Terraform, a refresh counts as changing no resource. */
  #changes({ counts }: Summary): Counts {
    return this.#run?.kind === 'refresh' ? {} : counts;
  }

  #takeSummary(summary: Summary): void {
    this.#emitPlan(summary);
    if (summary.pass === 'apply') this.#applied = summary;
    // A plan that failed gets no counts, because a script would mistake them for those of a smaller, complete plan.
    else if (summary.succeeded && this.#run?.kind !== 'validate' && this.#run?.kind !== 'look') {
      this.#emit(changeSummaryMessage('plan', this.#changes(summary)), summary.atMs);
      if (!this.#options.suppressOutputs) this.#emit(plannedOutputsMessage(summary.outputs), summary.atMs);
    }
  }

  #emitPlugins(): void {
    for (const event of this.#plugins.splice(0).sort((a, b) => compareText(a.package, b.package))) {
      const plugin = { name: localPackageName(event.package), version: event.version, origin: event.origin };
      this.#emit({ '@message': describePlugin(event), type: 'plugin', plugin }, event.atMs);
    }
  }

  #emitPlan(summary?: Summary): void {
    this.#emitPlugins();
    for (const each of sortDiagnostics(this.#diagnostics.splice(0))) this.#emit(diagnosticMessage(each), summary?.atMs);
    for (const message of driftMessages(summary?.drift)) this.#emit(message, summary?.atMs);
    for (const step of sortPlan(this.#plan)) this.#emit(plannedMessage(step), step.atMs);
    this.#plan = [];
  }

  #emitRun(status: string): void {
    if (!this.#run) return;
    const { id, kind, stack } = this.#run;
    this.#emit({
      '@message': `Run ${id}: ${status}`,
      type: 'run',
      run: { id, kind, stack: formatStackName(stack), status, url: this.#options.linkTo?.(id) },
    });
  }

  #emit(message: Message, atMs = Date.now()): void {
    this.#lines.push(toJson(envelope(message, atMs)));
  }

  #flush(): void {
    this.#output.printRendered(this.#lines);
    this.#lines = [];
  }
}
