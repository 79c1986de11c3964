// The table of routes: every route of the HTTP API, by name, with its schemas and its documentation. lib/api supplies
// an answer for each name, the CLI and the console call routes through the table, and `npm run docs` writes
// docs/generated/openapi.json and docs/generated/api-reference.md from it, in this order.

import { adminRoutes } from './admin.ts';
import { downstreamRoutes } from './downstream.ts';
import { historyRoutes } from './history.ts';
import { oidcRoutes } from './oidc.ts';
import { policyRoutes } from './policies.ts';
import { pulumiStackRoutes } from './pulumi-stacks.ts';
import { pulumiUpdateRoutes } from './pulumi-updates.ts';
import { resourceRoutes } from './resources.ts';
import { type AnswerOf, addressOf, type RequestOf, type Route } from './route.ts';
import { runRoutes } from './runs.ts';
import { secretRoutes } from './secrets.ts';
import { serviceRoutes } from './service.ts';
import { sharedRoutes } from './shared.ts';
import { stackRoutes } from './stacks.ts';
import { statusRoutes } from './statuses.ts';
import { tokenRoutes } from './tokens.ts';
import { transferRoutes } from './transfers.ts';
import { triggerRoutes } from './triggers.ts';
import { variableRoutes } from './variables.ts';
import { webhookRoutes } from './webhooks.ts';

export const routes = {
  ...serviceRoutes,
  ...stackRoutes,
  ...historyRoutes,
  ...statusRoutes,
  ...resourceRoutes,
  ...variableRoutes,
  ...sharedRoutes,
  ...transferRoutes,
  ...runRoutes,
  ...downstreamRoutes,
  ...secretRoutes,
  ...pulumiStackRoutes,
  ...pulumiUpdateRoutes,
  ...tokenRoutes,
  ...oidcRoutes,
  ...policyRoutes,
  ...adminRoutes,
  ...triggerRoutes,
  ...webhookRoutes,
};

export type Routes = typeof routes;

/**
 * A client calls a route by its name. So a module that makes calls does not import this table, whose schemas would
 * otherwise be built at every start of the CLI.
 */
export type RouteName = keyof Routes;
export type RequestTo<Name extends RouteName> = RequestOf<Routes[Name]>;
export type AnswerFrom<Name extends RouteName> = AnswerOf<Routes[Name]>;

/** A call as it goes on the wire. `address` is the path and the query, and `json` is the body. */
export function encodeCall<Name extends RouteName>(
  name: Name,
  request: RequestTo<Name>,
): { route: Route; address: string; json: string | undefined } {
  const route = routes[name];
  return {
    route,
    address: addressOf(route, request),
    json: request.body === undefined ? undefined : JSON.stringify(request.body),
  };
}
