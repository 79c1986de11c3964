import middy from '@middy/core';
import type { ScheduledEvent, SQSEvent } from 'aws-lambda';
import { buryDeadLetter, sweep } from '../lib/coordinator/sweeper.ts';
import { reviveEvent, ringOverdue } from '../lib/runs/outbox.ts';
import { connectRuntime, once } from '../lib/runs/wiring.ts';

const runtime = once(() => connectRuntime('sweeper'));

async function sweepOrBury(event: ScheduledEvent | SQSEvent): Promise<void> {
  const { store, clock } = runtime();
  if (!('Records' in event)) return void (await Promise.all([sweep(runtime()), ringOverdue(store, clock.nowMs())]));
  for (const { body, attributes } of event.Records) {
    if (!(await reviveEvent(runtime(), body, Number(attributes.SentTimestamp)))) await buryDeadLetter(runtime(), body);
  }
}

export const handler = middy(sweepOrBury);
