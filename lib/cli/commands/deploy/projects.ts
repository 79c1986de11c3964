// `updraft preview`, `up` and `destroy` under --all or --changed-since: one stack of each of several projects, one after
// another in the order in which they read each other.
import assert from 'node:assert';
import { type DownstreamReport, hasFailed } from '../../../display/downstream.ts';
import { envelope } from '../../../display/json/messages.ts';
import { projectMessages } from '../../../display/json/projects.ts';
import { isFailure, type ProjectOutcome, type ProjectsReport } from '../../../display/projects.ts';
import { downstreamComment } from '../../../display/terminal/downstream-markdown.ts';
import { renderMarkdown } from '../../../display/terminal/markdown.ts';
import { renderProjects, renderProjectsComment } from '../../../display/terminal/projects.ts';
import { toJson } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import type { RunResult } from '../../../model/runs.ts';
import { MAX_DOWNSTREAM_STACKS } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';
import { type Found, findProjects, type Member } from '../../projects/find.ts';
import { HeldView } from '../../projects/held-view.ts';
import { Order } from '../../projects/order.ts';
import { previewDownstream, withoutReaders } from '../../run/downstream.ts';
import type { DeployFlags } from '../../run/flags.ts';
import { openView, viewOptions } from '../../run/follow.ts';
import { prepareRun } from '../../run/prepare.ts';
import { RunStarter } from '../../run/starter.ts';
import { TextView } from '../../run/text-view.ts';
import type { RunView } from '../../run/view.ts';
import { CHANGED, change, checkMayChange, FAILED, printDownstream, runOptions } from './deploy.ts';
import { PlanRecorder } from './plan-recorder.ts';

type Kind = 'up' | 'destroy';

class Walk {
  readonly outcomes: ProjectOutcome[] = [];
  /** The run of each stack whose preview has succeeded. Each later preview reads their planned outputs. */
  readonly previews = new Map<string, string>();
  isInterrupted = false;
  readonly #view: RunView;
  readonly #kind: Kind;
  readonly #order: Order;
  /** The stacks that have not come to what their programs say, so that what depends on them must not run. */
  readonly #unmet: Set<string>;
  #pending: Member[];

  constructor(view: RunView, kind: Kind, { members, settled, reads }: Found) {
    this.#view = view;
    this.#kind = kind;
    this.#order = new Order(reads, { reverse: kind === 'destroy' });
    this.#unmet = new Set(settled.filter(isFailure).flatMap(({ stack }) => stack ?? []));
    this.#pending = members;
  }

  async run(): Promise<void> {
    const interrupt = (): void => {
      // During a run, that run's own listener cancels it.
      if (process.listenerCount('SIGINT') === 1) process.exit(FAILED);
      this.isInterrupted = true;
    };
    process.on('SIGINT', interrupt);
    try {
      while (this.#pending.length > 0) await this.#next();
    } finally {
      process.off('SIGINT', interrupt);
    }
  }

  async #next(): Promise<void> {
    const member = this.#pending.find(({ stack }) => !this.#mustWait(stack));
    assert(member, 'some stack never has to wait');
    const { folder, stack, because } = member;
    const result = this.#stopped(stack) ?? (await this.#attempt(member));
    if (!result) return;
    const outcome = { folder, stack, because, ...result };
    this.outcomes.push(outcome);
    if (isFailure(outcome)) this.#unmet.add(stack);
    this.#pending = this.#pending.filter((each) => each !== member);
  }

