// The answer to each route of lib/contract/routes.ts. Each file of answers/ has a namesake in lib/contract.

import type { Routes } from '../contract/routes.ts';
import { adminAnswers } from './answers/admin.ts';
import { downstreamAnswers } from './answers/downstream.ts';
import { historyAnswers } from './answers/history.ts';
import { oidcAnswers } from './answers/oidc.ts';
import { policyAnswers } from './answers/policies.ts';
import { pulumiStackAnswers } from './answers/pulumi-stacks.ts';
import { pulumiUpdateAnswers } from './answers/pulumi-updates.ts';
import { resourceAnswers } from './answers/resources.ts';
import { runAnswers } from './answers/runs.ts';
import { secretAnswers } from './answers/secrets.ts';
import { serviceAnswers } from './answers/service.ts';
import { sharedAnswers } from './answers/shared.ts';
import { stackAnswers } from './answers/stacks.ts';
import { statusAnswers } from './answers/statuses.ts';
import { tokenAnswers } from './answers/tokens.ts';
import { transferAnswers } from './answers/transfers.ts';
import { triggerAnswers } from './answers/triggers.ts';
import { variableAnswers } from './answers/variables.ts';
import { webhookAnswers } from './answers/webhooks.ts';
import type { Answers } from './call.ts';

export const answers: Answers<Routes> = {
  ...serviceAnswers,
  ...stackAnswers,
  ...historyAnswers,
  ...statusAnswers,
  ...resourceAnswers,
  ...variableAnswers,
  ...sharedAnswers,
  ...transferAnswers,
  ...runAnswers,
  ...downstreamAnswers,
  ...secretAnswers,
  ...pulumiStackAnswers,
  ...pulumiUpdateAnswers,
  ...tokenAnswers,
  ...oidcAnswers,
  ...policyAnswers,
  ...adminAnswers,
  ...triggerAnswers,
  ...webhookAnswers,
};
