// What a row of the table of routes says, and the types and addresses that follow from a row.
import { z } from 'zod';
import type { Role } from '../model/access.ts';
import type { StackName } from '../model/names.ts';

export interface Route {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Each parameter is written as `{name}`. */
  path: string;
  summary: string;
  /** For the docs: what a caller cannot tell from the schemas. */
  notes?: string;
  /** Marks a POST that a client may send again after a fault. A request of any other method may always be sent again. */
  idempotent?: true;
  /**
   * A role must be held over the stack, project or org that the path names. If the path names none, only the role is
   * checked, and the route's answer must itself check the token's scope against each stack that it touches.
   * `token` admits every valid token. A route that needs `nothing` checks another proof, such as a signature.
   */
  needs: 'nothing' | 'token' | Role;
  /** The caller also needs the right to read secrets. */
  secrets?: true;
  /** The action that the audit log records, as `noun.verb`. */
  audit?: string;
  /** Why a route that is more than a plain read has no `audit`. A test demands one of the two. */
  unaudited?: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** For the docs: what the body is, on a route that reads the body's bytes itself. */
  rawBody?: string;
  /** The body of a 200. A route with neither this nor `otherStatuses` answers 204. */
  answer?: z.ZodType;
  /** The other statuses that are not errors, and what each means. */
  otherStatuses?: Record<number, string>;
}

export type RouteTable = Record<string, Route>;

const STACK_IN_PATH = '{org}/{project}/{stack}';
export const STACK_PATH = `/v1/stacks/${STACK_IN_PATH}`;
/** The routes under /api/ are Pulumi's, and keep Pulumi's shapes. */
export const PULUMI_STACK_PATH = `/api/stacks/${STACK_IN_PATH}`;

/** The body of every answer that is an error. */
export const ApiErrorSchema = z.object({ code: z.int(), message: z.string() });
export type ApiErrorBody = z.infer<typeof ApiErrorSchema>;

/** A parameter that is a count or a position. `expected` says which, to a caller who sends anything else. */
export const digitsSchema = (expected: string): z.ZodType<number, string> =>
  z
    .string()
    .regex(/^\d{1,9}$/, `expected ${expected}`)
    .transform(Number);

export const WholeNumberSchema = digitsSchema('a whole number');

/** The parameter `after` of a listing. `form` is the form that the listing's `next` has. */
export const cursorSchema = (form: RegExp): z.ZodOptional<z.ZodString> =>
  z.string().regex(form, 'expected the `next` of an earlier page').optional();

/** What a route answers with, or undefined if its answer has no body. */
export type AnswerOf<R extends Route> = R extends { answer: z.ZodType } ? z.output<R['answer']> : undefined;

type NamesIn<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | NamesIn<Rest> : never;

/** The three parts of a stack's name are given together, as `stack`. */
type PathParameters<Path> = Path extends `${string}${typeof STACK_IN_PATH}${infer Rest}`
  ? { stack: StackName } & Record<NamesIn<Rest>, string | number>
  : Record<NamesIn<Path>, string | number>;

/** A query is text on the wire, but a caller may give a number or a boolean where the service reads one. */
type Query<Schema extends z.ZodObject> = {
  [Name in keyof z.input<Schema>]:
    | z.input<Schema>[Name]
    | Extract<z.output<Schema>[Name & keyof z.output<Schema>], number | boolean>;
};

type QueryParameter<R> = R extends { query: infer Schema extends z.ZodObject }
  ? object extends z.input<Schema>
    ? { query?: Query<Schema> }
    : { query: Query<Schema> }
  : { query?: never };

/** A route that reads no body may be sent an empty one. */
type BodyParameter<R> = R extends { body: z.ZodType } ? { body: z.input<R['body']> } : { body?: Record<string, never> };

/** What makes up a request's address: the parameters of its path, and its `query`. */
type Address<R extends Route> = PathParameters<R['path']> & QueryParameter<R>;

/** All that a client gives in order to call a route. */
export type RequestOf<R extends Route> = Address<R> & BodyParameter<R>;

/** The path and query of a request, from the service's URL on. A query parameter that is undefined is left out. */
export function addressOf<R extends Route>(route: R, address: Address<R>): string {
  const { query = {}, stack, ...others } = address as { query?: object; stack?: StackName };
  const values: Record<string, string | number> = { ...stack, ...others };
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(String(values[name])));
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
}
