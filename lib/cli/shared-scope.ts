// The flag `--scope`, by which `config` and `env` act on the values that an org or a project shares.
import { UserError } from '../model/diagnostics.ts';
import type { CliContext } from './context.ts';
import { parseScope } from './grants.ts';

export const SCOPE = [
  '--scope <scope>',
  'act on what this ORG or ORG/PROJECT shares with its stacks',
  parseScope,
] as const;

/** The org or project that `--scope` names. A scope that is one stack stands for `--stack`, and gives undefined. */
export function sharedScope(
  context: CliContext,
  { scope, configFile }: { scope?: string; configFile?: string },
): string | undefined {
  if (scope === undefined) return undefined;
  if (context.options.stack !== undefined) throw new UserError('Pass either --scope or --stack');
  if (scope.split('/').length === 3) {
    context.options.stack = scope;
    return undefined;
  }
  if (configFile !== undefined)
    throw new UserError('Pass either --scope or --config-file', 'Shared config is kept in the service.');
  return scope;
}

/** A scope need not exist, so a misspelt one would otherwise go unnoticed. */
export async function warnIfUnused(context: CliContext, scope: string): Promise<void> {
  const [org, project] = scope.split('/');
  const { stacks } = await (await context.client()).call('listStacks', { query: { org, project } });
  if (stacks.length > 0) return;
  context.output.warn(`The ${project ? 'project' : 'org'} ${scope} has no stack yet. A scope is ORG or ORG/PROJECT.`);
}
