// login, logout and whoami.
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { UserError } from '../../model/diagnostics.ts';
import type { OidcFlags } from '../ci-login.ts';
import { isOn } from '../command-line.ts';
import type { CliContext } from '../context.ts';
import { accessToken, isLoopback, readCredentials, serviceUrl, writeCredentials } from '../credentials.ts';
import { expiryWords, grantWords } from '../grants.ts';
import { examples } from '../help.ts';
import { askHidden } from '../prompt.ts';

const TOKEN_SOURCES =
  'An admin makes you a token with `updraft token create`. `updraft service install` prints the first, ' +
  '`updraft serve` prints its own, and `updraft rescue token` makes one from AWS credentials.';

export function registerLogin(program: Command, context: CliContext): void {
  program
    .command('login')
    .summary('Use a service from now on')
    .description(
      `Use a service from now on. The token is read from UPDRAFT_TOKEN, standard input or a prompt. ${TOKEN_SOURCES} ` +
        'A job in GitHub Actions, or one with UPDRAFT_ID_TOKEN, needs none: see `updraft oidc`.',
    )
    .argument('[url]', "the service's URL (default: UPDRAFT_URL, or the current one)")
    .option('--oidc-token <token>', 'exchange this OIDC ID token, or the one in file://PATH')
    .option('--oidc-rule <name>', 'the trust rule to log in by (default: the widest that matches)')
    .option('--oidc-audience <text>', "the audience to ask GitHub Actions for (default: the service's URL)")
    .addHelpText('after', examples('updraft login https://updraft.example.com', 'updraft login "$URL" < token.txt'))
    .action((url: string | undefined, flags: OidcFlags) => login(context, chooseUrl(context, url), flags));

  program
    .command('logout')
    .description("Forget a service's token, and go back to local mode")
    .argument('[url]', "the service's URL (default: the current one)")
    .option('--all', "forget every service's token")
    .addHelpText('after', examples('updraft logout'))
    .action((url: string | undefined, { all }: { all?: boolean }) => {
      const named = url === undefined ? undefined : serviceUrl(url, 'The argument');
      const known = all ? Object.keys(readCredentials(context.home).tokens) : [];
      for (const each of known.length > 0 ? known : [named]) logout(context, each);
      if (context.env.UPDRAFT_TOKEN) context.output.warn('UPDRAFT_TOKEN is set, and is still used');
    });

  program
    .command('whoami')
    .description('Show who the service takes you for')
    .option('-v, --verbose', "also show your token's rights, and the service")
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft whoami --verbose'))
    .action((flags: { verbose?: boolean; json?: boolean }) => whoami(context, flags));
}

async function whoami(context: CliContext, { verbose, json }: { verbose?: boolean; json?: boolean }): Promise<void> {
  const { url, info } = await context.client();
  const { user, defaultOrg, token, version } = info;
  if (json) return context.output.printJson({ user, organizations: [defaultOrg], url, token });
  const rights = token ? [`Rights: ${grantWords(token)}`, `Token: ${token.id}, which ${expiryWords(token)}`] : [];
  const details = [`User: ${user}`, `Organization: ${defaultOrg}`, ...rights, `Service: ${url} (${version})`];
  context.output.print(verbose ? details.join('\n') : user);
}

function chooseUrl({ env, home }: CliContext, argument: string | undefined): string {
  if (argument !== undefined) return serviceUrl(argument, 'The argument');
  const url = env.UPDRAFT_URL ? serviceUrl(env.UPDRAFT_URL, 'UPDRAFT_URL') : readCredentials(home).current;
  if (url !== undefined) return url;
  throw new UserError(
    "The service's URL is missing",
    `Write \`updraft login URL\`. Local mode needs no login. ${TOKEN_SOURCES}`,
  );
}

async function login(context: CliContext, url: string, flags: OidcFlags): Promise<void> {
  if (url.startsWith('http:') && !isLoopback(url)) context.output.warn(`The token travels to ${url} unencrypted`);
  const token = await readToken(context, url, flags);
  const { Client } = await import('../client.ts');
  const { info } = await Client.connect({ url, token });
  const credentials = readCredentials(context.home);
  writeCredentials(context.home, { ...credentials, current: url, tokens: { ...credentials.tokens, [url]: token } });
  context.output.print(`Logged in to ${url} as ${info.user}.`);
  if (info.token) context.output.note(`Your token has ${grantWords(info.token)}. It ${expiryWords(info.token)}.`);
  if (context.env.UPDRAFT_TOKEN && context.env.UPDRAFT_TOKEN.trim() !== token)
    context.output.warn('UPDRAFT_TOKEN is set, and overrides this login');
  const { UPDRAFT_URL } = context.env;
  if (UPDRAFT_URL && UPDRAFT_URL.replace(/\/+$/, '') !== url)
    context.output.warn('UPDRAFT_URL is set, and overrides this login');
}

async function readToken(context: CliContext, url: string, flags: OidcFlags): Promise<string> {
  const { UPDRAFT_TOKEN, UPDRAFT_ID_TOKEN, ACTIONS_ID_TOKEN_REQUEST_URL, GITHUB_ACTIONS, GITLAB_CI } = context.env;
  const exchange = async (): Promise<string> => (await import('../ci-login.ts')).exchangeIdToken(context, url, flags);
  if ((flags.oidcToken ?? flags.oidcRule ?? flags.oidcAudience) !== undefined) return exchange();
  if (UPDRAFT_TOKEN) return accessToken(UPDRAFT_TOKEN, 'UPDRAFT_TOKEN');
  if (UPDRAFT_ID_TOKEN) return exchange();
  let typed: string | undefined;
  if (context.interactive) {
    context.output.note(TOKEN_SOURCES);
    typed = await askHidden(context, `Access token for ${url}: `);
  } else if (!context.stdin.isTTY) {
    const { decodeText } = await import('../../programs/documents.ts');
    typed = decodeText('Standard input', await buffer(context.stdin));
  }
  if (typed?.trim()) return accessToken(typed, 'The input');
  if (ACTIONS_ID_TOKEN_REQUEST_URL) return exchange();
  const { tokens } = readCredentials(context.home);
  if (tokens[url] !== undefined) return tokens[url];
  // This says what the job lacks.
  if (isOn(GITHUB_ACTIONS) || isOn(GITLAB_CI)) return exchange();
  throw new UserError('No token was given', `Set UPDRAFT_TOKEN, or send it on standard input. ${TOKEN_SOURCES}`);
}

function logout(context: CliContext, named: string | undefined): void {
  const { v, current, tokens } = readCredentials(context.home);
  const url = named ?? current;
  if (url === undefined || tokens[url] === undefined) {
    context.output.print(url === undefined ? 'You are not logged in.' : `You are not logged in to ${url}.`);
    return;
  }
  const { [url]: _forgotten, ...kept } = tokens;
  writeCredentials(context.home, { v, current: current === url ? undefined : current, tokens: kept });
  context.output.print(`Logged out of ${url}.`);
}
