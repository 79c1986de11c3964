// The console's client of the API, which calls with the browser's own token.
import { ApiError, isTransient, NetworkError } from '../client/calls.ts';
import { ApiErrorSchema } from '../contract/route.ts';
import { type AnswerFrom, encodeCall, type RequestTo, type RouteName } from '../contract/routes.ts';
import { noteDelay, pause, sleep } from './attention.ts';
import { currentSignIn, endSession } from './session.ts';

/** A read fails this often before the page says so: a small account's Lambda quota can refuse the second of two requests. */
const QUIET_ATTEMPTS = 2;
const BACKOFF_MS = 400;
const MAX_UNREACHABLE_MS = 3_000;
const MAX_FAILING_MS = 20_000;
/** AWS's gateway answers within 30 seconds, so after this long the request has been lost. */
const ANSWER_MS = 35_000;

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
    const signIn = currentSignIn();
    if (response.status === 401 && signIn && token === signIn.token) {
      // The service forgets a token some time after its expiry, and the browser's clock may be wrong. So either may tell.
      const hasExpired = message?.includes('expired at') || (signIn.expiresAtMs ?? Infinity) <= Date.now();
      endSession(signIn, hasExpired ? 'expired' : 'revoked');
    }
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
