// Trust rules, and the exchange of an OIDC ID token for an access token.
import { z } from 'zod';
import { type Exchange, exchangeIdToken } from '../../access/exchange.ts';
import { covers, describeGrant, excessOf } from '../../access/grants.ts';
import { IssuerError, UntrustedError } from '../../access/id-tokens.ts';
import { removeRuleAndTokens } from '../../access/revocation.ts';
import { addRule, checkRule, findRule, listRules, MAX_TRUST_RULES } from '../../access/trust-rules.ts';
import {
  type NewToken,
  NewTokenSchema,
  type TrustRule,
  TrustRuleRequestSchema,
  TrustRuleSchema,
  TrustRulesSchema,
} from '../../model/access.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { NameSchema } from '../../model/names.ts';
import { HttpError } from '../errors.ts';
import { formFields, readPath } from '../requests.ts';
import { type Call, type Route, route, type WithBody } from '../route.ts';

const RulePathSchema = z.object({ rule: NameSchema });
const ExchangeSchema = z.object({ idToken: z.string().optional(), rule: NameSchema.optional() });
/** RFC 8693. The pulumi CLI sends it as a form, and other clients of Pulumi's as JSON. */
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

function describeRule(rule: TrustRule): string {
  const claims = rule.claims.map(({ name, pattern }) => `${name}=${pattern}`).join(' ');
  return `${rule.name}: ${describeGrant(rule)}, to ${claims} at ${rule.issuer}`;
}

async function add({ store, event, holder, trail, body }: WithBody<typeof TrustRuleRequestSchema>): Promise<TrustRule> {
  const { rule: name } = readPath(event, RulePathSchema);
  const request = body();
  const { scope = holder.scope, user = `ci:${name}` } = request;
  // A rule makes tokens, so one that outlived its maker would be a way round that token's expiry.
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
  if ((await listRules(store.aws.table)).length >= MAX_TRUST_RULES) {
    throw new HttpError(413, `An installation may have ${MAX_TRUST_RULES} trust rules. Remove some.`);
  }
  if (!(await addRule(store.aws.table, rule))) {
    throw new HttpError(409, `There is already a trust rule named ${name}. Choose another name, or remove that one.`);
  }
  await trail.add({ action: 'oidc.add', detail: describeRule(rule) });
  return rule;
}

async function list({ store, holder }: Call): Promise<{ rules: TrustRule[] }> {
  return { rules: (await listRules(store.aws.table)).filter((rule) => covers(holder, rule)) };
}

async function remove({ store, event, holder, trail }: Call): Promise<undefined> {
  const { rule: name } = readPath(event, RulePathSchema);
  const { table } = store.aws;
  const rule = await findRule(table, name);
  if (!rule || !covers(holder, rule)) {
    throw new HttpError(
      404,
      `There is no trust rule ${name} that this token may remove. \`updraft oidc ls\` lists those.`,
    );
  }
  await removeRuleAndTokens(table, name);
  await trail.add({ action: 'oidc.remove', target: rule.scope, detail: describeRule(rule) });
}

async function exchange({ store, event }: Call, asked: Partial<Exchange>): Promise<NewToken> {
  const { idToken } = asked;
  if (!idToken) throw new HttpError(401, 'Send an OIDC ID token.');
  try {
    const address = event.requestContext.http.sourceIp;
    return await exchangeIdToken(store.aws.table, { ...asked, idToken, address, nowMs: Date.now() });
  } catch (error) {
    if (error instanceof UntrustedError) throw new HttpError(401, error.message);
    throw error instanceof IssuerError ? new HttpError(503, error.message) : error;
  }
}

/** Its audience names an org, and `team:NAME` as its scope names a rule. */
async function exchangeForPulumi(
  call: WithBody<typeof PulumiExchangeSchema>,
): Promise<z.infer<typeof PulumiTokenSchema>> {
  const { event } = call;
  const isForm = event.headers['content-type']?.startsWith('application/x-www-form-urlencoded');
  const request = isForm ? PulumiExchangeSchema.parse(formFields(event)) : call.body();
  const { expiration = 0 } = request;
  const minted = await exchange(call, {
    idToken: request.subject_token,
    org: /^urn:pulumi:org:(.+)$/.exec(request.audience ?? '')?.[1],
    rule: /^team:(.+)$/.exec(request.scope ?? '')?.[1],
    lifetimeSeconds: expiration >= 1 ? Math.floor(expiration) : undefined,
  });
  return {
    access_token: minted.token,
    issued_token_type: request.requested_token_type,
    token_type: 'token',
    expires_in: Math.ceil(((minted.expiresAtMs ?? 0) - minted.createdAtMs) / 1000),
    scope: request.scope ?? '',
  };
}

const ENTERS_ITSELF = 'The exchange writes its own entry';

export const oidcRoutes: Route[] = [
  route({
    method: 'GET',
    path: '/v1/oidc/rules',
    summary: 'List trust rules',
    needs: 'admin',
    gives: TrustRulesSchema,
    answer: list,
  }),
  route({
    method: 'PUT',
    path: '/v1/oidc/rules/{rule}',
    summary: 'Add a trust rule',
    needs: 'admin',
    audit: 'oidc.add',
    body: TrustRuleRequestSchema,
    gives: TrustRuleSchema,
    answer: add,
  }),
  route({
    method: 'DELETE',
    path: '/v1/oidc/rules/{rule}',
    summary: 'Remove a trust rule, and revoke its tokens',
    needs: 'admin',
    audit: 'oidc.remove',
    answer: remove,
  }),
  route({
    method: 'POST',
    path: '/v1/oidc/exchange',
    summary: 'Exchange an OIDC ID token for an access token',
    needs: 'nothing',
    unaudited: ENTERS_ITSELF,
    body: ExchangeSchema,
    gives: NewTokenSchema,
    answer: (call) => exchange(call, call.body()),
  }),
  route({
    method: 'POST',
    path: '/api/oauth/token',
    summary: 'Exchange an OIDC ID token for an access token',
    notes: 'As in RFC 8693. The body may also be a form.',
    needs: 'nothing',
    unaudited: ENTERS_ITSELF,
    body: PulumiExchangeSchema,
    gives: PulumiTokenSchema,
    answer: exchangeForPulumi,
  }),
];
