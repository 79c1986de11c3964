// A run for a person: live progress on a terminal, plain lines anywhere else.

import { isDeepStrictEqual } from 'node:util';
import type { RunInfo } from '../../contract/api.ts';
import { isFailure } from '../../display/steps.ts';
import { renderDiagnostic } from '../../display/terminal/diagnostics.ts';
import { renderDriftAndPlan, renderDriftCounts } from '../../display/terminal/drift.ts';
import type { CallEvent, Planned, PluginUsed, Started, Summary } from '../../display/terminal/events.ts';
import { renderCall, renderProgress, renderStillRunning } from '../../display/terminal/progress.ts';
import {
  describeWait,
  inDoubtDiagnostic,
  outputValues,
  renderCounts,
  renderOutputChanges,
  renderOutputs,
  renderPlugins,
  resultDiagnostic,
} from '../../display/terminal/summary.ts';
import { duration, oneLine, plural } from '../../display/terminal/text.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Drift, RunEvent } from '../../model/events.ts';
import { formatStackName } from '../../model/names.ts';
import type { RunResult } from '../../model/runs.ts';
import { mapValues, reveal, type ValueMap } from '../../model/values.ts';
import type { Output } from '../output.ts';
import { Screen } from './screen.ts';
import type { RunView, ViewOptions } from './view.ts';

/** Where nothing is redrawn, a slow call is mentioned this often. CI services end a job that stays silent. */
const REMINDER_MS = 30_000;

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

/** What is known so far of the run being shown. */
class Story {
  activity = 'Starting';
  wait = '';
  plan: Planned[] = [];
  plugins: PluginUsed[] = [];
  /** Held back until the pass ends, so that they are not lost among other lines. */
  diagnostics: Diagnostic[] = [];
  /** The apply pass repeats the plan pass's warnings. */
  readonly reported = new Set<string>();
  errors = 0;
  applied?: Summary;
  readonly running = new Map<string, { event: Started; remindAtMs: number }>();
  /** Written together, since a write costs more than its line. */
  readonly callLines: string[] = [];
  finished = 0;
  failed = 0;

  constructor(readonly run: RunInfo) {}
}

export class TextView implements RunView {
  private readonly screen: Screen;
  private story?: Story;
  /** A refresh that follows its preview most often finds the same. */
  private lastDrift?: Drift[];

  constructor(
    private readonly output: Output,
    private readonly options: ViewOptions = {},
  ) {
    this.screen = new Screen(output);
  }

  begin(run: RunInfo): void {
    this.story = new Story(run);
    const title = TITLES[run.kind]?.[run.readOnly ? 0 : 1] ?? 'Editing the state of';
    const id = run.readOnly ? '' : this.output.paint('dim', ` (run ${oneLine(run.id)})`);
    this.screen.gap();
    this.screen.print([this.output.paint('bold', `${title} ${formatStackName(run.stack)}`) + id]);
    const link = this.options.linkTo?.(run.id);
    if (link) this.notice(`View it at ${link}`);
    this.screen.gap();
  }

  show(events: RunEvent[], waitingFor: RunInfo[]): void {
    const { story } = this;
    if (!story) return;
    const wait = waitingFor.length > 0 ? describeWait(waitingFor) : '';
    if (wait !== '' && wait !== story.wait) this.screen.block([wait]);
    story.wait = wait;
    for (const event of events) this.take(story, event);
    this.printCalls(story);
    if (this.output.live) this.drawProgress(story);
    else this.remind(story);
  }

  notice(text: string): void {
    this.output.note(text);
  }

  report(diagnostic: Diagnostic): void {
    this.output.report(diagnostic);
  }

  end(result: RunResult, revealed?: ValueMap): void {
    const { story, screen } = this;
    if (!story) return;
    const { paint } = this.output;
    const { applied, run } = story;
    const succeeded = result.status === 'succeeded';
    this.closePass(story);
    const problem = resultDiagnostic(result, story.errors);
    if (problem) this.report(problem);
    if (result.status === 'refused' || result.status === 'stale') return;

    if (!run.readOnly || !succeeded) screen.gap();
    if (applied && succeeded && ['up', 'destroy'].includes(run.kind) && !this.options.suppressOutputs) {
      screen.block(renderOutputs(revealed ? mapValues(revealed, reveal) : outputValues(applied.outputs), paint));
    }
    const elapsed = duration(result.atMs - run.createdAtMs);
    const failure = story.errors > 0 ? ` with ${plural(story.errors, 'error')}` : '';
    const verdict = result.status === 'cancelled' ? 'Cancelled' : `Failed${failure}`;
    if (applied && ['up', 'destroy', 'import'].includes(run.kind))
      screen.print([renderCounts('apply', applied.counts, paint, { records: applied.records })]);
    if (applied && run.kind === 'refresh') screen.print([renderDriftCounts('apply', applied.counts, paint)]);
    if (run.kind === 'resolve' && result.counts.import)
      screen.print([`Adopted ${plural(result.counts.import, 'resource')}.`]);
    screen.print(renderPlugins(story.plugins, paint));
    if (!succeeded) screen.print([paint('red', `${verdict} after ${elapsed}`)]);
    else if (run.kind === 'validate') screen.print([paint('green', 'The program is valid')]);
    else if (!run.readOnly) screen.print([paint('green', `Succeeded in ${elapsed}`)]);
    screen.draw([]);
  }

