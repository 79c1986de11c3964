// Who stands behind a CI job, and whether two names are one person's.
import type { TrustRule } from '../model/access.ts';
import { own } from '../model/values.ts';

/** The claims that name whoever started a job: GitHub's, and then GitLab's. */
const ACTOR_CLAIMS = ['actor', 'user_login', 'user_email'];

/** Case never counts, and a name with no domain stands for that name at any domain. */
export function isSamePerson(left: string, right: string): boolean {
  const [[name, domain], [otherName, otherDomain]] = [left.toLowerCase().split('@'), right.toLowerCase().split('@')];
  return name === otherName && (domain === undefined || otherDomain === undefined || domain === otherDomain);
}

/** The names of the person who started the job: the issuer's, unless the rule says which user that is. */
export function actorsOf(rule: TrustRule, claims: Record<string, unknown>): string[] | undefined {
  const users = new Map(Object.entries(rule.actors ?? {}).map(([actor, user]) => [actor.toLowerCase(), user]));
  const actors = (rule.actorClaim ? [rule.actorClaim] : ACTOR_CLAIMS)
    .map((name) => own(claims, name))
    .flatMap((value) => (typeof value === 'string' || typeof value === 'number' ? String(value) : []))
    .map((actor) => users.get(actor.toLowerCase()) ?? actor);
  return actors.length > 0 ? [...new Set(actors)] : undefined;
}
