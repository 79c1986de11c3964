// The routes that create, list and revoke access tokens, and that sign a browser in to the console.
import { z } from 'zod';
import {
  MAX_TOKEN_SECONDS,
  RoleSchema,
  ScopeSchema,
  TokenIdSchema,
  TokenInfoSchema,
  UserNameSchema,
} from '../model/access.ts';
import type { RouteTable } from './route.ts';

/** The user and the scope default to the caller's. */
export const TokenRequestSchema = z.strictObject({
  role: RoleSchema,
  scope: ScopeSchema.optional(),
  secrets: z.boolean().optional(),
  user: UserNameSchema.optional(),
  description: z.string().max(200).optional(),
  /** Null means for ever. The default is 90 days, or what is left of the caller's token if that is less. */
  lifetimeSeconds: z.int().min(1).max(MAX_TOKEN_SECONDS).nullable().optional(),
});
export type TokenRequest = z.infer<typeof TokenRequestSchema>;

/** The only answer that ever holds the token itself. */
export const NewTokenSchema = TokenInfoSchema.extend({ token: z.string() });
export type NewToken = z.infer<typeof NewTokenSchema>;

const TokenQuerySchema = z.object({ after: TokenIdSchema.optional(), all: z.stringbool().default(false) });

export const TokenPageSchema = z.object({ tokens: z.array(TokenInfoSchema), next: z.string().optional() });

const RevokeQuerySchema = TokenQuerySchema.pick({ all: true });

/** The trust rules and triggers that were added with a token, or with one of the tokens that descend from it. */
const AdditionsSchema = z.object({
  rules: z.array(z.string()),
  triggers: z.array(z.object({ stack: z.string(), name: z.string() })),
});

export const RevocationSchema = z.object({
  revoked: TokenInfoSchema,
  /** The ids of the tokens that descend from the revoked token, and have ended with it. */
  ended: z.array(z.string()),
  /** The ids of the tokens that descend from the revoked token, and still work. */
  survivors: z.array(z.string()),
  left: AdditionsSchema,
  removed: AdditionsSchema,
});
export type Revocation = z.infer<typeof RevocationSchema>;

export const SignInCodeSchema = z.object({ code: z.string(), expiresAtMs: z.number() });
export type SignInCode = z.infer<typeof SignInCodeSchema>;

export const SignInRequestSchema = z.object({ code: z.string().max(200).optional() });

export const tokenRoutes = {
  createToken: {
    method: 'POST',
    path: '/v1/tokens',
    summary: 'Create an access token',
    notes: 'No other answer holds the token itself. A `lifetimeSeconds` of null is for ever.',
    needs: 'token',
    audit: 'token.create',
    body: TokenRequestSchema,
    answer: NewTokenSchema,
  },
  listTokens: {
    method: 'GET',
    path: '/v1/tokens',
    summary: 'List the tokens that the caller may revoke',
    notes: '`all=true` adds those that have expired.',
    needs: 'token',
    query: TokenQuerySchema,
    answer: TokenPageSchema,
  },
  revokeToken: {
    method: 'DELETE',
    path: '/v1/tokens/{tokenId}',
    summary: 'Revoke a token',
    notes:
      "The tokens that it made for its own user end with it, but for the caller's. `all=true` needs `admin`, also ends other users' tokens, trust rules and triggers that came of it, and may follow an earlier revocation.",
    needs: 'token',
    audit: 'token.revoke',
    query: RevokeQuerySchema,
    answer: RevocationSchema,
  },
  createSignInCode: {
    method: 'POST',
    path: '/v1/sign-in-codes',
    summary: 'Make a code that signs a browser in',
    notes: 'It works once, within two minutes.',
    idempotent: true,
    needs: 'token',
    unaudited: 'The sign-in that it leads to is recorded',
    answer: SignInCodeSchema,
  },
  signIn: {
    method: 'POST',
    path: '/v1/sign-ins',
    summary: 'Exchange a sign-in code for a token',
    notes: 'The token lasts 12 hours at most, has at most the role `deploy`, and never the right to secrets.',
    needs: 'nothing',
    audit: 'token.sign-in',
    body: SignInRequestSchema,
    answer: NewTokenSchema,
  },
} as const satisfies RouteTable;
