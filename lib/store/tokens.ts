// The records of access tokens, of revoked tokens and of sign-in codes. Only the hash of a token or a code is stored,
// so reading the table gives nobody a way in. lib/access decides when these records are made and removed.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { sha256Of } from '../encoding/hashes.ts';
import { TOKEN_ID_LENGTH, type TokenInfo, TokenInfoSchema } from '../model/access.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Aws, Item, Key, Table } from './ports.ts';

const TokenRowSchema = TokenInfoSchema.omit({ id: true }).extend({
  v: FormatVersion,
  /** Absent from the tokens that an installer makes. Those belong to admins, and may read secrets. */
  secrets: z.boolean().optional(),
  /** A list in JSON, because an attribute cannot hold a list. */
  actors: z.string().optional(),
});

/** What the maker of a token chooses about it. */
export type TokenTerms = Omit<TokenInfo, 'id' | 'createdAtMs' | 'secrets'> & { secrets?: boolean };

export interface StoredToken {
  /** The token's id is the beginning of this hash. */
  hash: string;
  holder: TokenInfo;
}

const RevokedTokenSchema = z.object({
  v: FormatVersion,
  holder: TokenInfoSchema,
  /** The id of the token that revoked this one. If the revocation is repeated, that token is spared again. */
  by: z.string().optional(),
});
export type RevokedToken = Omit<z.infer<typeof RevokedTokenSchema>, 'v'>;

const CodeRowSchema = z.object({ v: FormatVersion, tokenId: z.string(), expiresAtMs: z.number() });

const REVOKED = `${PARTITIONS.token}revoked`;
const CODES = `${PARTITIONS.token}codes`;

// A token or a code holds 256 random bits, so a fast hash with no salt is enough. All tokens share one partition, so
// that they can be listed.
const tokenKey = (hash: string): Key => ({ pk: PARTITIONS.token, sk: hash });
const revokedKey = (id: string): Key => ({ pk: REVOKED, sk: id });
const codeKey = (code: string): Key => ({ pk: CODES, sk: sha256Of(code) });

function holderIn(item: Item): TokenInfo {
  const { v: _v, secrets, actors, ...row } = parseVersioned(TokenRowSchema, 'record of a token', item);
  return {
    id: item.sk.slice(0, TOKEN_ID_LENGTH),
    ...row,
    secrets: secrets ?? row.role === 'admin',
    ...(actors && { actors: JSON.parse(actors) }),
  };
}

function tokenItem(token: string, terms: TokenTerms): Item {
  const actors = terms.actors && JSON.stringify(terms.actors);
  const row = TokenRowSchema.parse({ ...terms, actors, v: FORMAT_VERSION, createdAtMs: Date.now() });
  const given = Object.entries(row).filter(([, value]) => value !== undefined);
  return { ...Object.fromEntries(given), ...tokenKey(sha256Of(token)) };
}

const revokedIn = (item: Item): RevokedToken =>
  parseVersioned(RevokedTokenSchema, 'record of a revoked token', JSON.parse(String(item.data)));

export class TokenStore {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  /** Stores a token that has just been generated, and so cannot have a record yet. */
  async add(token: string, terms: TokenTerms): Promise<TokenInfo> {
    const item = tokenItem(token, terms);
    await this.#table.put(item);
    return holderIn(item);
  }

  /** Stores a token unless it has a record already, which then stays as it is. This makes the call safe to repeat. */
  async register(token: string, terms: TokenTerms): Promise<void> {
    await this.#table.put(tokenItem(token, terms), { absent: 'pk' });
  }

  /** An expired token is found too, so the caller must check the expiry. */
  async find(token: string): Promise<TokenInfo | undefined> {
    const item = await this.#table.get(tokenKey(sha256Of(token)));
    return item && holderIn(item);
  }

  async findById(id: string): Promise<StoredToken | undefined> {
    for await (const token of this.list(id, 1)) if (token.holder.id === id) return token;
    return undefined;
  }

  /** Lists tokens in the order of their hashes, and so of their ids. `from` is a hash or the beginning of one. */
  async *list(from?: string, limit?: number): AsyncIterable<StoredToken> {
    for await (const item of this.#table.query({ pk: PARTITIONS.token, from, limit }))
      yield { hash: item.sk, holder: holderIn(item) };
  }

  async isEmpty(): Promise<boolean> {
    for await (const _item of this.#table.query({ pk: PARTITIONS.token, limit: 1 })) return false;
    return true;
  }

  /** The record is deleted and not marked, so that no release, older or newer, can take the token for a live one. */
  remove(tokens: Pick<StoredToken, 'hash'>[]): Promise<void> {
    return this.#table.deleteMany(tokens.map(({ hash }) => tokenKey(hash)));
  }

  async noteRevoked({ holder, by }: RevokedToken): Promise<void> {
    const data = JSON.stringify({ v: FORMAT_VERSION, holder, by });
    await this.#table.put({ ...revokedKey(holder.id), v: FORMAT_VERSION, data });
  }

  async findRevoked(id: string): Promise<RevokedToken | undefined> {
    const item = await this.#table.get(revokedKey(id));
    return item && revokedIn(item);
  }

  async *listRevoked(): AsyncIterable<RevokedToken> {
    for await (const item of this.#table.query({ pk: REVOKED })) yield revokedIn(item);
  }

  forgetRevoked(ids: string[]): Promise<void> {
    return this.#table.deleteMany(ids.map(revokedKey));
  }
}

export class SignInCodeStore {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  /** `tokenId` names the token that asked for the code. */
  async add(code: string, tokenId: string, expiresAtMs: number): Promise<void> {
    await this.#table.put({ ...codeKey(code), v: FORMAT_VERSION, tokenId, expiresAtMs });
  }

  /** Deletes the expired codes among the first `limit`. */
  async dropExpired(nowMs: number, limit: number): Promise<void> {
    const expired: Key[] = [];
    for await (const { pk, sk, expiresAtMs } of this.#table.query({ pk: CODES, limit })) {
      if (Number(expiresAtMs) <= nowMs) expired.push({ pk, sk });
    }
    await this.#table.deleteMany(expired);
  }

  /** Uses a code up, and returns the id of the token that asked for it. Of callers that race, only one gets the id. */
  async spend(code: string, nowMs: number): Promise<string | undefined> {
    const item = await this.#table.get(codeKey(code));
    const row = item && parseVersioned(CodeRowSchema, 'sign-in code', item);
    if (!row || row.expiresAtMs <= nowMs) return undefined;
    // The random value lets a retry of this write recognise its own first attempt.
    const spentBy = randomUUID();
    const isOurs = await this.#table.put(
      { ...item, spentBy },
      { all: [{ present: 'pk' }, { any: [{ absent: 'spentBy' }, { equals: ['spentBy', spentBy] }] }] },
    );
    if (!isOurs) return undefined;
    await this.#table.deleteMany([codeKey(code)]);
    return row.tokenId;
  }
}
