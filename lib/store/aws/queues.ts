// The Queues port on SQS.
import {
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import { SQS_MAX_DELAY_SECONDS, SQS_MESSAGE_BYTES } from '../../model/limits.ts';
import type { Queues, ReceivedMessage } from '../ports.ts';
import { finishBatch } from './clients.ts';

export const MAX_WAIT_SECONDS = 20;
const BATCH_MESSAGES = 10;
const BATCHES_AT_ONCE = 8;

/** SQS applies its size limit for one message to a whole batch as well. */
function batchesOf(bodies: string[]): string[][] {
  const batches: string[][] = [];
  let room = 0;
  for (const body of bodies) {
    const bytes = Buffer.byteLength(body);
    if (bytes > SQS_MESSAGE_BYTES) throw new Error(`A message has ${bytes} bytes, and SQS takes ${SQS_MESSAGE_BYTES}`);
    const last = batches.at(-1);
    if (last && last.length < BATCH_MESSAGES && bytes <= room) {
      last.push(body);
      room -= bytes;
    } else {
      batches.push([body]);
      room = SQS_MESSAGE_BYTES - bytes;
    }
  }
  return batches;
}

const wholeSeconds = (seconds: number, most: number): number => Math.min(Math.max(Math.ceil(seconds), 0), most);

export class SqsQueues implements Queues {
  readonly #client: SQSClient;
  readonly #poller: SQSClient;
  readonly #urlPrefix: string;

  /** `poller` is a second client, whose timeouts outlast a long poll. */
  constructor(client: SQSClient, poller: SQSClient, urlPrefix: string) {
    this.#client = client;
    this.#poller = poller;
    this.#urlPrefix = urlPrefix;
  }

  /** A delay that is longer than SQS allows is shortened to the limit. */
  async send(queue: string, bodies: string[], delaySeconds = 0): Promise<void> {
    const DelaySeconds = wholeSeconds(delaySeconds, SQS_MAX_DELAY_SECONDS);
    await pLimit(BATCHES_AT_ONCE).map(batchesOf(bodies), (batch) => {
      const entries = batch.map((MessageBody, at) => ({ Id: String(at), MessageBody, DelaySeconds }));
      return finishBatch(`Sending to the queue ${queue}`, entries, (left) => this.#sendBatch(queue, left));
    });
  }

  /** Answers with no message once `signal` aborts. */
  async receive(queue: string, waitSeconds: number, signal?: AbortSignal): Promise<ReceivedMessage | undefined> {
    const command = new ReceiveMessageCommand({
      QueueUrl: this.#urlPrefix + queue,
      MaxNumberOfMessages: 1,
      WaitTimeSeconds: wholeSeconds(waitSeconds, MAX_WAIT_SECONDS),
    });
    try {
      const [message] = (await this.#poller.send(command, { abortSignal: signal })).Messages ?? [];
      return message && { body: message.Body ?? '', receipt: message.ReceiptHandle ?? '' };
    } catch (error) {
      if (signal?.aborted) return undefined;
      throw error;
    }
  }

  async acknowledge(queue: string, receipt: string): Promise<void> {
    await this.#client.send(new DeleteMessageCommand({ QueueUrl: this.#urlPrefix + queue, ReceiptHandle: receipt }));
  }

  /** Returns the entries that are worth another try. */
  async #sendBatch<T extends SendMessageBatchRequestEntry>(queue: string, entries: T[]): Promise<T[]> {
    const { Failed: failed = [] } = await this.#client.send(
      new SendMessageBatchCommand({ QueueUrl: this.#urlPrefix + queue, Entries: entries }),
    );
    const ours = failed.find((failure) => failure.SenderFault && !/throttl/i.test(failure.Code ?? ''));
    if (ours) throw new Error(`The queue ${queue} refused a message: ${ours.Code}: ${ours.Message}`);
    return entries.filter((entry) => failed.some((failure) => failure.Id === entry.Id));
  }
}
