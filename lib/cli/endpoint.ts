// Chooses the service that the CLI talks to, and the token to use: from the environment, else from the last login, else
// local mode.

import type { Endpoint } from '../client/client.ts';
import { UserError } from '../model/diagnostics.ts';
import { own } from '../model/values.ts';
import { AMBIENT_HEADER, ambientDigest } from '../secrets/ambient.ts';
import { isOn } from './command-line.ts';
import { readCredentials } from './home.ts';
import { findLocalService, findOrStartLocalService, localDataDir, type Surroundings } from './local-mode.ts';

export async function chooseEndpoint(context: Surroundings): Promise<Endpoint> {
  // An empty variable most often means that a pipeline has lost a value. Falling back would use another service, or
  // another user's token.
  const empty = ['UPDRAFT_URL', 'UPDRAFT_TOKEN', 'UPDRAFT_HOME'].find((name) => context.env[name] === '');
  if (empty) throw new UserError(`${empty} is set, but empty`, `Give it a value, or run \`unset ${empty}\`.`);
  const { UPDRAFT_URL, UPDRAFT_TOKEN } = context.env;
  const url = UPDRAFT_URL ? serviceUrl(UPDRAFT_URL, 'UPDRAFT_URL') : readCredentials(context.home).current;
  if (url === undefined && UPDRAFT_TOKEN) {
    // A token without a URL suggests a pipeline that has lost its URL. Falling back to local mode would deploy from an
    // empty state.
    throw new UserError(
      'UPDRAFT_TOKEN is set, but no service is named',
      'Set UPDRAFT_URL, or run `updraft login URL`.',
    );
  }
  if (url === undefined) return ownLocalMode(context);
  refusePlainHttp(url, context.env);
  if (UPDRAFT_TOKEN) return { url, token: accessToken(UPDRAFT_TOKEN, 'UPDRAFT_TOKEN') };

  const stored = own(readCredentials(context.home).tokens, url);
  if (stored !== undefined) return { url, token: stored };
  if (isLoopback(url) && (await findLocalService(localDataDir(context.home)))?.url === url)
    return ownLocalMode(context);
  throw new UserError(`There is no token for ${url}`, `Set UPDRAFT_TOKEN, or run \`updraft login ${url}\`.`);
}

async function ownLocalMode(context: Surroundings): Promise<Endpoint> {
  const { url, token } = await findOrStartLocalService(context);
  return { url, token, restart: () => ownLocalMode(context), headers: { [AMBIENT_HEADER]: ambientDigest(token) } };
}

/**
 * Checks a service's URL, and returns the normal form under which its token is stored. `source` says in an error where
 * the text came from.
 */
export function serviceUrl(text: string, source: string): string {
  const url = URL.parse(text);
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password || url.search) {
    throw new UserError(
      `${source} is not the URL of a service`,
      'Write it like https://updraft.example.com, with no user name, password or query.',
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

export function refusePlainHttp(url: string, env: NodeJS.ProcessEnv): void {
  if (!url.startsWith('http:') || isLoopback(url) || isOn(env.UPDRAFT_ALLOW_HTTP)) return;
  throw new UserError(
    `Your token and secrets would travel to ${url} unencrypted`,
    'Write https://. If you trust the network on the way, set UPDRAFT_ALLOW_HTTP=1.',
  );
}

export function accessToken(text: string, source: string): string {
  const token = text.trim();
  if (/^[!-~]{1,4096}$/.test(token)) return token;
  throw new UserError(`${source} is not an access token`, 'A token is one word of ASCII letters, digits and signs.');
}
