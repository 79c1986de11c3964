import middy from '@middy/core';
import type { Context, ScheduledEvent } from 'aws-lambda';
import { cleanUp } from '../lib/retention/cleaner.ts';
import { connectRuntime, once } from '../lib/runs/wiring.ts';

const runtime = once(() => connectRuntime('cleaner'));

export const handler = middy(
  (_event: ScheduledEvent, context: Context) => cleanUp(runtime(), () => context.getRemainingTimeInMillis()),
  // Work that meets the time limit is ended, and not frozen until the next call.
  { timeoutEarlyInMillis: 0 },
);
