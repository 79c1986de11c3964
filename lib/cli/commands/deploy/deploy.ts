// `updraft preview`, `up`, `destroy`, `drift`, `refresh`, `validate` and `rollback`: which runs each one starts, what
// it asks, and its exit status.

import { type DownstreamReport, hasFailed } from '../../../display/downstream.ts';
import { downstreamMessages } from '../../../display/json/downstream.ts';
import { envelope } from '../../../display/json/messages.ts';
import { renderDownstream } from '../../../display/terminal/downstream.ts';
import { downstreamComment } from '../../../display/terminal/downstream-markdown.ts';
import { type Comment, renderMarkdown } from '../../../display/terminal/markdown.ts';
import { toJson } from '../../../display/text.ts';
import { runtimeNamed } from '../../../languages/runtimes.ts';
import { parseAddress } from '../../../model/addresses.ts';
import { type Diagnostic, UserError } from '../../../model/diagnostics.ts';
import { formatStackName, makeUrn } from '../../../model/names.ts';
import { changesState, type RunOptions, type RunResult, type RunWork } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';
import { confirm } from '../../prompt.ts';
import { previewDownstream, withoutReaders } from '../../run/downstream.ts';
import type { DeployFlags, RunFlags } from '../../run/flags.ts';
import { openView, viewOptions } from '../../run/follow.ts';
import { RunStarter, runOnce } from '../../run/starter.ts';
import { TextView } from '../../run/text-view.ts';
import type { RunView } from '../../run/view.ts';
import { fetchDeployment, findUrn, isUrnOrPattern, urnsIn } from '../../stacks.ts';
import { PlanRecorder } from './plan-recorder.ts';
import { planSaver, readPlanFile, stalePlan, starterForPlan } from './saved-plan.ts';

type DeployWork = Extract<RunWork, { kind: 'up' | 'destroy' | 'refresh' }>;
type Kind = DeployWork['kind'];

export const FAILED = 1;
export const CHANGED = 2;

const PREVIEWS: Record<Kind, string> = { up: 'preview', destroy: 'destroy --preview-only', refresh: 'drift' };
const QUESTIONS: Record<Kind, (stack: string) => string> = {
  up: (stack) => `Apply this plan to ${stack}?`,
  destroy: (stack) => `Destroy these resources of ${stack}?`,
  refresh: (stack) => `Record this drift in the state of ${stack}?`,
};

export async function deploy(context: CliContext, kind: Kind, flags: DeployFlags): Promise<void> {
  if (flags.markdown) context.exitCode = await previewAsComment(context, flags);
  else if (flags.previewOnly) context.exitCode = await preview(context, openView(context, flags), kind, flags);
  else if (flags.plan !== undefined) context.exitCode = await applySaved(context, flags.plan, flags);
  else context.exitCode = await change(context, openView(context, flags), kind, flags);
}

export async function validate(context: CliContext, flags: RunFlags): Promise<void> {
  await runOnce(context, openView(context, flags), { kind: 'validate' }, flags);
}

async function openStarter(context: CliContext, view: RunView, kind: Kind, flags: DeployFlags): Promise<RunStarter> {
  if (flags.rollBackTo === undefined) return RunStarter.open(context, view, kind, flags);
  const prepared = await (await import('./rollback.ts')).prepareRollback(context, flags.rollBackTo, flags);
  return new RunStarter(await context.client(), view, prepared);
}

function modeOf({ skipPreview, yes }: DeployFlags): 'apply' | 'plan-and-apply' | 'ask' {
  if (skipPreview) return 'apply';
  return yes ? 'plan-and-apply' : 'ask';
}

/** Refuses the flags with which a command cannot change anything. */
export function checkMayChange(context: CliContext, kind: Kind, flags: DeployFlags): void {
  if (flags.downstream)
    throw new UserError('--downstream is for previews', `Run \`updraft ${PREVIEWS[kind]} --downstream\` first.`);
  if (modeOf(flags) !== 'ask' || (context.interactive && !flags.json)) return;
  const rollback = flags.rollBackTo && `rollback ${flags.rollBackTo}`;
  throw new UserError(
    `\`updraft ${rollback || kind}\` asks before it changes anything, and cannot ${flags.json ? 'under --json' : 'without a terminal'}`,
    `Pass --yes to go ahead, or see the plan with \`updraft ${rollback ? `${rollback} --preview-only` : PREVIEWS[kind]}\`.`,
  );
}

