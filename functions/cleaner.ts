import middy from '@middy/core';
import type { Context, ScheduledEvent } from 'aws-lambda';
import { cleanUp } from '../lib/retention/cleaner.ts';
import { connectServices, once } from '../lib/runs/entry-points.ts';

const services = once(() => connectServices('cleaner'));

export const handler = middy(
  (_event: ScheduledEvent, context: Context) => cleanUp(services(), () => context.getRemainingTimeInMillis()),
  // Work that meets the time limit is ended, and not frozen until the next call.
  { timeoutEarlyInMillis: 0 },
);
