// A service and a project for small programs in plain JavaScript, which saves loading the compiler.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect } from 'vitest';
import { startService } from '../support/service.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeTypeScriptProject } from '../support/typescript.ts';

const PRELUDE = `const pulumi = require('@pulumi/pulumi');
const thing = (name, inputs, options) =>
  new pulumi.CustomResource('toy:index:Thing', name, { name, url: undefined, ...inputs }, options);
`;
export const FIRST_LINE = PRELUDE.split('\n').length;

export const namesIn = ({ resources }) =>
  resources
    .filter(({ type }) => type === 'toy:index:Thing')
    .map(({ id }) => id)
    .sort();

/** Its `stack` has the things "kept" and "spare". With `args` it has a service of its own, which is given them. */
export function useTrial(...args: string[]) {
  function program(text: string, options = {}) {
    const runtime = { name: 'nodejs', options: { typescript: false, ...options } };
    trial.project.settings({ main: 'program.js', runtime });
    trial.project.write({ 'program.js': PRELUDE + text });
  }

  /** Deploys what follows "kept", which must fail. "spare" is no longer declared, and must stay all the same. */
  async function failing(text: string, options = {}) {
    const { stack } = trial;
    program(`thing('kept').url.apply(() => { ${text} });`, options);
    const result = await stack.json('up', '--yes', '--skip-preview');
    expect(result.code, result.text).toBe(1);
    expect(stack.cloud.changes().filter((change) => !change.startsWith('create'))).toEqual([]);
    return result;
  }

  async function expectWholeState() {
    const state = await trial.stack.state();
    expect(namesIn(state)).toEqual(trial.stack.cloud.names());
    expect(namesIn(state)).toContain('spare');
    expect(state.pending_operations ?? []).toEqual([]);
  }

  const hasOwnService = args.length > 0;
  const service = hasOwnService ? undefined : useSharedService();
  const trial = { service, project: undefined, stack: undefined, program, failing, expectWholeState };

  beforeAll(async () => {
    if (hasOwnService) trial.service = await startService({ args });
    trial.project = makeTypeScriptProject(trial.service, `trial${randomUUID().slice(0, 8)}`);
    trial.stack = await trial.project.stack('faults');
    program(`thing('kept'); thing('spare');`);
    await trial.stack.ok('up', '--yes', '--skip-preview');
  });

  afterAll(async () => {
    trial.project.remove();
    if (hasOwnService) await trial.service.stop();
  });

  return trial;
}
