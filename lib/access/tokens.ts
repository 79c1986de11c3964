// Access tokens. Only a token's hash is stored, so the table gives nobody a way in.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { NewToken } from '../contract/tokens.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { TOKEN_ID_LENGTH, type TokenInfo, TokenInfoSchema } from '../model/access.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Item, Key, Table } from '../store/ports.ts';
import { hasExpired } from './grants.ts';

/** For this long an expired token is still told from an unknown one. */
const KEEP_EXPIRED_MS = 7 * 24 * 60 * 60 * 1000;
const PRUNE_SAMPLE = 20;

/** A token as the service knows it. */
export type Holder = TokenInfo;

const TokenRowSchema = TokenInfoSchema.omit({ id: true }).extend({
  v: FormatVersion,
  /** Absent from the tokens that installers make: those are admins', and have every right. */
  secrets: z.boolean().optional(),
  /** As JSON, since an attribute cannot be a list. */
  actors: z.string().optional(),
});
export type TokenTerms = Omit<Holder, 'id' | 'createdAtMs' | 'secrets'> & { secrets?: boolean };

/** The prefix lets secret scanners recognise a token that has leaked. */
export const newToken = (): string => `upd_${randomBytes(32).toString('hex')}`;

// A token holds 256 random bits, so a quick hash with no salt is enough. All share one partition, to be listed.
const keyOf = (token: string): Key => ({ pk: PARTITIONS.token, sk: sha256Of(token) });

function fromItem(item: Item): Holder {
  const { v: _v, secrets, actors, ...row } = parseVersioned(TokenRowSchema, 'record of a token', item);
  return {
    id: item.sk.slice(0, TOKEN_ID_LENGTH),
    ...row,
    secrets: secrets ?? row.role === 'admin',
    ...(actors && { actors: JSON.parse(actors) }),
  };
}

function toItem(token: string, terms: TokenTerms): Item {
  const actors = terms.actors && JSON.stringify(terms.actors);
  const row = TokenRowSchema.parse({ ...terms, actors, v: FORMAT_VERSION, createdAtMs: Date.now() });
  const given = Object.entries(row).filter(([, value]) => value !== undefined);
  return { ...Object.fromEntries(given), ...keyOf(token) };
}

/** Safe to repeat: a token that is already registered stays as it is. */
export async function registerToken(table: Table, token: string, terms: TokenTerms): Promise<void> {
  await table.put(toItem(token, terms), { absent: 'pk' });
}

/** Each CI job leaves a token behind, so each new one clears the dead among its neighbours, who are a random sample. */
async function pruneNear(table: Table, { pk, sk }: Key): Promise<void> {
  const dead: Key[] = [];
  for await (const item of table.query({ pk, from: sk, limit: PRUNE_SAMPLE })) {
    if (hasExpired(fromItem(item), Date.now() - KEEP_EXPIRED_MS)) dead.push(item);
  }
  await table.deleteMany(dead);
}

export async function mintToken(table: Table, terms: TokenTerms): Promise<NewToken> {
  const token = newToken();
  const item = toItem(token, terms);
  await pruneNear(table, item);
  await table.put(item);
  return { ...fromItem(item), token };
}

/** It may have expired. */
export async function findToken(table: Table, token: string): Promise<Holder | undefined> {
  const item = await table.get(keyOf(token));
  return item && fromItem(item);
}

/** Undefined if the token is unknown or has expired. */
export async function findHolder(table: Table, token: string, nowMs: number): Promise<Holder | undefined> {
  const holder = await findToken(table, token);
  return holder && !hasExpired(holder, nowMs) ? holder : undefined;
}

export interface StoredToken {
  key: Key;
  holder: Holder;
}

/** In the order of their ids, from `fromId` on. */
export async function* storedTokens(table: Table, fromId?: string, limit?: number): AsyncIterable<StoredToken> {
  for await (const item of table.query({ pk: PARTITIONS.token, from: fromId, limit })) {
    yield { key: { pk: item.pk, sk: item.sk }, holder: fromItem(item) };
  }
}

export async function tokenById(table: Table, id: string): Promise<StoredToken | undefined> {
  for await (const token of storedTokens(table, id, 1)) if (token.holder.id === id) return token;
  return undefined;
}

export async function tokensWhere(table: Table, test: (holder: Holder) => boolean): Promise<StoredToken[]> {
  const found: StoredToken[] = [];
  for await (const token of storedTokens(table)) if (test(token.holder)) found.push(token);
  return found;
}

/** Undefined if the maker has been revoked. A revocation ends the tokens that exist by then, and would miss this one. */
export async function mintTokenFrom(table: Table, maker: Holder, terms: TokenTerms): Promise<NewToken | undefined> {
  const minted = await mintToken(table, { parent: maker.id, rule: maker.rule, actors: maker.actors, ...terms });
  if (await tokenById(table, maker.id)) return minted;
  await table.deleteMany([keyOf(minted.token)]);
  return undefined;
}

/** The record goes, so that no release can take the token for a live one. The audit log remembers it. */
export const revokeTokens = (table: Table, tokens: StoredToken[]): Promise<void> =>
  table.deleteMany(tokens.map(({ key }) => key));
