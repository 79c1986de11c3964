// Finds the plugins that a project's packages ask for, in the `pulumi-plugin.json` of each.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../../model/diagnostics.ts';
import { type PluginRequirement, PYTHON_PACKAGE } from '../../../model/pins.ts';
import { requirementsOfSdks, type SdkPlugin } from '../../../plugins/sdk-plugins.ts';
import { parseVersion } from '../../../plugins/versions.ts';
import { type Distribution, labelOf } from './distributions.ts';
import { readText } from './files.ts';
import type { Survey } from './survey.ts';

const PluginFileSchema = z.object({
  resource: z.boolean().optional(),
  name: z.string().nullish(),
  version: z.string().nullish(),
  server: z.string().nullish(),
  parameterization: z.object({ name: z.string(), version: z.string(), value: z.string() }).nullish(),
});

function pluginFileOf({ name, pluginFile, editable }: Distribution): string | undefined {
  const beside = editable?.roots.map((root) => join(root, name.replaceAll('-', '_'), 'pulumi-plugin.json'));
  return pluginFile ?? beside?.find(existsSync);
}

function pluginOf(by: Distribution): SdkPlugin[] {
  const file = pluginFileOf(by);
  if (!file) return [];
  let said: z.infer<typeof PluginFileSchema>;
  try {
    said = PluginFileSchema.parse(JSON.parse(readText(file) ?? ''));
  } catch (error) {
    const detail = error instanceof z.ZodError ? z.prettifyError(error) : 'It is not valid JSON.';
    throw new UserError(`Cannot read pulumi-plugin.json of the package ${labelOf(by)}`, detail);
  }
  const name = said.name || by.name.replace(/^pulumi-/, '');
  if (!said.resource) return [];
  const version = parseVersion(said.version ?? '') ?? by.version;
  return [
    { name, version, server: said.server || undefined, parameterization: said.parameterization, by: labelOf(by) },
  ];
}

/** The interpreter is one of them. */
export function pluginsOf({ imported, target }: Survey, declared: PluginRequirement[]): PluginRequirement[] {
  return [
    { package: PYTHON_PACKAGE, constraint: `~> ${target.minor}.0` },
    ...requirementsOfSdks(imported.flatMap(pluginOf), declared),
  ];
}
