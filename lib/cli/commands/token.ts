// `updraft token create`, `ls` and `revoke`.
import { type Command, InvalidArgumentError } from 'commander';
import { pagesOf } from '../../client/calls.ts';
import type { Revocation, TokenRequest } from '../../contract/tokens.ts';
import { table } from '../../display/terminal/text.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { encloses, MAX_TOKEN_SECONDS, TOKEN_ID_LENGTH, TokenIdSchema, type TokenInfo } from '../../model/access.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { CliContext } from '../context.ts';
import {
  addGrantOptions,
  chosenScope,
  expiryWords,
  GRANT_HEADINGS,
  type GrantFlags,
  grantCells,
  grantWords,
  lifetime,
  parseUser,
  scopeOption,
} from '../grants.ts';
import { examples } from '../options.ts';
import { addPageOptions, type PageFlags, takePage } from '../paging.ts';

type CreateFlags = GrantFlags & { expires?: number | 'never'; description?: string; json?: boolean };
type ListFlags = PageFlags & { scope?: string; user?: string; all?: boolean; json?: boolean };

const parseExpiry = (text: string): number | 'never' => (text === 'never' ? text : lifetime(MAX_TOKEN_SECONDS)(text));

export function parseTokenId(text: string): string {
  if (TokenIdSchema.safeParse(text).success) return text;
  throw new InvalidArgumentError('Expected an id that `updraft token ls` shows.');
}

async function createToken(context: CliContext, flags: CreateFlags): Promise<void> {
  const { role, secrets, user, description, expires } = flags;
  const scope = await chosenScope(context, flags);
  const lifetimeSeconds = expires === 'never' ? null : expires;
  const body: TokenRequest = { role, scope, secrets, user, description, lifetimeSeconds };
  const made = await (await context.client()).call('createToken', { body });
  if (flags.json) return context.output.printJson(made);
  context.output.note(`Made token ${made.id} for ${made.user}: ${grantWords(made)}. It ${expiryWords(made)}.`);
  context.output.note('Keep it: it is shown only once.');
  context.output.print(made.token);
}

async function listTokens(context: CliContext, flags: ListFlags): Promise<void> {
  const [client, scope] = [await context.client(), await chosenScope(context, flags)];
  const found: TokenInfo[] = [];
  const pages = pagesOf((after) => client.call('listTokens', { query: { all: flags.all === true, after } }));
  for await (const { tokens } of pages) {
    found.push(...tokens.filter((token) => encloses(scope, token.scope) && (flags.user ?? token.user) === token.user));
  }
  const tokens = await takePage(
    context,
    found.sort((left, right) => right.createdAtMs - left.createdAtMs),
    flags,
  );
  if (flags.json) return context.output.printJson(tokens);
  if (tokens.length === 0) return context.output.note('There are no such tokens that yours may see.');
  const rows = tokens.map((token) => [
    token.id + (token.id === client.info.token?.id ? '*' : ''),
    token.user,
    ...grantCells(token),
    token.description ?? '',
  ]);
  context.output.printRendered(table([['ID', 'USER', ...GRANT_HEADINGS, 'DESCRIPTION'], ...rows]));
}

export const idOfToken = (token: string): string => sha256Of(token).slice(0, TOKEN_ID_LENGTH);

/** Takes a token's id or the token itself, since someone who finds a leaked token does not know its id. */
function idOf(text: string): string {
  if (TokenIdSchema.safeParse(text).success) return text;
  if (!/^upd_\w+$/.test(text))
    throw new UserError('That is not a token or its id', '`updraft token ls` shows the ids.');
  return idOfToken(text);
}

const describeSetUp = ({ rules, triggers }: Revocation['left']): string[] => [
  ...rules.map((name) => `trust rule ${name}`),
  ...triggers.map(({ stack, name }) => `trigger ${name} of ${stack}`),
];

export function reportRevocation(
  { output }: CliContext,
  { revoked, ended, survivors, left, removed }: Revocation,
): void {
  const listed = (tokens: string[], setUp: Revocation['left']): string[] =>
    [...tokens.map((id) => `token ${id}`), ...describeSetUp(setUp)].map((each) => `  ${each}`);
  const [gone, alive] = [listed(ended, removed), listed(survivors, left)];
  output.print(`Revoked token ${revoked.id} of ${revoked.user}${gone.length > 0 ? ', and with it:' : '.'}`);
  for (const line of gone) output.print(line);
  if (alive.length === 0) return;
  const remedy = `If it has leaked, an admin can end those too, with \`updraft token revoke ${revoked.id} --all\`.`;
  output.warn('Some of what it set up still works', [...alive, remedy].join('\n'));
}

async function revokeToken(
  context: CliContext,
  text: string,
  flags: { force?: boolean; all?: boolean },
): Promise<void> {
  const [id, client] = [idOf(text), await context.client()];
  if (id === client.info.token?.id && !flags.force) {
    throw new UserError(
      `${id} is the token that you are using`,
      'Log in with another first. Or pass --force, which also ends every token that this one made for you.',
    );
  }
  const query = flags.all ? { all: true } : {};
  reportRevocation(context, await client.call('revokeToken', { tokenId: id, query }));
}

export function registerToken(program: Command, context: CliContext): void {
  const token = program.command('token').description('Make, list and revoke access tokens');
  token.addHelpText('after', examples('updraft token create --role deploy --scope acme/shop', 'updraft token ls'));

  addGrantOptions(token.command('create').description('Make a token, within the rights and lifetime of yours'))
    .option('--user <name>', 'whose it is; only an admin may choose (default: yours)', parseUser)
    .option('--expires <time>', 'such as 12h, 30d or never (default: 90d, or with your token if sooner)', parseExpiry)
    .option('--description <text>', 'what it is for')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft token create --user ana --role deploy --scope acme/shop --secrets'))
    .action((flags: CreateFlags) => createToken(context, flags));

  addPageOptions(token.command('ls').description('List the tokens that yours could have made, newest first'))
    .addOption(scopeOption('only those that reach no further than this'))
    .option('--user <name>', "only this user's")
    .option('-a, --all', 'also those that have lately expired')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft token ls --user ana'))
    .action((flags: ListFlags) => listTokens(context, flags));

  token
    .command('revoke')
    .description(
      'End a token at once, with the tokens that it made for its own user, but for the one that you are using',
    )
    .argument('<id>', 'its id, or the token itself')
    .option('--all', "also end other users' tokens, trust rules and triggers that came of it (needs an admin)")
    .option('-f, --force', 'even if it is the one that you are using')
    .addHelpText('after', examples('updraft token revoke 3f9a1c07be52d846'))
    .action((id: string, flags: { force?: boolean; all?: boolean }) => revokeToken(context, id, flags));
}
