// What `updraft login` remembers: a token for each service, and which service is current.

import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { isOn } from './command-line.ts';
import { readRecord, writeRecord } from './home.ts';

const CredentialsSchema = z.object({
  v: FormatVersion,
  current: z.string().optional(),
  /** By URL. */
  tokens: z.record(z.string(), z.string()),
  /** The URLs whose token came of an ID token, so that nobody has another copy. */
  exchanged: z.array(z.string()).optional(),
});
export type Credentials = z.infer<typeof CredentialsSchema>;

const fileIn = (home: string): string => join(home, 'credentials.json');

export function readCredentials(home: string): Credentials {
  return readRecord(fileIn(home), CredentialsSchema) ?? { v: FORMAT_VERSION, tokens: {} };
}

export function writeCredentials(home: string, credentials: Credentials): void {
  writeRecord(fileIn(home), credentials);
}

/** A service's URL in the one spelling under which its token is kept. */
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
