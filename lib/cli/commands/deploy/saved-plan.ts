import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { z } from 'zod';
import { DirectoryTree } from '../../../bundles/directory.ts';
import { saveFile } from '../../../disk/files.ts';
import { toJson } from '../../../display/terminal/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { decodeText } from '../../../model/encodings.ts';
import { PlannedEventSchema, SummaryEventSchema } from '../../../model/events.ts';
import { parseExactJson } from '../../../model/exact-json.ts';
import { FormatVersion, parseVersioned } from '../../../model/formats.ts';
import { sha256Of } from '../../../model/hashes.ts';
import { RunIdSchema, Sha256Schema, StackNameSchema } from '../../../model/names.ts';
import { RunOptionsSchema } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';

const MAX_PLAN_BYTES = 256 * 2 ** 20;
const CODE = /\.[cm]?[jt]sx?$/;

const PlanFileSchema = SummaryEventSchema.pick({ counts: true, records: true, outputs: true, drift: true }).extend({
  v: FormatVersion,
  kind: z.literal('updraft-plan'),
  stack: StackNameSchema,
  run: RunIdSchema,
  bundle: Sha256Schema,
  /** A hash of the program's own files. The bundle's would change with any file that is saved beside them. */
  sources: Sha256Schema,
  options: RunOptionsSchema,
  changed: z.boolean(),
  changes: z.array(PlannedEventSchema),
});
export type PlanFile = z.infer<typeof PlanFileSchema>;

export function writePlanFile(context: CliContext, file: string, plan: PlanFile): void {
  saveFile(resolve(context.cwd, file), `${toJson(plan, 2)}\n`);
}

export function readPlanFile(context: CliContext, file: string): PlanFile {
  const path = resolve(context.cwd, file);
  const remedy = 'Make one with `updraft preview --save-plan FILE`.';
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new UserError(`There is no plan file ${file}`, remedy);
  if (stats.size > MAX_PLAN_BYTES) throw new UserError(`${file} is over the limit of ${MAX_PLAN_BYTES / 2 ** 20} MB`);
  const text = decodeText(file, readFileSync(path));
  let data: { kind?: unknown } | null;
  try {
    data = parseExactJson(text) as typeof data;
  } catch {
    throw new UserError(`${file} is not a plan: it is not JSON, or is cut short`, remedy);
  }
  if (data?.kind !== 'updraft-plan') throw new UserError(`${file} is not a plan that updraft saved`, remedy);
  return parseVersioned(PlanFileSchema, `plan ${file}`, data);
}

/** `paths` are the files and folders that the program names. A program in code may import any other code. */
export async function hashSources(context: CliContext, paths: string[], planFile: string): Promise<string> {
  const { root, project } = await context.project();
  const tree = new DirectoryTree(root);
  const code = project.runtime === 'yaml' ? [] : tree.unignoredFiles().filter(({ path }) => CODE.test(path));
  const files = [...paths.flatMap((path) => tree.file(path) ?? tree.filesUnder(path)), ...code];
  const itself = relative(root, resolve(context.cwd, planFile));
  const hashes = files.flatMap(({ path, read }) => (path === itself ? [] : [`${sha256Of(read())} ${path}`]));
  return sha256Of(JSON.stringify(hashes.sort()));
}
