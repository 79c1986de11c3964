// Starts a Python program on the pinned interpreter, through our launcher.
import { join } from 'node:path';
import type { Command } from '../../bundles/left-out.ts';
import { configVariables } from '../../providers/pulumi/node-sdk.ts';
import type { Launch, Runner } from '../roles.ts';
import { PARALLEL } from '../sdk.ts';
import { FINISHED_STATUS } from './launcher/program.ts';
import { PythonTraces } from './traces.ts';
import { entryFile, PythonWorkloadSchema } from './workload.ts';

async function command({ workload, place, stack, config, preview, address }: Launch): Promise<Command> {
  const entry = entryFile(PythonWorkloadSchema.parse(workload));
  const launcher = await place.python();
  // These are named as the SDK's class `Settings` has them.
  const settings = {
    monitor: address,
    engine: address,
    organization: stack.org,
    project: stack.project,
    stack: stack.stack,
    root_directory: place.directory,
    parallel: PARALLEL,
    dry_run: preview,
  };
  return {
    command: launcher.command,
    args: [...launcher.args, 'program', join(place.directory, entry), JSON.stringify(settings)],
    environment: { ...launcher.environment, ...configVariables(config) },
  };
}

export const runner: Runner = {
  command,
  traceReader: (root) => new PythonTraces(root),
  finishedStatus: FINISHED_STATUS,
  earlyExitHint: 'Look for a call of os._exit or os.exec.',
};
