// Who may do what: roles, scopes, tokens, the rules by which CI gets one, and the audit log's entries.
import { z } from 'zod';
import { FormatVersion } from './formats.ts';
import { NameSchema, type StackName } from './names.ts';
import type { StackSettings } from './stacks.ts';

/** Each role may do everything that the roles before it may. */
export const ROLES = ['read', 'plan', 'deploy', 'admin'] as const;
export const RoleSchema = z.enum(ROLES);
export type Role = z.infer<typeof RoleSchema>;

/** `org`, `org/project` or `org/project/stack`. Where a scope is optional, its absence means the whole installation. */
export const ScopeSchema = z.string().refine((text) => {
  const parts = text.split('/');
  return parts.length <= 3 && parts.every((part) => NameSchema.safeParse(part).success);
}, 'expected ORG, ORG/PROJECT or ORG/PROJECT/STACK');
export type Scope = string | undefined;

export function scopeOf({ org, project, stack }: Partial<StackName>): Scope {
  if (org === undefined || project === undefined) return org;
  return stack === undefined ? `${org}/${project}` : `${org}/${project}/${stack}`;
}

export const orgOfScope = (scope: Scope): string | undefined => scope?.split('/')[0];

/** Whether `inner` is `outer` or a part of it. */
export function encloses(outer: Scope, inner: Scope): boolean {
  return outer === undefined || (inner !== undefined && `${inner}/`.startsWith(`${outer}/`));
}

/** The patterns of the stacks that may refer to this stack. By default they are all the stacks of its org. */
export const readersOf = (name: StackName, { readers }: StackSettings): string[] => readers ?? [`${name.org}/*/*`];

export const UserNameSchema = z
  .string()
  .regex(/^\w[\w.@:+-]{0,127}$/, 'expected up to 128 letters, digits, "_", ".", "@", ":", "+" or "-"');
export const TOKEN_ID_LENGTH = 16;
export const TokenIdSchema = z.string().regex(/^[0-9a-f]{16}$/, 'expected an id that `updraft token ls` shows');

const GrantSchema = z.object({
  // A role that this release does not know fails to parse, so it is never mistaken for a wider role.
  role: RoleSchema,
  scope: ScopeSchema.optional(),
  /** The right to read secrets, which no role includes. */
  secrets: z.boolean(),
  /** Absent means that the grant never expires. */
  expiresAtMs: z.number().optional(),
});
export type Grant = z.infer<typeof GrantSchema>;

/** Everything about a token except the token itself. */
export const TokenInfoSchema = GrantSchema.extend({
  id: z.string(),
  user: z.string(),
  description: z.string().optional(),
  createdAtMs: z.number(),
  /** The id of the token that made this token. */
  parent: z.string().optional(),
  /** The trust rule that issued this token or its parent. */
  rule: z.string().optional(),
  /**
   * The names of whoever started the CI job that got this token. They count as authors of the runs that it asks for.
   */
  actors: z.array(z.string()).optional(),
  /** The console keeps this token in a browser. */
  browser: z.literal(true).optional(),
});
export type TokenInfo = z.infer<typeof TokenInfoSchema>;

const HOUR_SECONDS = 60 * 60;
export const DEFAULT_TOKEN_SECONDS = 90 * 24 * HOUR_SECONDS;
export const MAX_TOKEN_SECONDS = 10 * 365 * 24 * HOUR_SECONDS;
const DEFAULT_CI_TOKEN_SECONDS = HOUR_SECONDS;
export const MAX_CI_TOKEN_SECONDS = 24 * HOUR_SECONDS;

/** A condition on one claim of an OIDC token. In `pattern`, `*` stands for any text. */
const ClaimSchema = z.strictObject({ name: z.string().min(1).max(200), pattern: z.string().min(1).max(500) });
export type Claim = z.infer<typeof ClaimSchema>;

const MAX_RULE_ACTORS = 200;

/** A trust rule as an admin writes it: which OIDC tokens of CI jobs may be exchanged for a token, and with what grant. */
export const TrustRuleRequestSchema = z.strictObject({
  issuer: z.string().max(500),
  audience: z.string().min(1).max(500),
  /** The OIDC token must match all of these. */
  claims: z.array(ClaimSchema).max(20),
  role: RoleSchema,
  scope: ScopeSchema.optional(),
  secrets: z.boolean().default(false),
  user: UserNameSchema.optional(),
  /** The claim that names whoever started the job. By default, the claims that GitHub and GitLab use. */
  actorClaim: ClaimSchema.shape.name.optional(),
  /** Maps the issuer's name for a person to their user name here, where the two differ. */
  actors: z
    .record(z.string().min(1).max(200), UserNameSchema)
    .refine((actors) => Object.keys(actors).length <= MAX_RULE_ACTORS, `expected at most ${MAX_RULE_ACTORS} actors`)
    .optional(),
  lifetimeSeconds: z.int().min(1).max(MAX_CI_TOKEN_SECONDS).default(DEFAULT_CI_TOKEN_SECONDS),
});
export type TrustRuleRequest = z.infer<typeof TrustRuleRequestSchema>;

/** A trust rule as it is stored. A rule expires with the token that made it. */
export const TrustRuleSchema = z.object({
  ...TrustRuleRequestSchema.shape,
  ...GrantSchema.shape,
  v: FormatVersion,
  name: z.string(),
  user: z.string(),
  createdAtMs: z.number(),
  /** The id of the token that made this rule. */
  parent: z.string().optional(),
});
export type TrustRule = z.infer<typeof TrustRuleSchema>;

/** `unknown` means that the request is still running or broke off, so it may have had its effect. */
export const AuditResultSchema = z.enum(['done', 'refused', 'unknown']);

export const AuditEntrySchema = z.object({
  v: FormatVersion,
  atMs: z.number(),
  user: z.string(),
  /** Such as `stack.freeze`. */
  action: z.string(),
  /** The org, project or stack, by the name that it had at the time. */
  target: z.string().optional(),
  /** This never holds a secret. */
  detail: z.string().optional(),
  result: AuditResultSchema,
  tokenId: z.string().optional(),
  /** The caller's IP address. */
  address: z.string().optional(),
});
export type AuditEntry = z.infer<typeof AuditEntrySchema>;

export const MAX_AUDIT_PAGE = 500;
