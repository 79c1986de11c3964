// The table of routes: every route of the HTTP API, by name, with its schemas and its documentation. lib/api supplies
// an answer for each name, the CLI and the console call routes through the table, and `npm run docs` writes
// docs/openapi.json and docs/api-reference.md from it, in this order.
import { adminRoutes } from './admin.ts';
import { historyRoutes } from './history.ts';
import { oidcRoutes } from './oidc.ts';
import { pulumiStackRoutes } from './pulumi-stacks.ts';
import { pulumiUpdateRoutes } from './pulumi-updates.ts';
import { resourceRoutes } from './resources.ts';
import { runRoutes } from './runs.ts';
import { secretRoutes } from './secrets.ts';
import { serviceRoutes } from './service.ts';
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
  ...transferRoutes,
  ...runRoutes,
  ...secretRoutes,
  ...pulumiStackRoutes,
  ...pulumiUpdateRoutes,
  ...tokenRoutes,
  ...oidcRoutes,
  ...adminRoutes,
  ...triggerRoutes,
  ...webhookRoutes,
};

export type Routes = typeof routes;