  leave(): void {
    this.screen.draw([]);
    if (this.story) this.flushDiagnostics(this.story);
  }

  private take(story: Story, event: RunEvent): void {
    switch (event.type) {
      case 'pass':
        story.activity = story.run.kind === 'refresh' ? 'Reading' : event.pass === 'plan' ? 'Planning' : 'Applying';
        break;
      case 'plugin':
        story.plugins.push(event);
        break;
      case 'planned':
        story.plan.push(event);
        break;
      case 'in-doubt':
        if (!event.finding) story.diagnostics.push(inDoubtDiagnostic(event.urn, event.inputs));
        break;
      case 'diagnostic':
        story.diagnostics.push(event.diagnostic);
        // While resources are changing, a person may want to cancel on hearing it.
        // A note about the run itself may say why nothing is happening.
        if (story.activity === 'Applying' || (event.diagnostic.severity === 'info' && !event.diagnostic.urn))
          this.flushDiagnostics(story);
        break;
      case 'summary':
        this.takeSummary(story, event);
        break;
      default:
        this.takeCall(story, event);
    }
  }

  private takeCall(story: Story, event: CallEvent): void {
    const key = `${event.operation} ${event.urn}`;
    if (event.type === 'started') story.running.set(key, { event, remindAtMs: Date.now() + REMINDER_MS });
    else story.running.delete(key);
    if (event.type === 'finished') story.finished++;
    if (isFailure(event)) story.failed++;
    if (event.type !== 'started' || !this.output.live) story.callLines.push(renderCall(event, this.output.paint));
  }

  private printCalls(story: Story): void {
    this.screen.print(story.callLines.splice(0));
  }

  private takeSummary(story: Story, summary: Summary): void {
    const { paint } = this.output;
    const isRepeat = summary.pass === 'apply' && isDeepStrictEqual(summary.drift, this.lastDrift);
    this.lastDrift = summary.drift;
    this.closePass(story, isRepeat ? undefined : summary.drift);
    this.screen.gap();
    if (summary.pass === 'apply') story.applied = summary;
    else if (summary.succeeded && story.run.kind === 'refresh') {
      if (story.run.readOnly) this.screen.print([renderDriftCounts('plan', summary.counts, paint)]);
    } else if (summary.succeeded && ['up', 'destroy'].includes(story.run.kind)) {
      if (!this.options.suppressOutputs) this.screen.block(renderOutputChanges(summary.outputs, paint));
      this.screen.print([renderCounts('plan', summary.counts, paint, summary)]);
      if (!story.run.readOnly) this.screen.gap();
    }
  }

  private closePass(story: Story, drift?: Drift[]): void {
    this.printCalls(story);
    this.screen.block(renderDriftAndPlan(drift, story.plan, this.output.paint));
    story.plan = [];
    story.running.clear();
    this.flushDiagnostics(story);
  }

  private flushDiagnostics(story: Story): void {
    this.printCalls(story);
    for (const diagnostic of story.diagnostics.splice(0)) {
      const text = renderDiagnostic(diagnostic, this.output.paint).join('\n');
      if (story.reported.has(text)) continue;
      story.reported.add(text);
      if (diagnostic.severity === 'error') story.errors++;
      this.report(diagnostic);
    }
  }

  private drawProgress({ run, wait, activity, running, finished, failed }: Story): void {
    const nowMs = Date.now();
    const progress = {
      activity: wait ? 'Queued' : activity,
      elapsedMs: nowMs - run.createdAtMs,
      running: [...running.values()].map(({ event }) => ({ event, elapsedMs: nowMs - event.atMs })),
      finished,
      failed,
    };
    this.screen.draw(renderProgress(progress, this.screen.rows, this.output.paint));
  }

  private remind({ running }: Story): void {
    const nowMs = Date.now();
    for (const call of running.values()) {
      if (nowMs < call.remindAtMs) continue;
      call.remindAtMs = nowMs + REMINDER_MS;
      this.screen.print([renderStillRunning(call.event, nowMs - call.event.atMs, this.output.paint)]);
    }
  }
}
