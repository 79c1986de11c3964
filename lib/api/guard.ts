// Finds out who is calling, checks their rights, and lets an answer write to the audit log.

import assert from 'node:assert';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { allows, hasExpired, hasRight, type Right } from '../access/permissions.ts';
import type { Holder } from '../access/tokens.ts';
import type { Route } from '../contract/route.ts';
import { encloses, type Scope, scopeOf } from '../model/access.ts';
import { type StackName, StackNameSchema } from '../model/names.ts';
import { TokenStore } from '../store/tokens.ts';
import type { ApiServices, Call } from './call.ts';
import { HttpError } from './errors.ts';
import { readPath } from './requests.ts';

/** Stands for the caller of a route that needs no token. No stack's name lies within the scope `/`. */
export const NOBODY: Holder = { id: '', user: 'anonymous', role: 'read', scope: '/', secrets: false, createdAtMs: 0 };

const PathScopeSchema = StackNameSchema.partial();

export async function authenticate({ store }: ApiServices, event: APIGatewayProxyEventV2): Promise<Holder> {
  const token = /^token +(\S+)$/i.exec(event.headers.authorization ?? '')?.[1];
  if (token === undefined)
    throw new HttpError(401, 'Send an access token, as the header `Authorization: token TOKEN`.');
  const holder = await store.open(TokenStore).find(token);
  if (!holder) throw new HttpError(401, 'The access token is unknown. It may have been revoked, or expired long ago.');
  if (!hasExpired(holder, Date.now())) return holder;
  assert(holder.expiresAtMs !== undefined, 'a token that has expired has an expiry');
  throw new HttpError(401, `The access token expired at ${new Date(holder.expiresAtMs).toISOString()}.`);
}

function demandRight(holder: Holder, right: Right): void {
  if (hasRight(holder, right)) return;
  // A route is guarded before its run is known, and a token of the role plan would be refused a change in its turn.
  const more = right === 'plan' ? ' To make or cancel a change, it needs the role deploy.' : '';
  throw new HttpError(
    403,
    right === 'secrets'
      ? 'This token may not read secrets. Ask an admin for one made with `updraft token create --secrets`.'
      : `This needs the role ${right}, and this token has the role ${holder.role}.${more} Ask an admin for another.`,
  );
}

/** Throws a 403 unless the caller has `right` over `scope`. The message never names `scope`, which may be news to them. */
export function demandOver({ holder, trail }: Call, right: Right, scope: Scope): void {
  trail.concerns(scope);
  if (!encloses(holder.scope, scope)) {
    throw new HttpError(403, `This token reaches only ${holder.scope}. Ask an admin for another.`);
  }
  demandRight(holder, right);
}

/** Checks the route's `needs` and `secrets`. This precedes every lookup, so a stranger cannot learn which stacks exist. */
export function admit(call: Call, { needs, secrets }: Route): void {
  if (needs === 'nothing') {
    call.trail.concerns(scopeOf(PathScopeSchema.safeParse(call.event.pathParameters).data ?? {}));
    return;
  }
  const scope = scopeOf(readPath(call.event, PathScopeSchema));
  if (needs === 'token') call.trail.concerns(scope);
  else if (scope === undefined) demandRight(call.holder, needs);
  else demandOver(call, needs, scope);
  if (secrets) demandRight(call.holder, 'secrets');
}

export const permits = ({ holder }: Call, right: Right, stack: StackName): boolean =>
  allows(holder, right, scopeOf(stack));

export const demand = (call: Call, right: Right, stack: StackName): void => demandOver(call, right, scopeOf(stack));

/**
 * On a route with an `audit` action, this fills in the request's entry. On any other route, it writes an entry at once.
 * `detail` must hold no secret. `user` is for a route that has checked a proof other than a token.
 */
export function audit(
  { trail }: Call,
  { stack, ...rest }: { action: string; stack?: StackName; detail?: string; user?: string },
): Promise<void> {
  return trail.add({ ...rest, target: stack && scopeOf(stack) });
}
