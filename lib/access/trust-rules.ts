// Checks a new trust rule, and matches an ID token's claims against one. A trust rule says which ID tokens of an OIDC
// issuer may be exchanged for an access token, and with what grant. The records are in store/trust-rules.ts.
import { matchesAny } from '../engine/plan/targets.ts';
import type { Claim, TrustRule, TrustRuleRequest } from '../model/access.ts';
import { UserError } from '../model/diagnostics.ts';
import { own } from '../model/values.ts';

/** There is a limit because every exchange reads all the rules. */
export const MAX_TRUST_RULES = 500;

/** The claims that name whoever started a job. The first is GitHub's, and the others are GitLab's. */
const ACTOR_CLAIMS = ['actor', 'user_login', 'user_email'];

/** Anyone can open an account with these issuers, and have ID tokens signed for any audience. */
const PUBLIC_ISSUERS = new Set(['token.actions.githubusercontent.com', 'gitlab.com']);
const EXACT = /^[^*]+$/;
const UNDER_ONE_OWNER = /^[^*/]+(\/|$)/;
/**
 * The claims that can tell one owner's repositories from all others. A rule's pattern must match the expression here.
 */
const OWNER_CLAIMS: Record<string, RegExp> = {
  sub: /^(repo|project_path):[^*/:]+\//,
  repository: UNDER_ONE_OWNER,
  repository_id: EXACT,
  repository_owner: EXACT,
  repository_owner_id: EXACT,
  namespace_path: UNDER_ONE_OWNER,
  namespace_id: EXACT,
  project_path: UNDER_ONE_OWNER,
  project_id: EXACT,
};
/** Other issuers spell subjects in their own ways, such as `organization:acme:pipeline:*`. */
const NARROW_SUBJECT = /^([^*]+$|[^*/:]+[/:][^*/:]+[/:])/;

function parseIssuer(issuer: string): URL {
  const url = /[\s?#@]/.test(issuer) ? null : URL.parse(issuer);
  const isOwnMachine = url?.protocol === 'http:' && ['localhost', '127.0.0.1'].includes(url.hostname);
  if (url && (url.protocol === 'https:' || isOwnMachine)) return url;
  throw new UserError(
    'The issuer is not an https URL without a query',
    'Write it exactly as the `iss` claim does, like https://token.actions.githubusercontent.com.',
  );
}

export function checkRule({ issuer, claims }: Pick<TrustRuleRequest, 'issuer' | 'claims'>): void {
  const isPublic = PUBLIC_ISSUERS.has(parseIssuer(issuer).hostname);
  const namesOwner = ({ name, pattern }: Claim): boolean =>
    own(OWNER_CLAIMS, name)?.test(pattern) || (!isPublic && name === 'sub' && NARROW_SUBJECT.test(pattern));
  if (claims.some(namesOwner)) return;
  throw new UserError(
    `This rule would trust other people's repositories at ${issuer}`,
    'Add a claim that names the owner before any "*": repository=acme/* on GitHub, project_path=acme/* on GitLab, ' +
      'or elsewhere a sub such as organization:acme:*.',
  );
}

/** A claim that is a list matches if any of its items does. A missing claim matches nothing, not even `*`. */
export function matchesRule(rule: TrustRule, claims: Record<string, unknown>): boolean {
  const texts = (name: string): string[] =>
    [own(claims, name)].flat().flatMap((value) => (value === undefined || typeof value === 'object' ? [] : `${value}`));
  return (
    claims.iss === rule.issuer &&
    texts('aud').includes(rule.audience) &&
    rule.claims.every(({ name, pattern }) => texts(name).some((text) => matchesAny([pattern], text)))
  );
}

/**
 * The names of the person who started the job. Each is the issuer's name, unless the rule maps that to one of our
 * users.
 */
export function actorsOf(rule: TrustRule, claims: Record<string, unknown>): string[] | undefined {
  const users = new Map(Object.entries(rule.actors ?? {}).map(([actor, user]) => [actor.toLowerCase(), user]));
  const actors = (rule.actorClaim ? [rule.actorClaim] : ACTOR_CLAIMS)
    .map((name) => own(claims, name))
    .flatMap((value) => (typeof value === 'string' || typeof value === 'number' ? String(value) : []))
    .map((actor) => users.get(actor.toLowerCase()) ?? actor);
  return actors.length > 0 ? [...new Set(actors)] : undefined;
}
