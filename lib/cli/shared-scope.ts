// The flag `--scope`, by which `config` and `env` act on the values that an org or a project shares.
import type { Client } from '../client/client.ts';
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

async function mayHaveStacks(client: Client, scope: string): Promise<boolean> {
  const [org, project, stack] = scope.split('/');
  const { stacks, next } = await client.call('listStacks', { query: { org, project } });
  return next !== undefined || stacks.some(({ name }) => stack === undefined || name.stack === stack);
}

/** A scope need not exist, so a misspelt one would otherwise go unnoticed. */
export async function warnIfUnused(context: CliContext, scope: string, what: 'value' | 'policy'): Promise<void> {
  const client = await context.client();
  if (await mayHaveStacks(client, scope)) return;
  const [{ defaultOrg }, parts] = [client.info, scope.split('/')];
  const meant = `${defaultOrg}/${scope}`;
  const lacksOrg = parts.length < 3 && parts[0] !== defaultOrg && (await mayHaveStacks(client, meant));
  context.output.warn(
    `The ${what} is stored, but applies to nothing: ${scope} has no stack yet`,
    lacksOrg
      ? `A scope begins with the org. If you meant ${meant}, remove the ${what} from ${scope}, and pass --scope ${meant}.`
      : `A scope begins with the org, and your default org is ${defaultOrg}. \`updraft stack ls --all\` lists the stacks.`,
  );
}
