// Logging in from CI: gets the job's OIDC ID token, and has the service exchange it for an access token.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { Client } from '../../../client/client.ts';
import { send } from '../../../client/http.ts';
import { decodeText } from '../../../encoding/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import type { CliContext } from '../../context.ts';

export interface OidcFlags {
  oidcToken?: string;
  oidcRule?: string;
  oidcAudience?: string;
}

const FILE_PREFIX = 'file://';
const GitHubAnswerSchema = z.object({ value: z.string() });

async function askGitHub(address: string, bearer: string, audience: string): Promise<string> {
  if (!URL.canParse(address)) throw new UserError('ACTIONS_ID_TOKEN_REQUEST_URL is not a URL');
  const url = new URL(address);
  url.searchParams.set('audience', audience);
  const headers = { authorization: `Bearer ${bearer}` };
  const { status, body } = await send({ method: 'GET', url: url.href, headers, bypassProxy: false });
  try {
    return GitHubAnswerSchema.parse(JSON.parse(body.toString())).value;
  } catch {
    throw new UserError(`GitHub Actions gave no ID token (HTTP status ${status})`, 'Run the job again.');
  }
}

async function findIdToken(context: CliContext, audience: string, given: string | undefined): Promise<string> {
  const { UPDRAFT_ID_TOKEN, ACTIONS_ID_TOKEN_REQUEST_URL: url, ACTIONS_ID_TOKEN_REQUEST_TOKEN: bearer } = context.env;
  if (given?.startsWith(FILE_PREFIX)) {
    const path = resolve(context.cwd, given.slice(FILE_PREFIX.length));
    return decodeText(path, readFileSync(path));
  }
  const idToken = given || UPDRAFT_ID_TOKEN;
  if (idToken) return idToken;
  if (url && bearer) return askGitHub(url, bearer, audience);
  throw new UserError(
    'This job has no OIDC ID token',
    'In GitHub Actions, give the job `permissions: id-token: write`. ' +
      `In GitLab, give it \`id_tokens: { UPDRAFT_ID_TOKEN: { aud: "${audience}" } }\`. Or set UPDRAFT_TOKEN to an access token.`,
  );
}

export async function exchangeIdToken(context: CliContext, url: string, flags: OidcFlags): Promise<string> {
  const idToken = (await findIdToken(context, flags.oidcAudience ?? url, flags.oidcToken)).trim();
  const body = { idToken, rule: flags.oidcRule };
  return (await Client.anonymous(url).call('exchangeIdToken', { body })).token;
}
