// The console's client of the API, and the browser's own token, with which it calls. All tabs share that token, so a
// tab that waits for a sign-in goes on as soon as any tab has signed in.
import { useEffect, useState } from 'preact/hooks';
import { ApiError, isTransient, NetworkError } from '../client/calls.ts';
import { ApiErrorSchema } from '../contract/route.ts';
import { type AnswerFrom, encodeCall, type RequestTo, type RouteName } from '../contract/routes.ts';
import { type NewToken, NewTokenSchema } from '../contract/tokens.ts';
import { noteDelay, pause, sleep } from './attention.ts';

export { sleep };

/** A read fails this often before the page says so: a small account's Lambda quota can refuse the second of two requests. */
const QUIET_ATTEMPTS = 2;
const BACKOFF_MS = 400;
const MAX_UNREACHABLE_MS = 3_000;
const MAX_FAILING_MS = 20_000;
/** AWS's gateway answers within 30 seconds, so after this long the request has been lost. */
const ANSWER_MS = 35_000;
const STORAGE_KEY = 'updraft.sign-in';

interface Options {
  /** A token to send in place of the browser's own. */
  token?: string;
  signal?: AbortSignal;
}

/** Calls the route of this name in lib/contract/routes.ts, once. A 401 to the browser's own token signs the browser out. */
export async function call<Name extends RouteName>(
  name: Name,
  request: RequestTo<Name>,
  { signal, token = currentSignIn()?.token }: Options = {},
): Promise<AnswerFrom<Name>> {
  const { route, address, json } = encodeCall(name, request);
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `token ${token}` }) };
  const unreachable = (): never => {
    signal?.throwIfAborted();
    throw new NetworkError('The service cannot be reached. If it is local mode, `updraft console` starts it again.');
  };
  const lost = new AbortController();
  const timer = setTimeout(() => lost.abort(), ANSWER_MS);
  const either = AbortSignal.any(signal ? [signal, lost.signal] : [lost.signal]);
  const response = await fetch(address, { method: route.method, headers, body: json, signal: either })
    .catch(unreachable)
    .finally(() => clearTimeout(timer));
  if (!response.ok) {
    const message = ApiErrorSchema.safeParse(await response.json().catch(() => undefined)).data?.message;
    if (response.status === 401 && token === currentSignIn()?.token) keepSignIn(undefined);
    throw new ApiError(response.status, message ?? `The service answered with HTTP status ${response.status}.`);
  }
  const parsed = route.answer?.safeParse(await response.json().catch(unreachable));
  if (!parsed?.error) return parsed?.data as AnswerFrom<Name>;
  throw new Error('The answer is not what this page expects. The service may have been upgraded: reload the page.');
}

/**
 * Calls a route that only reads. While the service is away or failing, this keeps trying, and the page says that it is out
 * of date. So every load goes on from where it was when the service comes back.
 */
export async function read<Name extends RouteName>(
  name: Name,
  request: RequestTo<Name>,
  signal: AbortSignal,
): Promise<AnswerFrom<Name>> {
  try {
    for (let attempt = 1; ; attempt++) {
      try {
        return await call(name, request, { signal });
      } catch (error) {
        if (!isTransient(error)) throw error;
        if (attempt > QUIET_ATTEMPTS) noteDelay(signal, `${error.message} The page keeps trying.`);
        const backoffMs = BACKOFF_MS * 2 ** (attempt - 1);
        // A request that reaches nothing costs nothing, so it is repeated even while nobody is looking.
        if (error instanceof NetworkError) await sleep(Math.min(backoffMs, MAX_UNREACHABLE_MS));
        else if (attempt <= QUIET_ATTEMPTS) await sleep(backoffMs);
        else await pause(Math.min(backoffMs, MAX_FAILING_MS), signal);
      }
    }
  } finally {
    noteDelay(signal, undefined);
  }
}

export function currentSignIn(): NewToken | undefined {
  try {
    return NewTokenSchema.parse(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? ''));
  } catch {
    return undefined;
  }
}

function keepSignIn(signIn: NewToken | undefined): void {
  if (signIn) localStorage.setItem(STORAGE_KEY, JSON.stringify(signIn));
  else localStorage.removeItem(STORAGE_KEY);
  // The browser sends this event only to the other tabs, and this tab needs it too.
  dispatchEvent(new Event('storage'));
}

export function useSignIn(): NewToken | undefined {
  const [signIn, setSignIn] = useState(currentSignIn);
  useEffect(() => {
    const changed = (): void => setSignIn(currentSignIn());
    changed();
    addEventListener('storage', changed);
    return () => removeEventListener('storage', changed);
  }, []);
  return signIn;
}

export async function signInWithCode(code: string): Promise<void> {
  keepSignIn(await call('signIn', { body: { code } }, { token: '' }));
}

/** The pasted token is used for one request, which gets a sign-in code. The browser never keeps that token. */
export async function signInWithToken(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token))
    throw new Error('That is not an access token. A token is one word that begins with `upd_`.');
  await signInWithCode((await call('createSignInCode', {}, { token })).code);
}

/** The browser forgets its token even if the service could not revoke it. */
export function signOut({ id }: NewToken): Promise<void> {
  const forget = (): void => keepSignIn(undefined);
  return call('revokeToken', { tokenId: id }).then(forget, forget);
}
