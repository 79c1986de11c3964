// The API's routes as an OpenAPI 3.1 document, and as a page to read.
import type { z } from 'zod';
import { UPDATE_PATH } from '../../lib/contract/pulumi-updates.ts';
import { ApiErrorSchema, PULUMI_STACK_PATH, type Route, STACK_PATH } from '../../lib/contract/route.ts';
import { routes } from '../../lib/contract/routes.ts';
import manifest from '../../package.json' with { type: 'json' };
import { type JsonSchema, JsonSchemas } from './json-schemas.ts';
import { table } from './markdown.ts';

const ROUTES: Route[] = Object.values(routes);

const GROUPS = {
  updraft: 'The CLI and the console use these routes.',
  Pulumi: "These routes are the part of Pulumi's service API that the stock `pulumi` CLI needs.",
};
const groupOf = ({ path }: Route): string => (path.startsWith('/api/') ? 'Pulumi' : 'updraft');

const json = (schema: JsonSchema): object => ({ 'application/json': { schema } });
const header = (description: string): object => ({ type: 'apiKey', in: 'header', name: 'Authorization', description });

function schemeOf({ needs, path }: Route): 'token' | 'lease' | undefined {
  if (needs !== 'nothing') return 'token';
  return path.includes('{updateId}') ? 'lease' : undefined;
}

function needsOf(route: Route): string {
  if (route.needs === 'nothing') return schemeOf(route) ? "the update's lease" : 'no token';
  const role = route.needs === 'token' ? 'any token' : `\`${route.needs}\``;
  return route.secrets ? `${role} and the right to read secrets` : role;
}

function parametersOf({ path, query }: Route, schemas: JsonSchemas): object[] {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  if (!query) return inPath;
  const inQuery = Object.entries<z.ZodType>(query.shape).map(([name, field]) => ({
    name,
    in: 'query',
    required: !field.safeParse(undefined).success,
    schema: schemas.of(field),
  }));
  return [...inPath, ...inQuery];
}

function responsesOf({ method, answer, otherStatuses }: Route, schemas: JsonSchemas): object {
  const content = answer && method !== 'HEAD' ? json(schemas.of(answer)) : undefined;
  const statuses = answer ? { 200: 'Done', ...otherStatuses } : (otherStatuses ?? { 204: 'Done' });
  const answers = Object.entries(statuses).map(([status, description]) => [
    status,
    { description, content: status.startsWith('2') ? content : undefined },
  ]);
  return { ...Object.fromEntries(answers), default: { $ref: '#/components/responses/Error' } };
}

function operationOf(route: Route, schemas: JsonSchemas): object {
  const { summary, notes, audit, body, rawBody } = route;
  const scheme = schemeOf(route);
  const recorded = audit && `The audit log records it as \`${audit}\`.`;
  return {
    tags: [groupOf(route)],
    summary,
    description: [`Needs ${needsOf(route)}.`, notes, recorded].filter(Boolean).join(' '),
    security: scheme ? [{ [scheme]: [] }] : [],
    parameters: parametersOf(route, schemas),
    requestBody: (body || rawBody) && {
      required: true,
      description: rawBody,
      content: json(body ? schemas.of(body) : {}),
    },
    responses: responsesOf(route, schemas),
  };
}

export function openApiDocument(): object {
  const schemas = new JsonSchemas();
  const paths: Record<string, object> = {};
  for (const route of ROUTES) {
    const { path } = route;
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route, schemas) };
  }
  const error = {
    description: 'Refused or failed. `code` repeats the status.',
    content: json(schemas.of(ApiErrorSchema)),
  };
  return {
    openapi: '3.1.0',
    info: {
      title: 'updraft',
      version: manifest.version,
      description: 'Generated from the code by `npm run docs`. docs/deploy/api.md has the rules for every route.',
      license: { name: manifest.license, identifier: manifest.license },
    },
    tags: Object.entries(GROUPS).map(([name, description]) => ({ name, description })),
    paths,
    components: {
      securitySchemes: {
        token: header('`token TOKEN`, with an access token'),
        lease: header('`update-token LEASE`, with what starting the update gave'),
      },
      responses: { Error: error },
      schemas: Object.fromEntries(Object.entries(schemas.components).sort(([a], [b]) => (a < b ? -1 : 1))),
    },
  };
}

const SHORT_PATHS = { S: STACK_PATH, U: UPDATE_PATH, P: PULUMI_STACK_PATH };

function rowOf(route: Route): string[] {
  const path = Object.entries(SHORT_PATHS).reduce((text, [short, long]) => text.replace(long, short), route.path);
  return [`\`${route.method} ${path}\``, needsOf(route), `${route.summary}. ${route.notes ?? ''}`.trim()];
}

export function routesPage(): string {
  const sections = Object.entries(GROUPS).flatMap(([name, description]) => [
    `## ${name}`,
    description,
    table(['Route', 'The caller needs', 'What it does'], ROUTES.filter((route) => groupOf(route) === name).map(rowOf)),
  ]);
  return [
    '# Routes',
    'This page lists every route of the HTTP API, with the role or other proof that a caller needs. `npm run docs` generates it from the code. [openapi.json](openapi.json) has the schemas of the requests and responses, and [HTTP API](../deploy/api.md) has examples and the rules that apply to every route.',
    'The tables shorten three paths to one letter. For example, `GET S/history` for the stack `acme/shop/prod` is `GET /v1/stacks/acme/shop/prod/history`.',
    table(
      ['Letter', 'Full path'],
      Object.entries(SHORT_PATHS).map((pair) => pair.map((text) => `\`${text}\``)),
    ),
    ...sections,
  ].join('\n\n');
}
