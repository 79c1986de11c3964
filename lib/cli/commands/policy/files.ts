// Reads the Rego files that a command names, and compiles them into a policy that the service can run.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { decodeText } from '../../../encoding/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { MAX_POLICY_TEXT_BYTES, megabytes } from '../../../model/limits.ts';
import type { PolicyContent, PolicyFile } from '../../../model/policies.ts';
import { compilePolicy } from '../../../policy/compile.ts';
import { flawOf } from '../../../policy/judge.ts';
import type { CliContext } from '../../context.ts';

export const threadEntry = (context: CliContext): string => context.entryPoint('functions/coordinator/policy.mjs');

/** As `[name, path]`. A name leaves out where the file lay, so the same policy has the same digest on every machine. */
function filesAt(cwd: string, given: string): [string, string][] {
  const path = resolve(cwd, given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UserError(`There is no file ${given}`);
  if (!stats.isDirectory()) return [[basename(path), path]];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter(
    (name) => name.endsWith('.rego') && !name.endsWith('_test.rego') && statSync(join(path, name)).isFile(),
  );
  if (names.length === 0) throw new UserError(`The folder ${given} has no .rego file`);
  return names.sort().map((name) => [name, join(path, name)]);
}

function readFiles({ cwd }: CliContext, paths: string[]): PolicyFile[] {
  const names = new Map(paths.flatMap((given) => filesAt(cwd, given)).map(([name, path]) => [path, name]));
  if ([...names.keys()].reduce((sum, path) => sum + statSync(path).size, 0) > MAX_POLICY_TEXT_BYTES)
    throw new UserError(`A policy's files may take ${megabytes(MAX_POLICY_TEXT_BYTES)} in all`);
  return [...names].map(([path, name]) => ({ name, text: decodeText(name, readFileSync(path)) }));
}

export async function buildPolicy(context: CliContext, paths: string[]): Promise<PolicyContent> {
  const content = await compilePolicy(readFiles(context, paths), context.env);
  const flaw = await flawOf(threadEntry(context), content.module);
  if (flaw)
    throw new UserError(
      `The policy ${flaw}`,
      'It would deny every run. docs/deploy/policies.md lists what it may call.',
    );
  return content;
}
