// How the `token`, `oidc` and `audit` commands parse and show a grant: a role, a scope, the right to read secrets, and
// an expiry.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { timestamp } from '../display/text.ts';
import { type Grant, ROLES, type Role, type Scope, ScopeSchema, scopeOf, UserNameSchema } from '../model/access.ts';
import { UserError } from '../model/diagnostics.ts';
import { NAME_RULE } from '../model/names.ts';
import type { CliContext } from './context.ts';
import { secondsIn } from './options.ts';

export interface GrantFlags {
  role: Role;
  scope?: string;
  secrets?: boolean;
  user?: string;
}

export function lifetime(maxSeconds: number): (text: string) => number {
  return (text) => {
    const seconds = secondsIn(text);
    if (seconds && seconds <= maxSeconds) return seconds;
    throw new InvalidArgumentError(`Expected a time like 45s, 30m, 12h or 1d, up to ${maxSeconds / 86_400}d.`);
  };
}

export function parseScope(text: string): string {
  if (ScopeSchema.safeParse(text).success) return text;
  throw new InvalidArgumentError(`Expected ORG, ORG/PROJECT or ORG/PROJECT/STACK. Each part is ${NAME_RULE}.`);
}

export function parseUser(text: string): string {
  const fault = UserNameSchema.safeParse(text).error?.issues[0]?.message;
  if (fault === undefined) return text;
  throw new InvalidArgumentError(`${fault.replace(/^e/, 'E')}.`);
}

export const scopeOption = (description: string): Option =>
  new Option('--scope <org[/project[/stack]]>', description).argParser(parseScope);

export const addGrantOptions = (command: Command): Command =>
  command
    .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).default('read'))
    .addOption(scopeOption('all that it reaches, or use --stack (default: all that your token does)'))
    .option('--secrets', 'let it read secrets, which no role includes');

/** The scope that `--scope` or `--stack` gives. The selected stack is never used as a scope. */
export async function chosenScope(context: CliContext, { scope }: { scope?: string }): Promise<Scope> {
  if (context.options.stack === undefined) return scope;
  if (scope !== undefined) throw new UserError('--scope and --stack cannot both be given');
  return scopeOf(await context.stack());
}

export const GRANT_HEADINGS = ['ROLE', 'SECRETS', 'SCOPE', 'EXPIRES'];

export function grantCells({ role, secrets, scope, expiresAtMs }: Grant): string[] {
  const expired = expiresAtMs !== undefined && expiresAtMs <= Date.now() ? ' (expired)' : '';
  const expiry = expiresAtMs === undefined ? 'never' : timestamp(expiresAtMs) + expired;
  return [role, secrets ? 'yes' : 'no', scope ?? 'every org', expiry];
}

/** Describes a grant within a sentence, such as "deploy on acme/shop, without secrets". */
export const grantWords = ({ role, secrets, scope }: Grant): string =>
  `${role} on ${scope ?? 'every org'}, ${secrets ? 'with' : 'without'} secrets`;

export const expiryWords = ({ expiresAtMs }: Grant): string =>
  expiresAtMs === undefined ? 'never expires' : `expires at ${timestamp(expiresAtMs)}`;
