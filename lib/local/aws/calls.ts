// What --record-calls keeps of a call to a stand-in: the facts that IAM and a bill would look at, and never a value or
// a body.
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { FORMAT_VERSION } from '../../model/formats.ts';

export interface RecordedCall {
  v: number;
  /** A function's name, or `pool`. A presigned URL counts as a call by the function that signed it. */
  caller: string;
  service: string;
  /** For S3, the HTTP method. */
  operation: string;
  /** The table, queue, object, role or rule. */
  target: string;
  /** DynamoDB's partition keys. */
  keys?: string[];
  /** KMS's encryption context, or the name of a role's session. */
  context?: Record<string, string>;
  /** The size of the request's body, and of the whole answer. */
  bytes?: { sent: number; received: number };
}

export type CallFacts = Omit<RecordedCall, 'v' | 'caller' | 'bytes'>;

const SERVICES: Record<string, string> = {
  DynamoDB_20120810: 'dynamodb',
  AmazonSQS: 'sqs',
  TrentService: 'kms',
  AWSEvents: 'events',
  CodeBuild_20161006: 'codebuild',
};

const InputSchema = z.object({
  TableName: z.string().optional(),
  RequestItems: z.record(z.string(), z.unknown()).optional(),
  QueueUrl: z.string().optional(),
  Rule: z.string().optional(),
  Name: z.string().optional(),
  EncryptionContext: z.record(z.string(), z.string()).optional(),
});

/** While calls are recorded, each function is given its own name as its session token, which identifies the caller. */
export function recordOf(request: IncomingMessage, query: URLSearchParams, facts: CallFacts): RecordedCall {
  const caller = String(request.headers['x-amz-security-token'] ?? query.get('X-Amz-Security-Token') ?? '');
  return { v: FORMAT_VERSION, caller, ...facts };
}

export function jsonCallFacts(name: string, operation: string, body: string): CallFacts {
  const keys: string[] = [];
  const input = InputSchema.parse(
    JSON.parse(body, (key, value) => {
      if ((key === 'pk' || key === ':pk') && typeof value?.S === 'string') keys.push(value.S);
      return value;
    }),
  );
  const table = input.TableName ?? Object.keys(input.RequestItems ?? {})[0];
  const target = table ?? input.QueueUrl?.split('/').at(-1) ?? input.Rule ?? input.Name;
  return { service: SERVICES[name] ?? name, operation, target: target ?? '', keys, context: input.EncryptionContext };
}

export function stsCallFacts(form: URLSearchParams): CallFacts {
  const field = (name: string): string => form.get(name) ?? '';
  const context = { session: field('RoleSessionName') };
  return { service: 'sts', operation: field('Action'), target: field('RoleArn'), context };
}
