// The handler of a function that reads a queue. A message whose work throws stays on the queue.
import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { Context, SQSEvent, SQSRecord } from 'aws-lambda';
import type { RemainingMs } from './services.ts';
import { cloudWatchObserver } from './wiring.ts';

export function queueHandler(
  serviceName: string,
  work: (record: SQSRecord, remainingMs: RemainingMs) => Promise<void>,
): (event: SQSEvent, context: Context) => Promise<unknown> {
  // By default middy would log the message too, and nobody knows what one holds.
  const logger = (error: unknown): void =>
    cloudWatchObserver(serviceName).log('error', 'a message failed', { runId: '', error });
  const workAll = ({ Records }: SQSEvent, context: Context): Promise<PromiseSettledResult<void>[]> =>
    Promise.allSettled(Records.map(async (record) => work(record, () => context.getRemainingTimeInMillis())));
  // middy would answer just before the time limit. Lambda would then count no error, and would freeze the unfinished
  // work and its providers until the next message. On a real timeout it ends them.
  return middy(workAll, { timeoutEarlyInMillis: 0 }).use(sqsPartialBatchFailure({ logger }));
}
