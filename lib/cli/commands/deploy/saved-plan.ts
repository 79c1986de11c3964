// Saved plans: `preview --save-plan` writes one, `up --plan` checks that it still fits, and `updraft show` prints it.
import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { z } from 'zod';
import { DirectoryTree } from '../../../bundles/directory.ts';
import { ApiError } from '../../../client/calls.ts';
import { saveFile } from '../../../disk/files.ts';
import { planJson } from '../../../display/json/plan.ts';
import { terraformPlanJson } from '../../../display/json/terraform-plan.ts';
import type { PlanReport } from '../../../display/steps.ts';
import { renderMarkdown } from '../../../display/terminal/markdown.ts';
import { renderDriftAndPlan } from '../../../display/terminal/plan.ts';
import { renderCounts, renderOutputChanges } from '../../../display/terminal/summary.ts';
import { shellWord, toJson } from '../../../display/text.ts';
import { parseExactJson } from '../../../encoding/exact-json.ts';
import { sha256Of } from '../../../encoding/hashes.ts';
import { decodeText } from '../../../encoding/text.ts';
import { runtimeNamed } from '../../../languages/runtimes.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { PlannedEventSchema, SummaryEventSchema } from '../../../model/events.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../../../model/formats.ts';
import { SealedVariablesSchema } from '../../../model/input-variables.ts';
import { formatStackName, RunIdSchema, Sha256Schema, StackNameSchema } from '../../../model/names.ts';
import { PlanBaseSchema } from '../../../model/plan-base.ts';
import { type RunOptions, RunOptionsSchema } from '../../../model/runs.ts';
import { planBaseOf } from '../../../state/plan-base.ts';
import type { CliContext } from '../../context.ts';
import type { Prepared } from '../../run/prepare.ts';
import { Screen } from '../../run/screen.ts';
import type { Ended, RunStarter } from '../../run/starter.ts';
import { fetchDeployment } from '../../stacks.ts';

const MAX_PLAN_BYTES = 256 * 2 ** 20;

const PlanFileSchema = SummaryEventSchema.pick({ counts: true, records: true, outputs: true, drift: true }).extend({
  v: FormatVersion,
  kind: z.literal('updraft-plan'),
  stack: StackNameSchema,
  run: RunIdSchema,
  bundle: Sha256Schema,
  /**
   * A hash of the program's own files. The bundle's hash cannot serve, because it changes with any file that is saved
   * in the project, such as the plan itself.
   */
  sources: Sha256Schema,
  /** The values of an HCL program's variables, encrypted with the stack's key. No ephemeral one is among them. */
  variables: SealedVariablesSchema.optional(),
  options: RunOptionsSchema,
  changed: z.boolean(),
  changes: z.array(PlannedEventSchema),
  /** Release 0.1.0 saved none. Only that of an HCL stack has a `configuration`. */
  base: PlanBaseSchema.optional(),
});
export type PlanFile = z.infer<typeof PlanFileSchema>;

function writePlanFile(context: CliContext, file: string, plan: PlanFile): void {
  saveFile(resolve(context.cwd, file), `${toJson(plan, 2)}\n`);
}

const REMEDY = 'Make one with `updraft preview --save-plan FILE`.';

export function readPlanJson(context: CliContext, file: string): unknown {
  const path = resolve(context.cwd, file);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new UserError(`There is no plan file ${file}`, REMEDY);
  if (stats.size > MAX_PLAN_BYTES) throw new UserError(`${file} is over the limit of ${MAX_PLAN_BYTES / 2 ** 20} MB`);
  const text = decodeText(file, readFileSync(path));
  try {
    return parseExactJson(text);
  } catch {
    throw new UserError(`${file} is not a plan: it is not JSON, or is cut short`, REMEDY);
  }
}

export const parsePlanFile = (file: string, data: unknown): PlanFile =>
  parseVersioned(PlanFileSchema, `plan ${file}`, data);

export function readPlanFile(context: CliContext, file: string): PlanFile {
  const data = readPlanJson(context, file) as { kind?: unknown } | null;
  if (data?.kind !== 'updraft-plan') throw new UserError(`${file} is not a plan that updraft saved`, REMEDY);
  return parsePlanFile(file, data);
}

/**
 * `paths` are the files and folders that the program names. A program in a general-purpose language may import any
 * other code in the project, so all of that is hashed too.
 */
