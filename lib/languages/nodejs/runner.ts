// Starts a Node.js program as Pulumi's own language host would.

import { join } from 'node:path';
import { z } from 'zod';
import type { Command } from '../../bundles/left-out.ts';
import { sdkCommand, sdkVariables } from '../../providers/pulumi/node-sdk.ts';
import type { Launch, Runner } from '../roles.ts';
import { PARALLEL } from '../sdk.ts';
import { MEND_CALLBACKS_ARGUMENT } from './callback-mends.ts';
import { DEFER_INVOKES_ARGUMENT } from './deferred-invokes.ts';
import { PRELOAD_ARGUMENT } from './preload.ts';
import { NodeTraces } from './traces.ts';
import { UNKNOWN_OUTPUTS_ARGUMENT } from './unknown-outputs.ts';
import { GUARD_OUTPUTS_ARGUMENT } from './withheld-outputs.ts';

/** The rest of a process's memory is for buffers, compiled code and stacks. */
const HEAP_SHARE = 0.85;

/** The loader makes this, and it reaches the runner in a ticket. */
const NodeWorkloadSchema = z.object({
  kind: z.literal('nodejs'),
  folder: z.string(),
  /** The entry point, from `folder`. It is `.` if Node.js is to find it as it would for a package. */
  entry: z.string(),
  typescript: z.boolean(),
  tsconfig: z.string().optional(),
  nodeArguments: z.array(z.string()),
});
export type NodeWorkload = z.infer<typeof NodeWorkloadSchema>;

function command(launch: Launch): Command {
  const { place, stack, config, preview, address, memoryMb } = launch;
  const { folder, entry, typescript, tsconfig, nodeArguments } = NodeWorkloadSchema.parse(launch.workload);
  // The project's name is only in the environment, because tsconfig-paths takes a `--project` for a tsconfig's folder.
  const flags = {
    monitor: address,
    engine: address,
    organization: stack.org,
    stack: stack.stack,
    'root-directory': place.directory,
    pwd: join(place.directory, folder),
    parallel: PARALLEL,
  };
  return {
    command: process.execPath,
    args: [
      `--max-old-space-size=${Math.floor(memoryMb * HEAP_SHARE)}`,
      place.guard,
      PRELOAD_ARGUMENT,
      DEFER_INVOKES_ARGUMENT,
      GUARD_OUTPUTS_ARGUMENT,
      UNKNOWN_OUTPUTS_ARGUMENT,
      MEND_CALLBACKS_ARGUMENT,
      ...nodeArguments,
      sdkCommand(place.directory, 'run'),
      ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      ...(preview ? ['--dry-run'] : []),
      entry,
    ],
    environment: {
      ...sdkVariables(stack, config),
      PULUMI_NODEJS_TYPESCRIPT: String(typescript),
      // Checking types would take ten seconds or more, in every pass and every replay.
      PULUMI_NODEJS_TRANSPILE_ONLY: 'true',
      // The SDK's loader of ES modules does not pass the variable above on to ts-node.
      TS_NODE_TRANSPILE_ONLY: 'true',
      ...(tsconfig && { PULUMI_NODEJS_TSCONFIG_PATH: tsconfig }),
    },
  };
}

export const runner: Runner = {
  command,
  traceReader: (root, folder) => new NodeTraces(root, folder),
  earlyExitHint: 'Look for a call of process.exit, or a promise that never settles.',
  outOfMemoryReport: /<--- Last few GCs --->|heap out of memory/,
  // A monorepo may have its only package.json above the project, and that file is not sent.
  falseWarning: /^Could not find a package\.json /,
};
