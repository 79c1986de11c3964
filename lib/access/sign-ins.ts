// Signing a browser in. A token buys a code that works once and briefly, so the code may pass through a URL. The code
// buys a lesser token, which is all that the browser keeps.
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { NewToken, SignInCode } from '../contract/tokens.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Key, Table } from '../store/ports.ts';
import { hasExpired } from './grants.ts';
import { type Holder, mintTokenFrom, tokenById } from './tokens.ts';

const CODE_MS = 2 * 60_000;
const SIGN_IN_MS = 12 * 60 * 60_000;
const PRUNE_SAMPLE = 20;
const CODES = `${PARTITIONS.token}codes`;

const CodeRowSchema = z.object({ v: FormatVersion, tokenId: z.string(), expiresAtMs: z.number() });
const keyOf = (code: string): Key => ({ pk: CODES, sk: createHash('sha256').update(code).digest('hex') });

export async function issueCode(table: Table, holder: Holder, nowMs: number): Promise<SignInCode> {
  const unused: Key[] = [];
  for await (const { pk, sk, expiresAtMs } of table.query({ pk: CODES, limit: PRUNE_SAMPLE })) {
    if (Number(expiresAtMs) <= nowMs) unused.push({ pk, sk });
  }
  await table.deleteMany(unused);
  const [code, expiresAtMs] = [randomBytes(32).toString('base64url'), nowMs + CODE_MS];
  await table.put({ ...keyOf(code), v: FORMAT_VERSION, tokenId: holder.id, expiresAtMs });
  return { code, expiresAtMs };
}

/** The id of the token that bought the code, for one caller only. */
async function spend(table: Table, code: string, nowMs: number): Promise<string | undefined> {
  const item = await table.get(keyOf(code));
  const row = item && parseVersioned(CodeRowSchema, 'sign-in code', item);
  if (!row || hasExpired(row, nowMs)) return undefined;
  const spentBy = randomUUID();
  const isOurs = await table.put(
    { ...item, spentBy },
    { all: [{ present: 'pk' }, { any: [{ absent: 'spentBy' }, { equals: ['spentBy', spentBy] }] }] },
  );
  if (!isOurs) return undefined;
  await table.deleteMany([keyOf(code)]);
  return row.tokenId;
}

/** Undefined if the code is unknown, spent or old, or the token that bought it has gone. */
export async function redeemCode(table: Table, code: string, nowMs: number): Promise<NewToken | undefined> {
  const tokenId = await spend(table, code, nowMs);
  const buyer = tokenId === undefined ? undefined : (await tokenById(table, tokenId))?.holder;
  if (!buyer || hasExpired(buyer, nowMs)) return undefined;
  return mintTokenFrom(table, buyer, {
    user: buyer.user,
    role: buyer.role === 'admin' ? 'deploy' : buyer.role,
    scope: buyer.scope,
    secrets: false,
    expiresAtMs: Math.min(nowMs + SIGN_IN_MS, buyer.expiresAtMs ?? Infinity),
    description: 'console',
    parent: buyer.browser ? buyer.parent : buyer.id,
    browser: true,
  });
}