  #mustWait(stack: string): boolean {
    const pending = this.#pending.map((each) => each.stack);
    return this.#order.mustWait(stack, pending);
  }

  #stopped(stack: string): Result | undefined {
    const stoppedBy = [...this.#order.above(stack)].find((each) => this.#unmet.has(each));
    return stoppedBy || this.isInterrupted ? { status: 'skipped', stoppedBy, diagnostics: [] } : undefined;
  }

  /** Gives undefined if the project turns out to read a stack that has yet to run. */
  async #attempt(member: Member): Promise<Result | undefined> {
    const { context, flags, stack, folder } = member;
    const recorder = new PlanRecorder(this.#view);
    // Only a preview can tell what a changed program reads. That matters until every other stack has been deployed.
    const mayReadMore = this.#kind === 'up' && (this.#pending.length > 1 || this.#unmet.size > 0);
    try {
      if (flags.previewOnly || mayReadMore) {
        const held = new HeldView(flags.downstream ? withoutReaders(recorder) : recorder, stack, (read) =>
          this.previews.has(read),
        );
        const isWhole = (await this.#preview(member, held)).status === 'succeeded';
        if (this.#kind === 'up') this.#order.learn(stack, held.reads, { isWhole });
        const stopped = this.#stopped(stack);
        if (stopped || this.#mustWait(stack)) return stopped;
        if (flags.previewOnly) held.release();
      }
      const isDeclined = !flags.previewOnly && (await change(context, recorder, this.#kind, flags)) === FAILED;
      const result = resultOf(recorder, flags, isDeclined);
      if (flags.previewOnly && this.#kind === 'up' && recorder.result?.status === 'succeeded' && recorder.runId)
        this.previews.set(stack, recorder.runId);
      return result;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.#view.notice(`In ${folder}:`);
      for (const diagnostic of error.diagnostics) this.#view.report(diagnostic);
      return { status: 'failed', diagnostics: error.diagnostics };
    }
  }

  async #preview({ context, flags }: Member, view: RunView): Promise<RunResult> {
    const prepared = await prepareRun(context, this.#kind, { ...flags, previewOnly: true }, []);
    const request = { ...prepared.request, assumes: [...this.previews.values()], namesReads: true as const };
    const starter = new RunStarter(await context.client(), view, { ...prepared, request });
    const options = await runOptions(context, starter, this.#kind, flags);
    return (await starter.perform({ kind: this.#kind, mode: 'preview', options })).result;
  }
}

type Result = Omit<ProjectOutcome, 'folder' | 'stack' | 'because'>;

function resultOf(recorder: PlanRecorder, flags: DeployFlags, hasStopped: boolean): Result {
  const { result, diagnostics, runId } = recorder;
  const plan = recorder.plan && { ...recorder.plan, ...(flags.suppressOutputs && { outputs: {} }) };
  const known = { plan, diagnostics, runId, counts: plan?.counts };
  if (result?.approval) return { ...known, status: 'waiting' };
  if (diagnostics.some(({ policy }) => policy?.verdict === 'deny')) return { ...known, status: 'denied' };
  if (result?.status !== 'succeeded') return { ...known, status: 'failed' };
  if (hasStopped) return { ...known, status: 'declined' };
  const needsApproval = result.heldByPolicy !== undefined;
  return { ...known, status: result.changed ? 'changed' : 'unchanged', needsApproval };
}

async function runAll(context: CliContext, view: RunView, kind: Kind, flags: DeployFlags): Promise<ProjectsReport> {
  if (!flags.previewOnly) checkMayChange(context, kind, flags);
  if (flags.downstream && kind === 'destroy') throw new UserError('A destroy cannot have both --all and --downstream');
  const found = await findProjects(context, flags);
  const [stack, { members, settled, reads }] = [context.options.stack ?? '', found];
  // With a misspelt name, a pipeline would otherwise pass without having run anything.
  if (kind === 'up' && reads.size === 0 && settled.every(({ status }) => status === 'no-stack'))
    throw new UserError(`No project here has a stack named ${stack}`, '`updraft stack ls --all` lists the stacks.');
  if (flags.previewOnly && members.length > MAX_DOWNSTREAM_STACKS) {
    const remedy = 'Run the command in each of the folders under this one.';
    throw new UserError(`One preview may cover ${MAX_DOWNSTREAM_STACKS} projects, not ${members.length}`, remedy);
  }
  for (const { folder, diagnostics } of settled.filter(isFailure)) {
    view.notice(`In ${folder}:`);
    for (const diagnostic of diagnostics) view.report(diagnostic);
  }
  const walk = new Walk(view, kind, found);
  await walk.run();
  const last = flags.downstream && !walk.isInterrupted ? [...walk.previews.values()].at(-1) : undefined;
  let downstream: DownstreamReport | undefined;
  if (last) downstream = await previewDownstream(await context.client(), last, view);
  if (downstream && flags.suppressOutputs)
    downstream = { ...downstream, effects: downstream.effects.map((effect) => ({ ...effect, outputs: {} })) };
  const pass = flags.previewOnly ? 'plan' : 'apply';
  return { stack, pass, since: flags.changedSince, outcomes: [...walk.outcomes, ...settled], downstream };
}

export async function deployProjects(context: CliContext, kind: Kind, flags: DeployFlags): Promise<void> {
  const { output } = context;
  const view = flags.markdown ? new TextView(output.aside(), viewOptions(context, flags)) : openView(context, flags);
  const report = await runAll(context, view, kind, flags).catch((error) => {
    if (flags.markdown && error instanceof UserError)
      output.printRendered(renderMarkdown({ diagnostics: error.diagnostics }));
    throw error;
  });
  const [{ outcomes, downstream }, { linkTo }] = [report, viewOptions(context, flags)];
  const failed = outcomes.some(isFailure) || (downstream !== undefined && hasFailed(downstream));
  if (downstream && !flags.markdown) printDownstream(context, downstream, flags);
  if (flags.markdown)
    output.printRendered(renderProjectsComment(report, downstream && downstreamComment(downstream, linkTo), linkTo));
  else if (flags.json)
    output.printRendered(projectMessages(report, failed).map((message) => toJson(envelope(message, Date.now()))));
  else output.printRendered(renderProjects(report, output.paint));
  if (failed) context.exitCode = FAILED;
  else if (flags.detailedExitcode && outcomes.some(({ status }) => status === 'changed')) context.exitCode = CHANGED;
}
