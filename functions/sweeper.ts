// The sweeper function. On a schedule it wakes stalled runs and overdue trigger work. It also reads the dead-letter
// queue.

import middy from '@middy/core';
import type { ScheduledEvent, SQSEvent } from 'aws-lambda';
import { buryDeadLetter, sweep } from '../lib/coordinator/sweeper.ts';
import { connectServices, once } from '../lib/runs/entry-points.ts';
import { reviveEvent, ringOverdue } from '../lib/runs/outbox.ts';

const services = once(() => connectServices('sweeper'));

async function sweepOrBury(event: ScheduledEvent | SQSEvent): Promise<void> {
  const { store, clock } = services();
  if (!('Records' in event)) {
    await Promise.all([sweep(services()), ringOverdue(store, clock.nowMs())]);
    return;
  }
  for (const { body, attributes } of event.Records) {
    if (!(await reviveEvent(services(), body, Number(attributes.SentTimestamp))))
      await buryDeadLetter(services(), body);
  }
}

export const handler = middy(sweepOrBury);
