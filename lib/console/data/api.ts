// The service's HTTP API, as the pages use it.
import type { z } from 'zod';
import { ApiErrorSchema } from '../../contract/route.ts';
import { NewTokenSchema, SignInCodeSchema } from '../../contract/tokens.ts';
import { currentSignIn, keepSignIn } from './sign-in.ts';

const READ_ATTEMPTS = 3;
const BACKOFF_MS = 400;

export class ApiFault extends Error {
  /** The status is 0 if the service could not be reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const isTransient = (error: unknown): boolean =>
  error instanceof ApiFault && (error.status === 0 || error.status === 429 || error.status >= 500);

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

interface Options {
  method?: 'POST' | 'DELETE';
  body?: object;
  /** Instead of the browser's own. */
  token?: string;
  signal?: AbortSignal;
}

export async function send<T>(path: string, schema: z.ZodType<T>, options: Options): Promise<T> {
  const { method, body, signal, token = currentSignIn()?.token } = options;
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `token ${token}` }) };
  const unreachable = (): never => {
    signal?.throwIfAborted();
    throw new ApiFault(0, 'The service cannot be reached. If it is local mode, `updraft console` starts it again.');
  };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal }).catch(
    unreachable,
  );
  const answer: unknown = await response.json().catch(response.ok ? unreachable : () => undefined);
  if (!response.ok) {
    if (response.status === 401 && token === currentSignIn()?.token) keepSignIn(undefined);
    const message = ApiErrorSchema.safeParse(answer).data?.message;
    throw new ApiFault(response.status, message ?? `The service answered with HTTP status ${response.status}.`);
  }
  const parsed = schema.safeParse(answer);
  if (parsed.success) return parsed.data;
  throw new Error('The answer is not what this page expects. The service may have been upgraded: reload the page.');
}

/** A small account's Lambda quota can turn away the second of two requests, so a read is tried again. */
export async function get<T>(path: string, schema: z.ZodType<T>, signal: AbortSignal): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send(path, schema, { signal });
    } catch (error) {
      if (attempt === READ_ATTEMPTS || !isTransient(error)) throw error;
      await sleep(attempt * BACKOFF_MS);
    }
  }
}

export async function* pagesOf<Page extends { next?: string }>(
  path: string,
  schema: z.ZodType<Page>,
  signal: AbortSignal,
  after?: string,
): AsyncIterable<Page> {
  const url = new URL(path, location.origin);
  do {
    if (after !== undefined) url.searchParams.set('after', after);
    const page = await get(url.href, schema, signal);
    yield page;
    after = page.next;
  } while (after !== undefined);
}

export async function signInWithCode(code: string): Promise<void> {
  keepSignIn(await send('/v1/sign-ins', NewTokenSchema, { method: 'POST', body: { code }, token: '' }));
}

/** The token is used for this one request, and not kept. */
export async function signInWithToken(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token))
    throw new Error('That is not an access token. A token is one word that begins with `upd_`.');
  await signInWithCode((await send('/v1/sign-in-codes', SignInCodeSchema, { method: 'POST', token })).code);
}
