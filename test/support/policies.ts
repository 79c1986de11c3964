// Compiles policies with the real opa, and runs them in the built thread.
import { dirname, join } from 'node:path';
import { readsTags } from '../../lib/model/policies.ts';
import { compilePolicy } from '../../lib/policy/compile.ts';
import { judgeIn } from '../../lib/policy/judge.ts';
import { toolPath } from './tools.ts';

export const WITH_OPA = { PATH: `${dirname(toolPath('opa'))}:${process.env.PATH}` };
export const THREAD = join(import.meta.dirname, '../../dist/functions/coordinator/policy.mjs');

export const compile = (files: Record<string, string>) =>
  compilePolicy(
    Object.entries(files).map(([name, text]) => ({ name, text })),
    WITH_OPA,
  );

/** The verdicts as `VERDICT: MESSAGE`. */
export async function verdictsOf(files: Record<string, string>, input: object, seconds?: number) {
  const content = await compile(files);
  const policy = { name: 'p', scope: 'acme', readsTags: readsTags(content.files), module: content.module };
  return (await judgeIn(THREAD, seconds)([policy], input, Date.now())).map(
    (each) => `${each.verdict}: ${each.message}`,
  );
}
