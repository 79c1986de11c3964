// The routes of trust rules, and of the exchange of a CI job's OIDC ID token for an access token.
import { z } from 'zod';
import { TrustRuleRequestSchema, TrustRuleSchema } from '../model/access.ts';
import { NameSchema } from '../model/names.ts';
import type { RouteTable } from './route.ts';
import { NewTokenSchema } from './tokens.ts';

export const TrustRulesSchema = z.object({ rules: z.array(TrustRuleSchema) });

const ExchangeSchema = z.object({ idToken: z.string().optional(), rule: NameSchema.optional() });

/** The request of RFC 8693. The pulumi CLI sends it as a form, and Pulumi's other clients send it as JSON. */
const PulumiExchangeSchema = z.object({
  subject_token: z.string().optional(),
  audience: z.string().optional(),
  scope: z.string().optional(),
  requested_token_type: z.string().optional(),
  expiration: z.coerce.number().optional().catch(undefined),
});

const PulumiTokenSchema = z.object({
  access_token: z.string(),
  issued_token_type: z.string().optional(),
  token_type: z.string(),
  expires_in: z.int(),
  scope: z.string(),
});

const RECORDS_ITSELF = 'The exchange writes its own entry';

export const oidcRoutes = {
  listTrustRules: {
    method: 'GET',
    path: '/v1/oidc/rules',
    summary: 'List trust rules',
    needs: 'admin',
    answer: TrustRulesSchema,
  },
  addTrustRule: {
    method: 'PUT',
    path: '/v1/oidc/rules/{rule}',
    summary: 'Add a trust rule',
    needs: 'admin',
    audit: 'oidc.add',
    body: TrustRuleRequestSchema,
    answer: TrustRuleSchema,
  },
  removeTrustRule: {
    method: 'DELETE',
    path: '/v1/oidc/rules/{rule}',
    summary: 'Remove a trust rule, and revoke its tokens',
    needs: 'admin',
    audit: 'oidc.remove',
  },
  exchangeIdToken: {
    method: 'POST',
    path: '/v1/oidc/exchange',
    summary: 'Exchange an OIDC ID token for an access token',
    idempotent: true,
    needs: 'nothing',
    unaudited: RECORDS_ITSELF,
    body: ExchangeSchema,
    answer: NewTokenSchema,
  },
  pulumiExchangeIdToken: {
    method: 'POST',
    path: '/api/oauth/token',
    summary: 'Exchange an OIDC ID token for an access token',
    notes: 'As in RFC 8693. The body may also be a form.',
    needs: 'nothing',
    unaudited: RECORDS_ITSELF,
    body: PulumiExchangeSchema,
    answer: PulumiTokenSchema,
  },
} as const satisfies RouteTable;
