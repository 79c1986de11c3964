// Who is calling, what a route asks of their rights, and what it tells the audit log.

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

/** No name lies within this scope. */
export const NOBODY: Holder = { id: '', user: 'anonymous', role: 'read', scope: '/', secrets: false, createdAtMs: 0 };

const PathScopeSchema = StackNameSchema.partial();

export async function authenticate({ store }: ApiServices, event: APIGatewayProxyEventV2): Promise<Holder> {
  const token = /^token +(\S+)$/i.exec(event.headers.authorization ?? '')?.[1];
  if (token === undefined)
    throw new HttpError(401, 'Send an access token, as the header `Authorization: token TOKEN`.');
  const holder = await store.open(TokenStore).find(token);
  if (!holder) throw new HttpError(401, 'The access token is unknown. It may have been revoked, or expired long ago.');
  if (!hasExpired(holder, Date.now())) return holder;
  throw new HttpError(401, `The access token expired at ${new Date(holder.expiresAtMs ?? 0).toISOString()}.`);
}

function demandRight(holder: Holder, right: Right): void {
  if (hasRight(holder, right)) return;
  throw new HttpError(
    403,
    right === 'secrets'
      ? 'This token may not read secrets. Ask an admin for one made with `updraft token create --secrets`.'
      : `This needs the role ${right}, and this token has the role ${holder.role}. Ask an admin for another.`,
  );
}

/** The refusal never names `scope`, which the caller may not have known. */
export function demandOver({ holder, trail }: Call, right: Right, scope: Scope): void {
  trail.concerns(scope);
  if (!encloses(holder.scope, scope)) {
    throw new HttpError(403, `This token reaches only ${holder.scope}. Ask an admin for another.`);
  }
  demandRight(holder, right);
}

/** Judges what the route declares. It comes before any lookup, so a stranger cannot learn which stacks exist. */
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
 * On a route with an `audit` action, says more of that entry. On any other, writes one now.
 * `detail` must hold no secret. `user` is for a route that has checked a proof of its own.
 */
export function audit(
  { trail }: Call,
  { stack, ...rest }: { action: string; stack?: StackName; detail?: string; user?: string },
): Promise<void> {
  return trail.add({ ...rest, target: stack && scopeOf(stack) });
}
