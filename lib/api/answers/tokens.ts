// Creates, lists and revokes access tokens, and signs browsers in. A token creates, sees and revokes only the tokens
// that lie within its own grant.

import { z } from 'zod';
import { covers, describeGrant, excessOf, hasExpired, hasRight } from '../../access/permissions.ts';
import { findRevocable, revoke } from '../../access/revocation.ts';
import { issueCode, redeemCode } from '../../access/sign-ins.ts';
import { type Holder, mintTokenFrom } from '../../access/tokens.ts';
import type { Revocation, TokenRequest, tokenRoutes } from '../../contract/tokens.ts';
import { DEFAULT_TOKEN_SECONDS, TokenIdSchema } from '../../model/access.ts';
import { formatStackName } from '../../model/names.ts';
import { TokenStore } from '../../store/tokens.ts';
import { removeTrigger, triggersAddedBy } from '../../triggers/manage.ts';
import type { Answers } from '../call.ts';
import { HttpError } from '../errors.ts';
import { demandOver } from '../guard.ts';
import { readPath } from '../requests.ts';

/** A page reads this many stored tokens and then filters them, so a page may be empty and still have a `next`. */
const PAGE_TOKENS = 500;

const TokenPathSchema = z.object({ tokenId: TokenIdSchema });

export const tokenAnswers: Answers<typeof tokenRoutes> = {
  async createToken({ store, holder, trail, body }) {
    const request = body();
    const { role, scope = holder.scope, secrets = false, user = holder.user, description } = request;
    const grant = { role, scope, secrets, expiresAtMs: expiryOf(request, holder) };
    trail.concerns(scope);
    const excess = excessOf(grant, holder);
    if (excess) throw new HttpError(403, `A token cannot make one that goes beyond itself, and this one ${excess}.`);
    if (!actsFor(holder, user)) throw new HttpError(403, 'Only an admin may make a token for another user.');
    const minted = await mintTokenFrom(store, holder, { ...grant, user, description });
    if (!minted) throw new HttpError(401, 'The access token has just been revoked.');
    await trail.add({ action: 'token.create', detail: `${minted.id} for ${user}: ${describeGrant(grant)}` });
    return minted;
  },

  async listTokens({ store, holder, query }) {
    const { after, all } = query();
    const seen: Holder[] = [];
    // A token is stored under its hash, which begins with its id. "~" sorts after every digit of a hash.
    for await (const token of store.open(TokenStore).list(after && `${after}~`, PAGE_TOKENS)) seen.push(token.holder);
    const tokens = seen.filter((token) => manages(holder, token) && (all || !hasExpired(token, Date.now())));
    return { tokens, next: seen.length === PAGE_TOKENS ? seen.at(-1)?.id : undefined };
  },

  async revokeToken(call) {
    const { store, event, holder, trail } = call;
    const { tokenId } = readPath(event, TokenPathSchema);
    const { all } = call.query();
    if (all) demandOver(call, 'admin', holder.scope);
    const found = await findRevocable(store, tokenId);
    if (!found || !manages(holder, found.holder)) {
      throw new HttpError(
        404,
        `There is no token ${tokenId} that this one may revoke. \`updraft token ls\` lists those.`,
      );
    }
    const revoked = found.holder;
    // Finds the triggers that these tokens added, and with `all` removes them.
    const settleTriggers = async (tokenIds: Set<string>): Promise<Revocation['left']['triggers']> => {
      const added = hasRight(revoked, 'deploy') ? await triggersAddedBy(store, holder.scope, tokenIds) : [];
      for (const { stack, name } of all ? added : []) await removeTrigger(store, stack, name);
      return added.map(({ stack, name }) => ({ stack: formatStackName(stack.name), name }));
    };
    const effects = await revoke(store, found, { caller: holder, all }, settleTriggers);
    const idsOf = (tokens: Holder[]): string[] =>
      tokens.filter((token) => token.id !== tokenId && !hasExpired(token, Date.now())).map(({ id }) => id);
    const additions = { rules: effects.rules.map(({ name }) => name), triggers: effects.others };
    const nothing = { rules: [], triggers: [] };
    const [removed, left] = all ? [additions, nothing] : [nothing, additions];
    const revocation = { revoked, ended: idsOf(effects.ended), survivors: idsOf(effects.survivors), left, removed };
    await trail.add({ action: 'token.revoke', target: revoked.scope, detail: describeRevocation(revocation) });
    return revocation;
  },

  createSignInCode: ({ store, holder }) => issueCode(store, holder, Date.now()),

  async signIn(call) {
    const { code } = call.body();
    const minted = code && (await redeemCode(call.store, code, Date.now()));
    if (!minted)
      throw new HttpError(401, 'The sign-in link has been used, or is too old. Run `updraft console` again.');
    const { id, user, scope, parent } = minted;
    const detail = `${id} by token ${parent}: ${describeGrant(minted)}`;
    await call.trail.add({ action: 'token.sign-in', user, target: scope, detail });
    return minted;
  },
};

/** Approvals tell people apart by their user names, so only an admin may act under another user's name. */
const actsFor = (holder: Holder, user: string): boolean => holder.role === 'admin' || holder.user === user;
const manages = (holder: Holder, other: Holder): boolean => actsFor(holder, other.user) && covers(holder, other);

function expiryOf({ lifetimeSeconds }: TokenRequest, holder: Holder): number | undefined {
  if (lifetimeSeconds === null) return undefined;
  if (lifetimeSeconds !== undefined) return Date.now() + lifetimeSeconds * 1000;
  return Math.min(Date.now() + DEFAULT_TOKEN_SECONDS * 1000, holder.expiresAtMs ?? Infinity);
}

/** For the audit log. */
function describeRevocation({ revoked, ended, removed }: Revocation): string {
  const also = [
    ...removed.rules.map((name) => `rule ${name}`),
    ...removed.triggers.map(({ stack, name }) => `trigger ${name} of ${stack}`),
    ...ended,
  ];
  const withIt = also.length > 0 ? `; with it ${also.join(', ')}` : '';
  return `${revoked.id} of ${revoked.user}: ${describeGrant(revoked)}${withIt}`;
}
