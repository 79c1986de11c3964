// The one table of runtimes. To add a language, give it a folder that fills in roles.ts, and a row here.
import assert from 'node:assert';
import { own } from '../model/values.ts';
import { hcl } from './hcl/runtime.ts';
import { nodejs } from './nodejs/runtime.ts';
import { python } from './python/runtime.ts';
import type { Generator, Runner, Runtime } from './roles.ts';
import { yaml } from './yaml/runtime.ts';

/** By the name that a project file gives as its `runtime`. */
export const RUNTIMES: Record<string, Runtime> = {
  yaml,
  hcl,
  nodejs,
  python,
};

/** A project with an unknown runtime is read as YAML, so that its config still serves to destroy its stacks. */
export const runtimeNamed = (name: string): Runtime => own(RUNTIMES, name) ?? yaml;

/** A runtime without a generator of its own gets TypeScript, which a component plugin in its project can import. */
export const generatorFor = (name: string): Generator => runtimeNamed(name).generator ?? nodejs.generator;

export function runnerFor(name: string): Runner {
  const { runner } = runtimeNamed(name);
  assert(runner, `The runtime ${name} runs nothing in a session`);
  return runner;
}

/** A component plugin is an executable or a Node.js package, and only the second kind has traces that we can read. */
export const COMPONENT_RUNNER: Runner = nodejs.runner;
