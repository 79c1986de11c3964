// Decides whether a ticket's plugin gets the project's packages. A project in code has them in a second bundle, which
// takes a worker seconds to unpack, and a plugin from the store needs them only to read a file that lies among them.
// A wrong yes costs those seconds, but a wrong no can deploy a folder without its packages, so a doubt counts as yes.

import { posix } from 'node:path';
import { isInPackages, SITE_PACKAGES } from '../../bundles/paths.ts';
import type { TicketPayload } from '../../model/steps.ts';
import { isArchive, isAsset, isMap, isSecret, type Value } from '../../model/values.ts';
import { pathsIn } from '../../runs/steps/handed-paths.ts';
import { givenValues } from '../../runs/steps/tools.ts';

/** Whether the steps, the provider's configuration or the stack's variables may lead the plugin to a package's file. */
export function needsPackages({
  steps,
  config = {},
  environment,
}: Pick<TicketPayload, 'steps' | 'config' | 'environment'>): boolean {
  const values: Value[] = [config, environment];
  for (const { step } of steps) {
    values.push(...givenValues(step).map((value) => value ?? null));
    if ('old' in step && step.old) values.push(step.old.inputs, step.old.outputs);
  }
  return mayReachPackages(values) || [...pathsIn(values)].some(({ path, likely }) => likely && looksLikeFolder(path));
}

/** The coordinator has no copy of the project to look at. Any folder may have a node_modules inside it. */
const looksLikeFolder = (path: string): boolean => posix.extname(path) === '';

function mayReachPackages(value: Value): boolean {
  // A string need not be a path to name one: it may be a command line.
  if (typeof value === 'string') return value.includes('node_modules') || value.includes(SITE_PACKAGES);
  if (isSecret(value)) return mayReachPackages(value.value);
  if (isAsset(value)) return value.path !== undefined && isInPackages(value.path);
  if (isArchive(value)) return value.path !== undefined || Object.values(value.assets ?? {}).some(mayReachPackages);
  if (Array.isArray(value)) return value.some(mayReachPackages);
  return isMap(value) && Object.values(value).some(mayReachPackages);
}
