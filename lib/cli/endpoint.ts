// Which service the CLI talks to, and with which token.
import { AMBIENT_HEADER, ambientDigest } from '../model/ambient.ts';
import { UserError } from '../model/diagnostics.ts';
import { own } from '../model/values.ts';
import type { CliContext } from './context.ts';
import { accessToken, isLoopback, readCredentials, refusePlainHttp, serviceUrl } from './credentials.ts';
import { findLocalService, findOrStartLocalService, localDataDir } from './local-mode.ts';

export interface Endpoint {
  url: string;
  token: string;
  /** The CLI's own local mode. It is never reached through a proxy, and is started again if it has gone. */
  restart?: () => Promise<Endpoint>;
  headers?: Record<string, string>;
}

export async function chooseEndpoint(context: CliContext): Promise<Endpoint> {
  // A pipeline that lost a variable must not go on with another service, or as someone else.
  const empty = ['UPDRAFT_URL', 'UPDRAFT_TOKEN', 'UPDRAFT_HOME'].find((name) => context.env[name] === '');
  if (empty) throw new UserError(`${empty} is set, but empty`, `Give it a value, or run \`unset ${empty}\`.`);
  const { UPDRAFT_URL, UPDRAFT_TOKEN } = context.env;
  const url = UPDRAFT_URL ? serviceUrl(UPDRAFT_URL, 'UPDRAFT_URL') : readCredentials(context.home).current;
  if (url === undefined && UPDRAFT_TOKEN) {
    // A pipeline that lost its URL must not deploy from an empty local state.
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

async function ownLocalMode(context: CliContext): Promise<Endpoint> {
  const { url, token } = await findOrStartLocalService(context);
  return { url, token, restart: () => ownLocalMode(context), headers: { [AMBIENT_HEADER]: ambientDigest(token) } };
}
