// Exchanges a CI job's OIDC ID token for an access token, under a trust rule.

import type { NewToken } from '../contract/tokens.ts';
import { orgOfScope, type TrustRule } from '../model/access.ts';
import { UserError } from '../model/diagnostics.ts';
import { AuditLog } from '../store/audit.ts';
import type { Store } from '../store/store.ts';
import { TrustRuleStore } from '../store/trust-rules.ts';
import { claimedIssuer, UntrustedError, verifyIdToken } from './id-tokens.ts';
import { covers, describeGrant, hasExpired } from './permissions.ts';
import { mintToken } from './tokens.ts';
import { actorsOf, matchesRule } from './trust-rules.ts';

export interface Exchange {
  idToken: string;
  /** If given, only the rule of this name is tried. */
  rule?: string;
  /** If given, only the rules whose scope reaches into this org are tried. */
  org?: string;
  /** Asks for a shorter lifetime than the rule allows. */
  lifetimeSeconds?: number;
  address: string;
  nowMs: number;
}

/** A job on the main branch often matches a rule for every branch too, and then wants the wider of the two grants. */
function widestOf(rules: TrustRule[]): TrustRule {
  const widest = rules.find((rule) => rules.every((other) => covers({ ...rule, expiresAtMs: undefined }, other)));
  if (widest) return widest;
  throw new UserError(
    `The ID token matches the rules ${rules.map(({ name }) => name).join(', ')}, and none grants all that the others do`,
    'Choose one with --oidc-rule.',
  );
}

async function chooseRule(
  store: Store,
  exchange: Exchange,
): Promise<{ rule: TrustRule; claims: Record<string, unknown> }> {
  const issuer = claimedIssuer(exchange.idToken);
  const rules = (await store.open(TrustRuleStore).list()).filter((rule) => rule.issuer === issuer);
  if (rules.length === 0) {
    throw new UntrustedError(`No trust rule names the issuer ${issuer}. An admin adds one with \`updraft oidc add\`.`);
  }
  const claims = await verifyIdToken(exchange.idToken, issuer);
  const isAskedFor = ({ name, scope }: TrustRule): boolean =>
    (exchange.rule ?? name) === name && (!exchange.org || (orgOfScope(scope) ?? exchange.org) === exchange.org);
  const matching = rules.filter((rule) => isAskedFor(rule) && matchesRule(rule, claims));
  const live = matching.filter((rule) => !hasExpired(rule, exchange.nowMs));
  if (live.length > 0) return { rule: widestOf(live), claims };
  if (matching[0])
    throw new UntrustedError(`The trust rule ${matching[0].name} has expired, with the token that made it.`);
  // The caller is not authenticated, so the message describes only the caller's own token and none of the rules.
  throw new UntrustedError(
    `No trust rule${exchange.rule === undefined ? '' : ` named ${exchange.rule}`} accepts the ID token, whose sub is ` +
      `${claims.sub} and whose aud is ${claims.aud}. An admin can compare its claims with \`updraft oidc ls\`.`,
  );
}

export async function exchangeIdToken(store: Store, exchange: Exchange): Promise<NewToken> {
  const { rule, claims } = await chooseRule(store, exchange);
  const [subject, actors] = [String(claims.sub), actorsOf(rule, claims)];
  const { user, role, scope, secrets } = rule;
  const { address, nowMs: atMs } = exchange;
  const seconds = Math.min(rule.lifetimeSeconds, exchange.lifetimeSeconds ?? Infinity);
  const expiresAtMs = Math.min(atMs + seconds * 1000, rule.expiresAtMs ?? Infinity);
  const description = subject.slice(0, 200);
  const minted = await mintToken(store, {
    user,
    role,
    scope,
    secrets,
    expiresAtMs,
    rule: rule.name,
    actors,
    description,
  });
  // Removing a rule revokes only the tokens that exist by then. So the rule is checked again after the token is stored,
  // and a token that came too late for the revocation is never handed out.
  if (!(await store.open(TrustRuleStore).find(rule.name)))
    throw new UntrustedError(`The trust rule ${rule.name} has been removed.`);
  const detail = `${subject} by rule ${rule.name}${actors ? `, for ${actors.join(' or ')}` : ''}: ${describeGrant(minted)}`;
  await store.open(AuditLog).record({
    atMs,
    user,
    action: 'token.exchange',
    target: scope,
    detail,
    tokenId: minted.id,
    address,
  });
  return minted;
}
