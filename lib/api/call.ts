// What the answer of a route is given, and what it may give back.
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import type { z } from 'zod';
import type { Holder } from '../access/tokens.ts';
import type { AnswerOf, Route, RouteTable } from '../contract/route.ts';
import { orgOfScope } from '../model/access.ts';
import { formatStackName, StackNameSchema } from '../model/names.ts';
import type { ServiceEnvironment } from '../model/topology.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import type { AuditTrail } from './audit-trail.ts';
import { HttpError } from './errors.ts';
import { readPath } from './requests.ts';

/** What the API function is given to work with. */
export interface ApiServices {
  store: Store;
  environment: ServiceEnvironment;
}

/** One request that has passed its route's `needs`. */
export interface Call extends ApiServices {
  event: APIGatewayProxyEventV2;
  /** The caller's token. On a route that needs no token, this is a stand-in that has no right to any stack. */
  holder: Holder;
  trail: AuditTrail;
}

/** The body and the query are parsed on demand, so that an answer decides what it checks first. */
export interface ParsedCall<Body, Query = unknown> extends Call {
  body(): Body;
  query(): Query;
}

export type BodyOf<R> = R extends { body: z.ZodType } ? z.output<R['body']> : never;
type QueryOf<R> = R extends { query: z.ZodType } ? z.output<R['query']> : never;

/** An answer with a status or headers of its own. */
export class Reply<Body = object | undefined> {
  readonly status: number;
  readonly body: Body;
  readonly headers: Record<string, string>;

  constructor(status: number, body: Body, headers: Record<string, string> = {}) {
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** Gives the body of a 200, nothing for a 204, or a Reply. */
type Answer<R extends Route> = (call: ParsedCall<BodyOf<R>, QueryOf<R>>) => Promise<AnswerOf<R> | Reply<AnswerOf<R>>>;

/** An answer for each route of a table. The compiler refuses a missing answer, and an answer of the wrong shape. */
export type Answers<Table extends RouteTable> = { [Name in keyof Table]: Answer<Table[Name]> };

/** The org of a stack whose name gives none. */
export const defaultOrg = ({ holder, environment }: Call): string =>
  orgOfScope(holder.scope) ?? environment.UPDRAFT_ORG;

/** The stack that the request's path names. */
export async function stackOf({ store, event }: Call): Promise<StackRecord> {
  const name = readPath(event, StackNameSchema);
  const stack = await store.stacks.find(name);
  if (!stack) throw new HttpError(404, `There is no stack named ${formatStackName(name)}.`);
  return stack;
}

/** `ambient` is the digest of the shell's AWS settings, which only local mode has. */
export const storeAndAmbient = ({ store, environment }: Call): { store: Store; ambient?: string } => ({
  store,
  ambient: environment.UPDRAFT_AMBIENT_DIGEST,
});
