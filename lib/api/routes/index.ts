// Every route of the API.
import type { Route } from '../route.ts';
import { auditRoutes } from './audit.ts';
import { eventPieceRoute } from './event-pieces.ts';
import { largeSecretRoutes } from './large-secrets.ts';
import { oidcRoutes } from './oidc.ts';
import { pulumiRoutes } from './pulumi/index.ts';
import { resourceRoutes } from './resources.ts';
import { retentionRoutes } from './retention.ts';
import { runRoutes } from './runs.ts';
import { secretRoutes } from './secrets.ts';
import { serviceRoutes } from './service.ts';
import { signInRoutes } from './sign-ins.ts';
import { stackRoutes } from './stacks.ts';
import { statusRoutes } from './statuses.ts';
import { tokenRoutes } from './tokens.ts';
import { transferRoutes } from './transfers.ts';
import { triggerRoutes } from './triggers.ts';
import { uploadRoutes } from './uploads.ts';
import { variableRoutes } from './variables.ts';
import { webhookRoutes } from './webhooks.ts';

export const ROUTES: Route[] = [
  ...serviceRoutes,
  ...stackRoutes,
  ...statusRoutes,
  ...resourceRoutes,
  ...variableRoutes,
  ...transferRoutes,
  ...uploadRoutes,
  ...runRoutes,
  eventPieceRoute,
  ...secretRoutes,
  ...largeSecretRoutes,
  ...pulumiRoutes,
  ...tokenRoutes,
  ...signInRoutes,
  ...oidcRoutes,
  ...auditRoutes,
  ...retentionRoutes,
  ...triggerRoutes,
  ...webhookRoutes,
];