async function hashSources(
  context: CliContext,
  { sources: paths, gathered }: Prepared,
  planFile: string,
): Promise<string> {
  const { root, project } = await context.project();
  const tree = new DirectoryTree(root);
  const { codeFiles } = runtimeNamed(project.runtime);
  const code = codeFiles ? tree.unignoredFiles().filter(({ path }) => codeFiles.test(path)) : [];
  const files = [...paths.flatMap((path) => tree.file(path) ?? tree.filesUnder(path)), ...code];
  const itself = relative(root, resolve(context.cwd, planFile));
  const hashes = files.flatMap(({ path, read }) => (path === itself ? [] : [`${sha256Of(read())} ${path}`]));
  if (gathered) hashes.push(gathered.hashSources());
  return sha256Of(JSON.stringify(hashes.sort()));
}

/**
 * Returns a function that saves the plan. Call this before the preview starts: it hashes the program now, so that an
 * edit made during the preview makes the plan stale.
 */
export async function planSaver(
  context: CliContext,
  { client, stack, prepared }: RunStarter,
  file: string,
): Promise<(ended: Ended, options: RunOptions, report: PlanReport) => Promise<string>> {
  const sources = await hashSources(context, prepared, file);
  const given = prepared.gathered?.variables;
  const variables = given && [...given.ambient, ...given.flagged];
  const configuration = prepared.gathered?.outline();
  return async ({ id, result }, options, report) => {
    const { bundle, pins } = prepared.request;
    // If the state has changed since the plan began, the plan is stale, and cannot be applied.
    const base = {
      ...planBaseOf(await fetchDeployment(client, stack, 'committed'), pins),
      configuration,
    };
    const head = { v: FORMAT_VERSION, kind: 'updraft-plan', stack, run: id, bundle, sources, options } as const;
    writePlanFile(context, file, { ...head, variables, changed: result.changed, ...report, base });
    if (result.status !== 'succeeded') return 'Saved the plan, which can be shown and tested, but not applied.';
    return `Saved the plan. Apply it with: updraft up --plan ${shellWord(file)}`;
  };
}

export function stalePlan(file: string, why?: string): UserError {
  const remedy = `Make a new one with \`updraft preview --save-plan ${shellWord(file)}\`.`;
  return new UserError(`The plan in ${file} is stale${why ? `: ${why}` : ''}`, remedy);
}

/**
 * Checks that the plan is for this stack and this program. The service checks the rest: the config, the plugins, the
 * options and the state.
 */
export async function starterForPlan(
  context: CliContext,
  starter: RunStarter,
  file: string,
  plan: PlanFile,
): Promise<RunStarter> {
  const [planned, chosen] = [plan.stack, starter.stack].map(formatStackName);
  if (planned !== chosen)
    throw new UserError(`The plan in ${file} is for ${planned}, not ${chosen}`, `Pass --stack ${planned}.`);
  if (plan.sources !== (await hashSources(context, starter.prepared, file)))
    throw stalePlan(file, 'the program has changed since it was made');
  if (!(await isOfDeployer(starter, plan))) return starter;
  // As in OpenTofu, the plan's own values hold. A flag that gives another value makes the plan stale.
  const given = starter.prepared.gathered?.variables;
  return starter.withBundle(plan.bundle, given && [...(plan.variables ?? []), ...given.flagged, ...given.ephemeral]);
}

/**
 * Only the file says that the plan's bundle holds this program. So the bundle and the variables of a token that may not
 * deploy are never deployed, and the service is asked whose it is.
 */
async function isOfDeployer({ client }: RunStarter, plan: PlanFile): Promise<boolean> {
  try {
    return !(await client.call('getRun', { runId: plan.run })).previewOnly;
  } catch (error) {
    // The service refuses the apply, and says that there is no such plan.
    if (error instanceof ApiError && error.status === 404) return false;
    throw error;
  }
}

/** `updraft show`, which needs neither a service nor a project. */
export function showPlan(context: CliContext, file: string, flags: { json?: boolean; markdown?: boolean }): void {
  const { output } = context;
  const { paint } = output;
  const plan = readPlanFile(context, file);
  const stack = formatStackName(plan.stack);
  if (flags.json && plan.base?.configuration)
    output.printJson({ ...terraformPlanJson(plan, plan.base), stack, run: plan.run });
  else if (flags.json) output.printJson(planJson({ ...plan, stack }));
  else if (flags.markdown) output.printRendered(renderMarkdown({ stack, plan, diagnostics: [] }));
  else {
    const screen = new Screen(output);
    screen.block([paint('bold', `Plan for ${stack}`) + paint('dim', ` (run ${plan.run})`)]);
    screen.block(renderDriftAndPlan(plan.drift, plan.changes, paint));
    screen.block(renderOutputChanges(plan.outputs, paint));
    screen.print([renderCounts('plan', plan.counts, paint, plan)]);
  }
}
