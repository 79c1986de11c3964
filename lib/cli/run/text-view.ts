// Shows a run to a person: with live progress on a terminal, and as plain lines anywhere else.

import { isDeepStrictEqual } from 'node:util';
import type { RunInfo } from '../../contract/runs.ts';
import { READERS_AFFECTED } from '../../display/downstream.ts';
import { inDoubtDiagnostic, outputValues, resultDiagnostic } from '../../display/results.ts';
import {
  type CallEvent,
  isFailure,
  type PlannedEvent,
  type PluginUsed,
  type Started,
  type Summary,
} from '../../display/steps.ts';
import { renderDiagnostic } from '../../display/terminal/diagnostics.ts';
import { renderDriftAndPlan, renderDriftCounts } from '../../display/terminal/plan.ts';
import { renderCall, renderProgress, renderStillRunning } from '../../display/terminal/progress.ts';
import {
  describeWait,
  renderCounts,
  renderOutputChanges,
  renderOutputs,
  renderPlugins,
} from '../../display/terminal/summary.ts';
import { oneLine } from '../../display/terminal/text.ts';
import { duration, plural } from '../../display/text.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Drift, RunEvent } from '../../model/events.ts';
import { formatStackName } from '../../model/names.ts';
import type { RunResult } from '../../model/runs.ts';
import { mapValues, reveal, type ValueMap } from '../../model/values.ts';
import type { Output } from '../output.ts';
import { Screen } from './screen.ts';
import type { RunView, ViewOptions } from './view.ts';

/**
 * Without live progress, a slow provider call is mentioned this often, because CI services end a job that stays silent.
 */
export const REMINDER_MS = 30_000;

const ACTIVITIES = { plan: 'Planning', apply: 'Applying' } as const;

const TITLES: Record<string, [preview: string, change: string]> = {
  up: ['Previewing', 'Updating'],
  destroy: ['Previewing the destroy of', 'Destroying'],
  refresh: ['Checking for drift in', 'Refreshing'],
  validate: ['Validating', 'Validating'],
  look: ['Looking for the creates in doubt of', 'Looking for the creates in doubt of'],
  resolve: ['Settling the doubts of', 'Settling the doubts of'],
  import: ['Importing into', 'Importing into'],
  'import-state': ['Importing a state into', 'Importing a state into'],
};

/** The note on a plan's readers belongs after the plan. */
const isNoteOnTheRun = ({ severity, urn, summary }: Diagnostic): boolean =>
  severity === 'info' && !urn && summary !== READERS_AFFECTED;

/** What is known so far of the run being shown. */
class ShownRun {
  activity = 'Starting';
  wait = '';
  plan: PlannedEvent[] = [];
  plugins: PluginUsed[] = [];
  /** Diagnostics are mostly held back until the pass ends, so that they are not lost among other lines. */
  diagnostics: Diagnostic[] = [];
  /**
   * The diagnostics that have been printed. The apply pass repeats the plan pass's warnings, which are shown only once.
   */
  readonly reported = new Set<string>();
  errors = 0;
  applied?: Summary;
  readonly running = new Map<string, { event: Started; remindAtMs: number }>();
  /** Lines about provider calls, which are collected and written together because each write is costly. */
  readonly callLines: string[] = [];
  finished = 0;
  failed = 0;

  constructor(readonly run: RunInfo) {}
}

export class TextView implements RunView {
  readonly #screen: Screen;
  #shown?: ShownRun;
  /**
   * The drift that was last shown. A refresh usually finds the same drift as its preview, and then does not print it
   * again.
   */
  #lastDrift?: Drift[];
  readonly #output: Output;
  readonly #options: ViewOptions;

  constructor(output: Output, options: ViewOptions = {}) {
    this.#output = output;
    this.#options = options;
    this.#screen = new Screen(output);
  }

  begin(run: RunInfo): void {
    this.#shown = new ShownRun(run);
    const title = TITLES[run.kind]?.[run.readOnly ? 0 : 1] ?? 'Editing the state of';
    const id = run.readOnly ? '' : this.#output.paint('dim', ` (run ${oneLine(run.id)})`);
    this.#screen.gap();
    this.#screen.print([this.#output.paint('bold', `${title} ${formatStackName(run.stack)}`) + id]);
    const link = this.#options.linkTo?.(run.id);
    if (link) this.notice(`View it at ${link}`);
    if (run.assumes?.length)
      this.notice('It reads outputs that other stacks have only planned, and cannot be applied.');
    this.#screen.gap();
  }

