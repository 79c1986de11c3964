// Makes access tokens. Their records are in store/tokens.ts.
import { randomBytes } from 'node:crypto';
import type { NewToken } from '../contract/tokens.ts';
import { sha256Of } from '../encoding/hashes.ts';
import type { TokenInfo } from '../model/access.ts';
import type { Store } from '../store/store.ts';
import { type StoredToken, TokenStore, type TokenTerms } from '../store/tokens.ts';
import { hasExpired } from './permissions.ts';

/**
 * An expired token keeps its record for this long, so that its holder is told that it expired, not that it is unknown.
 */
const KEEP_EXPIRED_MS = 7 * 24 * 60 * 60 * 1000;
const PRUNE_SAMPLE = 20;

/** What the service knows about whoever presents a token. */
export type Holder = TokenInfo;

/** The prefix lets secret scanners recognise a token that has leaked. */
export const newToken = (): string => `upd_${randomBytes(32).toString('hex')}`;

/**
 * Every CI job leaves an expired token behind. So each new token removes the long-expired ones among its neighbours in
 * the table, which are a random sample because tokens are ordered by hash.
 */
async function pruneNear(tokens: TokenStore, token: string): Promise<void> {
  const expired: StoredToken[] = [];
  for await (const neighbour of tokens.list(sha256Of(token), PRUNE_SAMPLE)) {
    if (hasExpired(neighbour.holder, Date.now() - KEEP_EXPIRED_MS)) expired.push(neighbour);
  }
  await tokens.remove(expired);
}

export async function mintToken(store: Store, terms: TokenTerms): Promise<NewToken> {
  const [tokens, token] = [store.open(TokenStore), newToken()];
  await pruneNear(tokens, token);
  return { ...(await tokens.add(token, terms)), token };
}

/**
 * Makes a token on behalf of another. Returns undefined if the maker has been revoked meanwhile: a revocation ends only
 * the tokens that exist at that time, so the new token is written first and the maker is checked afterwards.
 */
export async function mintTokenFrom(store: Store, maker: Holder, terms: TokenTerms): Promise<NewToken | undefined> {
  const tokens = store.open(TokenStore);
  const minted = await mintToken(store, { parent: maker.id, rule: maker.rule, actors: maker.actors, ...terms });
  if (await tokens.findById(maker.id)) return minted;
  await tokens.remove([{ hash: sha256Of(minted.token) }]);
  return undefined;
}
