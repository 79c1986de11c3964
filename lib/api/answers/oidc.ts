// Manages trust rules, and exchanges a CI job's OIDC ID token for an access token.

import assert from 'node:assert';
import { z } from 'zod';
import { type Exchange, exchangeIdToken } from '../../access/exchange.ts';
import { IssuerError, UntrustedError } from '../../access/id-tokens.ts';
import { covers, describeGrant, excessOf } from '../../access/permissions.ts';
import { removeRuleAndTokens } from '../../access/revocation.ts';
import { checkRule, MAX_TRUST_RULES } from '../../access/trust-rules.ts';
import { oidcRoutes } from '../../contract/oidc.ts';
import type { NewToken } from '../../contract/tokens.ts';
import type { TrustRule } from '../../model/access.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { NameSchema } from '../../model/names.ts';
import { TrustRuleStore } from '../../store/trust-rules.ts';
import type { Answers, Call } from '../call.ts';
import { HttpError } from '../errors.ts';
import { formFields, readPath } from '../requests.ts';

const RulePathSchema = z.object({ rule: NameSchema });

export const oidcAnswers: Answers<typeof oidcRoutes> = {
  async listTrustRules({ store, holder }) {
    return { rules: (await store.open(TrustRuleStore).list()).filter((rule) => covers(holder, rule)) };
  },

  async addTrustRule({ store, event, holder, trail, body }) {
    const { rule: name } = readPath(event, RulePathSchema);
    const request = body();
    const { scope = holder.scope, user = `ci:${name}` } = request;
    // A rule expires with the token that adds it. Otherwise the tokens that the rule makes would get round that expiry.
    const { expiresAtMs, id: parent } = holder;
    const rule: TrustRule = {
      v: FORMAT_VERSION,
      name,
      ...request,
      scope,
      user,
      expiresAtMs,
      parent,
      createdAtMs: Date.now(),
    };
    trail.concerns(scope);
    const excess = excessOf(rule, holder);
    if (excess) throw new HttpError(403, `A rule cannot go beyond the token that makes it, and this one ${excess}.`);
    checkRule(rule);
    if ((await store.open(TrustRuleStore).list()).length >= MAX_TRUST_RULES) {
      throw new HttpError(413, `An installation may have ${MAX_TRUST_RULES} trust rules. Remove some.`);
    }
    if (!(await store.open(TrustRuleStore).add(rule))) {
      throw new HttpError(409, `There is already a trust rule named ${name}. Choose another name, or remove that one.`);
    }
    await trail.add({ action: 'oidc.add', detail: describeRule(rule) });
    return rule;
  },

  async removeTrustRule({ store, event, holder, trail }) {
    const { rule: name } = readPath(event, RulePathSchema);
    const rule = await store.open(TrustRuleStore).find(name);
    if (!rule || !covers(holder, rule)) {
      throw new HttpError(
        404,
        `There is no trust rule ${name} that this token may remove. \`updraft oidc ls\` lists those.`,
      );
    }
    await removeRuleAndTokens(store, name);
    await trail.add({ action: 'oidc.remove', target: rule.scope, detail: describeRule(rule) });
  },

  exchangeIdToken: (call) => exchange(call, call.body()),

  /** In Pulumi's form of the request, `audience` names an org, and a `scope` of `team:NAME` names a trust rule. */
  async pulumiExchangeIdToken(call) {
    const { event } = call;
    const isForm = event.headers['content-type']?.startsWith('application/x-www-form-urlencoded');
    const request = isForm ? oidcRoutes.pulumiExchangeIdToken.body.parse(formFields(event)) : call.body();
    const { expiration = 0 } = request;
    const minted = await exchange(call, {
      idToken: request.subject_token,
      org: /^urn:pulumi:org:(.+)$/.exec(request.audience ?? '')?.[1],
      rule: /^team:(.+)$/.exec(request.scope ?? '')?.[1],
      lifetimeSeconds: expiration >= 1 ? Math.floor(expiration) : undefined,
    });
    assert(minted.expiresAtMs !== undefined, 'a token that a trust rule makes always expires');
    return {
      access_token: minted.token,
      issued_token_type: request.requested_token_type,
      token_type: 'token',
      expires_in: Math.ceil((minted.expiresAtMs - minted.createdAtMs) / 1000),
      scope: request.scope ?? '',
    };
  },
};

function describeRule(rule: TrustRule): string {
  const claims = rule.claims.map(({ name, pattern }) => `${name}=${pattern}`).join(' ');
  return `${rule.name}: ${describeGrant(rule)}, to ${claims} at ${rule.issuer}`;
}

async function exchange({ store, event }: Call, asked: Partial<Exchange>): Promise<NewToken> {
  const { idToken } = asked;
  if (!idToken) throw new HttpError(401, 'Send an OIDC ID token.');
  try {
    const address = event.requestContext.http.sourceIp;
    return await exchangeIdToken(store, { ...asked, idToken, address, nowMs: Date.now() });
  } catch (error) {
    if (error instanceof UntrustedError) throw new HttpError(401, error.message);
    throw error instanceof IssuerError ? new HttpError(503, error.message) : error;
  }
}
