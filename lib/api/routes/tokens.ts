// Access tokens. A token makes, sees and revokes only those that lie within its own grant.
import { z } from 'zod';
import { covers, describeGrant, excessOf, hasExpired, hasRight } from '../../access/grants.ts';
import { findRevocable, revoke } from '../../access/revocation.ts';
import { type Holder, mintTokenFrom, storedTokens } from '../../access/tokens.ts';
import {
  DEFAULT_TOKEN_SECONDS,
  type NewToken,
  NewTokenSchema,
  type Revocation,
  RevocationSchema,
  TokenIdSchema,
  type TokenPage,
  TokenPageSchema,
  type TokenRequest,
  TokenRequestSchema,
} from '../../model/access.ts';
import { formatStackName } from '../../model/names.ts';
import { removeTrigger, triggersAddedBy } from '../../triggers/manage.ts';
import { HttpError } from '../errors.ts';
import { demandOver } from '../guard.ts';
import { readPath } from '../requests.ts';
import { type Route, route, type WithBody, type WithQuery } from '../route.ts';

/** A page looks at this many, and so may hold none. */
const PAGE_TOKENS = 500;
const ListQuerySchema = z.object({ after: TokenIdSchema.optional(), all: z.stringbool().default(false) });
const RevokeQuerySchema = ListQuerySchema.pick({ all: true });
const TokenPathSchema = z.object({ tokenId: TokenIdSchema });

/** Approvals tell people apart by their user names, so only an admin acts for another name. */
const actsFor = (holder: Holder, user: string): boolean => holder.role === 'admin' || holder.user === user;
const manages = (holder: Holder, other: Holder): boolean => actsFor(holder, other.user) && covers(holder, other);

function expiryOf({ lifetimeSeconds }: TokenRequest, holder: Holder): number | undefined {
  if (lifetimeSeconds === null) return undefined;
  if (lifetimeSeconds !== undefined) return Date.now() + lifetimeSeconds * 1000;
  return Math.min(Date.now() + DEFAULT_TOKEN_SECONDS * 1000, holder.expiresAtMs ?? Infinity);
}

async function create({ store, holder, trail, body }: WithBody<typeof TokenRequestSchema>): Promise<NewToken> {
  const request = body();
  const { role, scope = holder.scope, secrets = false, user = holder.user, description } = request;
  const grant = { role, scope, secrets, expiresAtMs: expiryOf(request, holder) };
  trail.concerns(scope);
  const excess = excessOf(grant, holder);
  if (excess) throw new HttpError(403, `A token cannot make one that goes beyond itself, and this one ${excess}.`);
  if (!actsFor(holder, user)) throw new HttpError(403, 'Only an admin may make a token for another user.');
  const minted = await mintTokenFrom(store.aws.table, holder, { ...grant, user, description });
  if (!minted) throw new HttpError(401, 'The access token has just been revoked.');
  await trail.add({ action: 'token.create', detail: `${minted.id} for ${user}: ${describeGrant(grant)}` });
  return minted;
}

async function list({ store, holder, query }: WithQuery<typeof ListQuerySchema>): Promise<TokenPage> {
  const { after, all } = query();
  const seen: Holder[] = [];
  // "~" sorts after every digit of a hash.
  for await (const token of storedTokens(store.aws.table, after && `${after}~`, PAGE_TOKENS)) seen.push(token.holder);
  const tokens = seen.filter((token) => manages(holder, token) && (all || !hasExpired(token, Date.now())));
  return { tokens, next: seen.length === PAGE_TOKENS ? seen.at(-1)?.id : undefined };
}

async function revokeToken(call: WithQuery<typeof RevokeQuerySchema>): Promise<Revocation> {
  const { store, event, holder, trail } = call;
  const { tokenId } = readPath(event, TokenPathSchema);
  const { all } = call.query();
  if (all) demandOver(call, 'admin', holder.scope);
  const found = await findRevocable(store.aws.table, tokenId);
  if (!found || !manages(holder, found.holder)) {
    throw new HttpError(
      404,
      `There is no token ${tokenId} that this one may revoke. \`updraft token ls\` lists those.`,
    );
  }
  const revoked = found.holder;
  const settleTriggers = async (tokenIds: Set<string>): Promise<Revocation['left']['triggers']> => {
    const added = hasRight(revoked, 'deploy') ? await triggersAddedBy(store, holder.scope, tokenIds) : [];
    for (const { stack, name } of all ? added : []) await removeTrigger(store, stack, name);
    return added.map(({ stack, name }) => ({ stack: formatStackName(stack.name), name }));
  };
  const outcome = await revoke(store.aws.table, found, { caller: holder, all }, settleTriggers);
  const idsOf = (tokens: Holder[]): string[] =>
    tokens.filter((token) => token.id !== tokenId && !hasExpired(token, Date.now())).map(({ id }) => id);
  const ended = idsOf(outcome.ended);
  const setUp = { rules: outcome.rules.map(({ name }) => name), triggers: outcome.others };
  const nothing = { rules: [], triggers: [] };
  const [removed, left] = all ? [setUp, nothing] : [nothing, setUp];
  const also = [
    ...removed.rules.map((name) => `rule ${name}`),
    ...removed.triggers.map(({ stack, name }) => `trigger ${name} of ${stack}`),
    ...ended,
  ];
  const detail = `${tokenId} of ${revoked.user}: ${describeGrant(revoked)}${also.length > 0 ? `; with it ${also.join(', ')}` : ''}`;
  await trail.add({ action: 'token.revoke', target: revoked.scope, detail });
  return { revoked, ended, survivors: idsOf(outcome.survivors), left, removed };
}

export const tokenRoutes: Route[] = [
  route({
    method: 'POST',
    path: '/v1/tokens',
    summary: 'Create an access token',
    notes: 'No other answer holds the token itself. A `lifetimeSeconds` of null is for ever.',
    needs: 'token',
    audit: 'token.create',
    body: TokenRequestSchema,
    gives: NewTokenSchema,
    answer: create,
  }),
  route({
    method: 'GET',
    path: '/v1/tokens',
    summary: 'List the tokens that the caller may revoke',
    notes: '`all=true` adds those that have expired.',
    needs: 'token',
    query: ListQuerySchema,
    gives: TokenPageSchema,
    answer: list,
  }),
  route({
    method: 'DELETE',
    path: '/v1/tokens/{tokenId}',
    summary: 'Revoke a token',
    notes:
      "The tokens that it made for its own user end with it, but for the caller's. `all=true` needs `admin`, also ends other users' tokens, trust rules and triggers that came of it, and may follow an earlier revocation.",
    needs: 'token',
    audit: 'token.revoke',
    query: RevokeQuerySchema,
    gives: RevocationSchema,
    answer: revokeToken,
  }),
];
