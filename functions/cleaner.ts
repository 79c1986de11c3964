// The cleaner function: runs on a schedule, and erases what is past its retention.

import middy from '@middy/core';
import type { Context, ScheduledEvent } from 'aws-lambda';
import { cleanUp } from '../lib/retention/cleaner.ts';
import { connectServices, once } from '../lib/runs/entry-points.ts';

const services = once(() => connectServices('cleaner'));

export const handler = middy(
  (_event: ScheduledEvent, context: Context) => cleanUp(services(), () => context.getRemainingTimeInMillis()),
  // Without this, middy would return just before the time limit, and Lambda would freeze the unfinished work until the
  // next invocation instead of ending it.
  { timeoutEarlyInMillis: 0 },
);
