// Sends each request to the stand-in that it is for, once its signature has been checked.

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { sha256Of } from '../../encoding/hashes.ts';
import { messageOf } from '../../model/diagnostics.ts';
import { decodePath, readBody, splitTarget } from '../http.ts';
import { type CallFacts, jsonCallFacts, type RecordedCall, recordOf, stsCallFacts } from './calls.ts';
import type { Objects } from './objects.ts';
import { answerS3 } from './s3.ts';
import { accessDenied, payloadHashOf } from './s3-objects.ts';
import { type Caller, type Credentials, Signatures, type Target } from './signatures.ts';
import { answerSts } from './sts.ts';
import { AwsError, type JsonService, sendJson, sendXml, unsupported } from './wire.ts';

export interface RouterOptions {
  credentials: Record<Caller, Credentials>;
  /** The JSON services, by the part of `X-Amz-Target` before the dot. */
  json: Map<string, JsonService>;
  objects: Objects;
  serviceBucket: string;
  /** Called when a request to S3 starts. The function that it returns is called when the request ends. */
  onTransfer?: () => () => void;
  /** Called at the end of each request that is signed with the service's credentials. */
  onCall?: (call: RecordedCall) => void;
}

type Protocol = 'json' | 'query' | 's3';

const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

function protocolOf(request: IncomingMessage): Protocol {
  if (request.method !== 'POST' || request.url !== '/') return 's3';
  return request.headers['x-amz-target'] ? 'json' : 'query';
}

function targetOf(request: IncomingMessage): Target {
  const { path, query } = splitTarget(request);
  const decoded = decodePath(path);
  if (decoded === undefined) throw new AwsError('InvalidURI', 'The path is malformed');
  return { path: decoded, query: new URLSearchParams(query) };
}

function whenGone(response: ServerResponse): AbortSignal {
  const gone = new AbortController();
  if (response.destroyed) gone.abort();
  response.once('close', () => gone.abort());
  return gone.signal;
}

function sendError(response: ServerResponse, protocol: Protocol, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const { code, message, status } =
    error instanceof AwsError ? error : new AwsError('InternalError', messageOf(error), 500);
  const xml = { Error: { Code: code, Message: message } };
  if (protocol === 'json') sendJson(response, { __type: code, message }, status);
  else sendXml(response, protocol === 'query' ? { ErrorResponse: xml } : xml, status);
}

export function routeRequests(options: RouterOptions): RequestListener {
  const signatures = new Signatures(options.credentials);

  function record(request: IncomingMessage, response: ServerResponse, facts: () => CallFacts): void {
    const { onCall } = options;
    if (!onCall) return;
    const call = recordOf(request, targetOf(request).query, facts());
    const { socket, headers } = request;
    const [sent, before] = [Number(headers['content-length'] ?? 0), socket.bytesWritten];
    response.once('close', () => onCall({ ...call, bytes: { sent, received: socket.bytesWritten - before } }));
  }

  async function serviceBody(request: IncomingMessage): Promise<string> {
    const body = await readBody(request, MAX_REQUEST_BYTES);
    if (!body) throw new AwsError('RequestEntityTooLarge', 'The request is too large', 413);
    if (signatures.callerOf(request, targetOf(request), sha256Of(body)) !== 'service') throw accessDenied();
    return body.toString();
  }

  const protocols: Record<Protocol, (request: IncomingMessage, response: ServerResponse) => Promise<void>> = {
    async json(request, response) {
      const body = await serviceBody(request);
      const [name = '', operation = ''] = String(request.headers['x-amz-target']).split('.');
      const service = options.json.get(name);
      if (!service) throw unsupported(`the service ${name}`);
      record(request, response, () => jsonCallFacts(name, operation, body));
      sendJson(response, await service(operation, JSON.parse(body), () => whenGone(response)));
    },

    async query(request, response) {
      const form = new URLSearchParams(await serviceBody(request));
      record(request, response, () => stsCallFacts(form));
      sendXml(response, answerSts(form, options.credentials.plugin));
    },

    async s3(request, response) {
      if (options.onTransfer) response.once('close', options.onTransfer());
      const target = targetOf(request);
      const caller = signatures.callerOf(request, target, payloadHashOf(request));
      const [, bucket = '', ...key] = target.path.split('/');
      const call = { request, response, caller, bucket, key: key.join('/'), query: target.query };
      if (caller === 'service')
        record(request, response, () => ({ service: 's3', operation: request.method ?? '', target: call.key }));
      await answerS3(options.objects, options.serviceBucket, call);
    },
  };

  return (request, response) => {
    const protocol = protocolOf(request);
    protocols[protocol](request, response).catch((error) => sendError(response, protocol, error));
  };
}
