// The commands and environment variables with which Pulumi's Node.js SDK runs a program, or the plugin that serves the
// program's dynamic providers.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../model/diagnostics.ts';
import type { StackName } from '../../model/names.ts';
import type { TextConfig } from '../../model/sessions.ts';
import { isSecret, mapValues, reveal, type ValueMap } from '../../model/values.ts';

export function sdkCommand(project: string, name: 'run' | 'dynamic-provider'): string {
  const file = join(project, 'node_modules/@pulumi/pulumi/cmd', name, 'index.js');
  if (existsSync(file)) return file;
  throw new UserError(
    "The project's dependencies do not include @pulumi/pulumi",
    `${name === 'run' ? 'The program runs' : 'Its dynamic providers run'} on that package. Install it, and try again.`,
  );
}

export const secretKeysOf = (config: TextConfig): string[] => Object.keys(config).filter((key) => config[key]?.secret);

/** Every SDK reads its config from these. */
export function configVariables(config: TextConfig): Record<string, string> {
  return {
    PULUMI_CONFIG: JSON.stringify(mapValues(config, ({ text }) => text)),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(secretKeysOf(config)),
  };
}

export function sdkVariables({ org, project, stack }: StackName, config: TextConfig): Record<string, string> {
  return {
    PULUMI_NODEJS_ORGANIZATION: org,
    PULUMI_NODEJS_PROJECT: project,
    PULUMI_NODEJS_STACK: stack,
    ...configVariables(config),
  };
}

/** The plugin for dynamic providers is configured with all of the stack's config. */
export function dynamicVariables(stack: StackName, config: ValueMap): Record<string, string> {
  const texts = mapValues(config, (value) => ({ text: String(reveal(value)), secret: isSecret(value) }));
  return { ...sdkVariables(stack, texts), PULUMI_PROJECT: stack.project };
}