  show(events: RunEvent[], waitingFor: RunInfo[]): void {
    const shown = this.#shown;
    if (!shown) return;
    const wait = waitingFor.length > 0 ? describeWait(waitingFor) : '';
    if (wait !== '' && wait !== shown.wait) this.#screen.block([wait]);
    shown.wait = wait;
    for (const event of events) this.#take(shown, event);
    this.#printCalls(shown);
    if (this.#output.live) this.#drawProgress(shown);
    else this.#remind(shown);
  }

  notice(text: string): void {
    this.#output.note(text);
  }

  report(diagnostic: Diagnostic): void {
    this.#output.report(diagnostic);
  }

  end(result: RunResult, revealed?: ValueMap): void {
    const [shown, screen] = [this.#shown, this.#screen];
    if (!shown) return;
    const { paint } = this.#output;
    const { applied, run } = shown;
    const succeeded = result.status === 'succeeded';
    this.#closePass(shown);
    const problem = resultDiagnostic(result, shown.errors);
    if (problem) this.report(problem);
    if (result.status === 'refused' || result.status === 'stale') return;

    if (!run.readOnly || !succeeded) screen.gap();
    if (applied && succeeded && ['up', 'destroy'].includes(run.kind) && !this.#options.suppressOutputs) {
      screen.block(renderOutputs(revealed ? mapValues(revealed, reveal) : outputValues(applied.outputs), paint));
    }
    const elapsed = duration(result.atMs - run.createdAtMs);
    const failure = shown.errors > 0 ? ` with ${plural(shown.errors, 'error')}` : '';
    const verdict = result.status === 'cancelled' ? 'Cancelled' : `Failed${failure}`;
    if (applied && ['up', 'destroy', 'import'].includes(run.kind))
      screen.print([renderCounts('apply', applied.counts, paint, { records: applied.records })]);
    if (applied && run.kind === 'refresh') screen.print([renderDriftCounts('apply', applied.counts, paint)]);
    if (run.kind === 'resolve' && result.counts.import)
      screen.print([`Adopted ${plural(result.counts.import, 'resource')}.`]);
    screen.print(renderPlugins(shown.plugins, paint));
    if (!succeeded) screen.print([paint('red', `${verdict} after ${elapsed}`)]);
    else if (run.kind === 'validate') screen.print([paint('green', 'The program is valid')]);
    else if (!run.readOnly) screen.print([paint('green', `Succeeded in ${elapsed}`)]);
    screen.draw([]);
  }

  leave(): void {
    this.#screen.draw([]);
    if (this.#shown) this.#flushDiagnostics(this.#shown);
  }

  #take(shown: ShownRun, event: RunEvent): void {
    switch (event.type) {
      case 'pass':
        shown.activity = shown.run.kind === 'refresh' ? 'Reading' : ACTIVITIES[event.pass];
        shown.plan = [];
        break;
      case 'plugin':
        shown.plugins.push(event);
        break;
      case 'planned':
        shown.plan.push(event);
        break;
      case 'in-doubt':
        if (!event.finding) shown.diagnostics.push(inDoubtDiagnostic(event.urn, event.inputs));
        break;
      case 'diagnostic':
        shown.diagnostics.push(event.diagnostic);
        // Two kinds are shown at once: any diagnostic during an apply, since the user may want to cancel, and
        // a note about the run itself, which may explain why nothing is happening.
        // So is a policy's verdict, which comes after the plan and before its apply.
        if (shown.activity === 'Applying' || event.diagnostic.policy || isNoteOnTheRun(event.diagnostic))
          this.#flushDiagnostics(shown);
        break;
      case 'summary':
        this.#takeSummary(shown, event);
        break;
      default:
        this.#takeCall(shown, event);
    }
  }

  #takeCall(shown: ShownRun, event: CallEvent): void {
    const key = `${event.operation} ${event.urn}`;
    if (event.type === 'started') shown.running.set(key, { event, remindAtMs: Date.now() + REMINDER_MS });
    else shown.running.delete(key);
    if (event.type === 'finished') shown.finished++;
    if (isFailure(event)) shown.failed++;
    if (event.type !== 'started' || !this.#output.live) shown.callLines.push(renderCall(event, this.#output.paint));
  }

  #printCalls(shown: ShownRun): void {
    this.#screen.print(shown.callLines.splice(0));
  }

  #takeSummary(shown: ShownRun, summary: Summary): void {
    const { paint } = this.#output;
    const isRepeat = summary.pass === 'apply' && isDeepStrictEqual(summary.drift, this.#lastDrift);
    this.#lastDrift = summary.drift;
    this.#closePass(shown, isRepeat ? undefined : summary.drift);
    this.#screen.gap();
    if (summary.pass === 'apply') shown.applied = summary;
    else if (summary.succeeded && shown.run.kind === 'refresh') {
      if (shown.run.readOnly) this.#screen.print([renderDriftCounts('plan', summary.counts, paint)]);
    } else if (summary.succeeded && ['up', 'destroy'].includes(shown.run.kind)) {
      if (!this.#options.suppressOutputs) this.#screen.block(renderOutputChanges(summary.outputs, paint));
      this.#screen.print([renderCounts('plan', summary.counts, paint, summary)]);
      if (!shown.run.readOnly) this.#screen.gap();
    }
  }

  #closePass(shown: ShownRun, drift?: Drift[]): void {
    this.#printCalls(shown);
    this.#screen.block(renderDriftAndPlan(drift, shown.plan, this.#output.paint));
    shown.plan = [];
    shown.running.clear();
    this.#flushDiagnostics(shown);
  }

  #flushDiagnostics(shown: ShownRun): void {
    this.#printCalls(shown);
    for (const diagnostic of shown.diagnostics.splice(0)) {
      const text = renderDiagnostic(diagnostic, this.#output.paint).join('\n');
      if (shown.reported.has(text)) continue;
      shown.reported.add(text);
      if (diagnostic.severity === 'error') shown.errors++;
      this.report(diagnostic);
    }
  }

  #drawProgress({ run, wait, activity, running, finished, failed }: ShownRun): void {
    const nowMs = Date.now();
    const progress = {
      activity: wait ? 'Queued' : activity,
      elapsedMs: nowMs - run.createdAtMs,
      running: [...running.values()].map(({ event }) => ({ event, elapsedMs: nowMs - event.atMs })),
      finished,
      failed,
    };
    this.#screen.draw(renderProgress(progress, this.#screen.rows, this.#output.paint));
  }

  #remind({ running }: ShownRun): void {
    const nowMs = Date.now();
    for (const call of running.values()) {
      if (nowMs < call.remindAtMs) continue;
      call.remindAtMs = nowMs + REMINDER_MS;
      this.#screen.print([renderStillRunning(call.event, nowMs - call.event.atMs, this.#output.paint)]);
    }
  }
}
