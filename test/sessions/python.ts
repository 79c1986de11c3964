// Python projects with the classes of test/fixtures/programs/python-tour, whose own plugin is "fleet".
import { randomUUID } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect } from 'vitest';
import { stringify } from 'yaml';
import { makePythonProject } from '../support/python.ts';
import { startService } from '../support/service.ts';
import { useSharedService } from '../support/shared-service.ts';
import { toyStacks } from '../support/toy-stacks.ts';
import { TOUR } from '../support/typescript.ts';

export const PYTHON_TOUR = fileURLToPath(new URL('../fixtures/programs/python-tour', import.meta.url));

/** Without `tour` it has none of the programs. */
export function makePythonTour(service, name = `python${randomUUID().slice(0, 8)}`, { tour = false } = {}) {
  const project = makePythonProject(service, name);
  cpSync(PYTHON_TOUR, project.dir, { recursive: true, filter: (path) => tour || !path.endsWith('tour/programs') });
  cpSync(join(TOUR, 'site'), join(project.dir, 'site'), { recursive: true });

  /** Writes Pulumi.yaml, with these keys beside the usual ones. */
  function settings(keys = {}) {
    const plugins = { providers: [{ name: 'fleet', path: 'plugins/fleet', version: '1.0.0' }] };
    const usual = { name, runtime: 'python', packages: { toy: 'toy@1.0.0' }, plugins };
    project.write({ 'Pulumi.yaml': stringify({ ...usual, ...keys }) });
  }

  settings();
  return { ...project, name, settings, stack: toyStacks(project, project.scratch) };
}

const PRELUDE = 'import os, signal, sys, pulumi\nfrom pulumi import Output, ResourceOptions\nfrom sdk import *\n';
export const FIRST_LINE = PRELUDE.split('\n').length;

/** As `useTrial`: its `stack` has the things "kept" and "spare", and with `args` it has a service of its own. */
export function usePythonTrial(...args: string[]) {
  const program = (text: string) => trial.project.write({ '__main__.py': PRELUDE + text });

  /** Deploys a program that must fail. "spare" is no longer declared, and must stay all the same. */
  async function failing(text: string) {
    program(text);
    const result = await trial.stack.json('up', '--yes', '--skip-preview');
    expect(result.code, result.text).toBe(1);
    expect(trial.stack.cloud.changes().filter((change) => !change.startsWith('create'))).toEqual([]);
    expect(result.text).not.toMatch(/bundle-|_updraft/);
    return result;
  }

  const service = args.length > 0 ? undefined : useSharedService();
  const trial = { service, project: undefined, stack: undefined, program, failing };

  beforeAll(async () => {
    trial.service ??= await startService({ args });
    trial.project = makePythonTour(trial.service);
    // Each change of the project would have its own plugin started for a schema.
    trial.project.settings({ plugins: undefined });
    trial.stack = await trial.project.stack('faults');
    program('Thing("kept"), Thing("spare")');
    await trial.stack.ok('up', '--yes', '--skip-preview');
  }, 600_000);

  afterAll(async () => {
    trial.project.remove();
    if (!service) await trial.service.stop();
  });

  return trial;
}
