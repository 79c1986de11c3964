// Signs a browser in to the console. The CLI exchanges its token for a code, which works once and only briefly, and so
// is safe to put in a URL. The browser exchanges the code for a token with fewer rights, which is all that it keeps.
import { randomBytes } from 'node:crypto';
import type { NewToken, SignInCode } from '../contract/tokens.ts';
import type { Store } from '../store/store.ts';
import { SignInCodeStore, TokenStore } from '../store/tokens.ts';
import { hasExpired } from './permissions.ts';
import { type Holder, mintTokenFrom } from './tokens.ts';

const CODE_MS = 2 * 60_000;
const SIGN_IN_MS = 12 * 60 * 60_000;
const PRUNE_SAMPLE = 20;

export async function issueCode(store: Store, holder: Holder, nowMs: number): Promise<SignInCode> {
  const codes = store.open(SignInCodeStore);
  await codes.dropExpired(nowMs, PRUNE_SAMPLE);
  const [code, expiresAtMs] = [randomBytes(32).toString('base64url'), nowMs + CODE_MS];
  await codes.add(code, holder.id, expiresAtMs);
  return { code, expiresAtMs };
}

/** Returns undefined if the code is unknown, used or expired, or if the token that asked for it no longer works. */
export async function redeemCode(store: Store, code: string, nowMs: number): Promise<NewToken | undefined> {
  const tokenId = await store.open(SignInCodeStore).spend(code, nowMs);
  const maker = tokenId === undefined ? undefined : (await store.open(TokenStore).findById(tokenId))?.holder;
  if (!maker || hasExpired(maker, nowMs)) return undefined;
  return mintTokenFrom(store, maker, {
    user: maker.user,
    role: maker.role === 'admin' ? 'deploy' : maker.role,
    scope: maker.scope,
    secrets: false,
    expiresAtMs: Math.min(nowMs + SIGN_IN_MS, maker.expiresAtMs ?? Infinity),
    description: 'console',
    parent: maker.browser ? maker.parent : maker.id,
    browser: true,
  });
}