export async function change(context: CliContext, view: RunView, kind: Kind, flags: DeployFlags): Promise<number> {
  const mode = modeOf(flags);
  if (flags.rollBackTo === undefined) await context.project();
  checkMayChange(context, kind, flags);
  const starter = await openStarter(context, view, kind, flags);
  const options = await runOptions(context, starter, kind, flags);
  const code =
    mode === 'ask'
      ? await askThenApply(context, starter, { kind, options }, flags)
      : exitCodeOf(await finalRun(starter, { kind, mode, options }, flags), flags);
  if (!flags.remove || code === FAILED) return code;
  const { removeAndForget } = await import('../stack/remove.ts');
  return (await removeAndForget(context, view, starter.stack, flags)) ? code : FAILED;
}

export function printDownstream(context: CliContext, report: DownstreamReport, flags: DeployFlags): void {
  const [{ output }, { linkTo }] = [context, viewOptions(context, flags)];
  output.printRendered(
    flags.json
      ? downstreamMessages(report, linkTo).map((message) => toJson(envelope(message, Date.now())))
      : renderDownstream(report, output.paint, linkTo),
  );
}

async function preview(
  context: CliContext,
  given: RunView,
  kind: Kind,
  flags: DeployFlags,
  showDownstream = (report: DownstreamReport): void => printDownstream(context, report, flags),
): Promise<number> {
  const { savePlan: file } = flags;
  const view = flags.downstream ? withoutReaders(given) : given;
  const recorder = file === undefined ? undefined : new PlanRecorder(view);
  const starter = await openStarter(context, recorder ?? view, kind, flags);
  const work = { kind, mode: 'preview', options: await runOptions(context, starter, kind, flags) } as const;
  if (flags.detach) return exitCodeOf(await starter.detach(work), flags);
  const save = file === undefined ? undefined : await planSaver(context, starter, file);
  const ended = await starter.perform(save ? { ...work, wholeValues: true } : work);
  if (save && recorder?.plan) view.notice(await save(ended, work.options, recorder.plan));
  if (!flags.downstream || ended.result.status !== 'succeeded') return exitCodeOf(ended.result, flags);
  if (ended.interrupted) return FAILED;
  const report = await previewDownstream(starter.client, ended.id, view);
  const effects = report.effects.map((effect) => (flags.suppressOutputs ? { ...effect, outputs: {} } : effect));
  showDownstream({ ...report, effects });
  return hasFailed(report) ? FAILED : exitCodeOf(ended.result, flags);
}

/**
 * `preview --markdown`. Progress goes to standard error, so that standard output holds only the comment. A comment is
 * printed even if the preview could not start.
 */
async function previewAsComment(context: CliContext, flags: DeployFlags): Promise<number> {
  const recorder = new PlanRecorder(new TextView(context.output.aside(), viewOptions(context, flags)));
  let downstream: Comment['downstream'];
  const comment = (more: Diagnostic[]): void => {
    const plan = recorder.plan && { ...recorder.plan, ...(flags.suppressOutputs && { outputs: {} }) };
    const diagnostics = [...recorder.diagnostics, ...more];
    context.output.printRendered(renderMarkdown({ stack: recorder.stack, plan, diagnostics, downstream }));
  };
  try {
    const code = await preview(context, recorder, 'up', flags, (report) => {
      downstream = downstreamComment(report, viewOptions(context, flags).linkTo);
    });
    comment([]);
    return code;
  } catch (error) {
    if (error instanceof UserError) comment(error.diagnostics);
    throw error;
  }
}

/** `up --plan`. The user has already reviewed the saved plan, so nothing is asked. */
async function applySaved(context: CliContext, file: string, flags: DeployFlags): Promise<number> {
  const view = openView(context, flags);
  const plan = readPlanFile(context, file);
  if (plan.changed && flags.expectNoChanges) throw new UserError('No changes were expected, and the plan has some');
  const starter = await starterForPlan(context, await openStarter(context, view, 'up', flags), file, plan);
  // The apply works from what the plan has read, so only a flag that disagrees about reading everything is a difference.
  const readsAll = plan.options.refresh === true;
  const refresh = flags.refresh === !readsAll ? flags.refresh : plan.options.refresh;
  const given = { ...(await runOptions(context, starter, 'up', flags)), refresh };
  const repeated = Object.entries(given).filter(([, value]) => value !== undefined);
  const options = { ...plan.options, ...Object.fromEntries(repeated) };
  const result = await finalRun(starter, { kind: 'up', mode: 'apply', plan: plan.run, strict: true, options }, flags);
  if (result?.status === 'stale') throw stalePlan(file);
  return exitCodeOf(result, flags);
}

/**
 * Shows a plan, asks, and applies it. The stack is not locked while the person decides, so it may change meanwhile. The
 * apply then ends as stale, and the loop plans and asks again.
 */
async function askThenApply(
  context: CliContext,
  starter: RunStarter,
  work: Pick<DeployWork, 'kind' | 'options'>,
  flags: DeployFlags,
): Promise<number> {
  const name = formatStackName(starter.stack);
  const question = flags.remove ? `Destroy the resources of ${name}, and remove it?` : QUESTIONS[work.kind](name);
  for (;;) {
    const plan = await starter.perform({ ...work, mode: 'preview' });
    if (plan.result.status !== 'succeeded' || plan.interrupted) return FAILED;
    // A plan with no changes is still applied, without asking. That makes this program the one that triggers repeat,
    // and stores a provider's rotated token.
    if ((plan.result.changed || flags.remove) && !(await confirm(context, question))) {
      context.output.note('Nothing was changed.');
      return FAILED;
    }
    const result = await finalRun(starter, { ...work, mode: 'apply', plan: plan.id }, flags);
    if (result?.status !== 'stale') return exitCodeOf(result, flags);
  }
}

async function finalRun(starter: RunStarter, work: DeployWork, flags: DeployFlags): Promise<RunResult | undefined> {
  if (flags.detach) return starter.detach(work);
  return (await starter.perform(work, { showSecrets: flags.showSecrets && changesState(work) })).result;
}

function exitCodeOf(result: RunResult | undefined, flags: DeployFlags): number {
  if (result === undefined) return 0;
  if (result.status !== 'succeeded') return FAILED;
  if (result.changed && flags.expectNoChanges) throw new UserError('No changes were expected, but there are some');
  return result.changed && flags.detailedExitcode ? CHANGED : 0;
}

type Selection = Pick<RunOptions, 'targets' | 'excludes' | 'replaces'>;

/** Turns each resource's name into its URN. */
async function selectByName(
  { client, stack }: RunStarter,
  { targets, excludes, replaces }: Selection,
): Promise<RunOptions> {
  const names = [targets, excludes, replaces].flatMap((list) => list ?? []).filter((text) => !isUrnOrPattern(text));
  const known = names.length > 0 ? urnsIn(await fetchDeployment(client, stack, 'committed')) : [];
  // A name that is not in the state yet has no known type, so it becomes a pattern that matches any type.
  const ofAnyType = (name: string): string => makeUrn(stack, '*', name);
  const toUrn = (text: string): string => (isUrnOrPattern(text) ? text : (findUrn(text, known) ?? ofAnyType(text)));
  const newNames = names.filter((name) => !findUrn(name, known));
  return {
    targets: targets?.map(toUrn),
    excludes: excludes?.map(toUrn),
    replaces: replaces?.map(toUrn),
    names: newNames.length > 0 ? newNames.map(ofAnyType) : undefined,
  };
}

/** The engine matches addresses itself, so they are only checked. */
function selectByAddress(selection: Selection): RunOptions {
  for (const text of Object.values(selection).flatMap((list) => list ?? [])) {
    if (text.startsWith('urn:') || parseAddress(text)) continue;
    throw new UserError(
      `${JSON.stringify(text)} is not an address`,
      `Write it like aws_instance.web, module.net or 'aws_subnet.this["a"]'. The shell drops double quotes that are not inside single ones.`,
    );
  }
  return selection;
}

export async function runOptions(
  context: CliContext,
  starter: RunStarter,
  kind: Kind,
  flags: DeployFlags,
): Promise<RunOptions> {
  const { exclude, targetReplace, parallel, continueOnError, expectNoChanges } = flags;
  const [targets, replaces] = [flags.target, flags.replace].map((list) => targetReplace?.concat(list ?? []) ?? list);
  const selection = { targets, excludes: exclude, replaces };
  const project = (await context.findProject())?.project;
  const byAddress = project && runtimeNamed(project.runtime).namesByAddress;
  return {
    ...(byAddress ? selectByAddress(selection) : await selectByName(starter, selection)),
    acceptProviderChanges: flags.acceptProviderChange,
    parallel,
    // As in OpenTofu, whatever depends on a resource is destroyed with it.
    targetDependents: (byAddress && kind === 'destroy' && targets !== undefined) || flags.targetDependents,
    continueOnError,
    expectNoChanges,
    runProgram: starter.prepared.runProgram,
    refresh: flags.refresh ?? (project?.alwaysRefresh || undefined),
  };
}
