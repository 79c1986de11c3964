// Stands in for API Gateway's HTTP API: payload format 2.0 on one default route, with its limits.
import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { z } from 'zod';
import { LAMBDA_PAYLOAD_BYTES } from '../../model/limits.ts';
import type { Activity } from '../activity.ts';
import { ACCOUNT } from '../aws/wire.ts';
import { decodePath, readBody, splitTarget } from '../http.ts';
import type { LocalFunction } from './function.ts';

/** API Gateway's limit for the request line and the headers together. */
const MAX_HEADER_BYTES = 10_240;
const METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']);
const TEXT_TYPE = /^(text\/|application\/(json|xml|javascript)\s*(;|$))/i;

const ResponseSchema = z.object({
  statusCode: z.int().min(200).max(599),
  headers: z.record(z.string(), z.coerce.string()).default({}),
  cookies: z.array(z.string()).default([]),
  body: z.string().nullish(),
  isBase64Encoded: z.boolean().optional(),
});

export interface Refusal {
  code: number;
  message: string;
}

export interface Guard {
  /** Sees each request before the function does, as an authorizer would. */
  check(request: IncomingMessage): Promise<Refusal | undefined>;
  /** Is called once the function has handled a request, and before the client has the answer. */
  handled(method: string | undefined, path: string): Promise<void>;
  /** Why the service cannot write, if it cannot. */
  outage(): string | undefined;
}

/**
 * Requests that are refused while the disk takes no writes. Reading a run's events is one of them, because a client
 * that follows a run would otherwise wait out the outage in silence.
 */
const needsWrites = ({ method }: IncomingMessage, path: string): boolean =>
  (method !== 'GET' && method !== 'HEAD') || /^\/v1\/runs\/[^/]+\/events$/.test(path);

/** Repeated names become one, with their values joined by commas. */
function joinRepeats(pairs: Iterable<[string, string]>): Record<string, string> {
  const joined = new Map<string, string>();
  for (const [name, value] of pairs) joined.set(name, joined.has(name) ? `${joined.get(name)},${value}` : value);
  return Object.fromEntries(joined);
}

function eventOf(request: IncomingMessage, path: string, query: string, body: Buffer): APIGatewayProxyEventV2 {
  const { cookie, ...headers } = joinRepeats(
    Object.entries(request.headersDistinct).map(([name, values]) => [name, values?.join(',') ?? '']),
  );
  const sourceIp = request.socket.remoteAddress ?? '';
  // The pulumi CLI labels its gzip bodies as JSON, so any encoded body is passed as binary. Whether the real API
  // Gateway does the same has not been verified.
  const isText = TEXT_TYPE.test(headers['content-type'] ?? '') && headers['content-encoding'] === undefined;
  const isBase64Encoded = body.length > 0 && !isText;
  const now = new Date();
  const [, day, month, year, time] = now.toUTCString().split(' ');
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath: path,
    rawQueryString: query,
    cookies: cookie?.split(/;\s*/),
    headers: {
      ...headers,
      'x-forwarded-for': sourceIp,
      'x-forwarded-port': String(request.socket.localPort),
      'x-forwarded-proto': 'http',
    },
    queryStringParameters: query === '' ? undefined : joinRepeats(new URLSearchParams(query)),
    requestContext: {
      accountId: ACCOUNT,
      apiId: 'local',
      domainName: headers.host ?? '',
      domainPrefix: 'local',
      http: {
        method: request.method ?? '',
        path,
        protocol: 'HTTP/1.1',
        sourceIp,
        userAgent: headers['user-agent'] ?? '',
      },
      requestId: randomUUID(),
      routeKey: '$default',
      stage: '$default',
      time: `${day}/${month}/${year}:${time} +0000`,
      timeEpoch: now.getTime(),
    },
    body: body.length > 0 ? body.toString(isBase64Encoded ? 'base64' : 'utf8') : undefined,
    isBase64Encoded,
  };
}

function refuse(response: ServerResponse, status: number, body: object = { message: STATUS_CODES[status] }): void {
  response.writeHead(status, STATUS_CODES[status], { 'content-type': 'application/json' });
  response.end(JSON.stringify(body));
}

function refuseForOutage(guard: Guard, response: ServerResponse): boolean {
  const message = guard.outage();
  if (message !== undefined) refuse(response, 503, { code: 503, message });
  return message !== undefined;
}

function respond(response: ServerResponse, result: z.infer<typeof ResponseSchema>): void {
  const { statusCode, headers, cookies, body, isBase64Encoded } = result;
  for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
  if (cookies.length > 0) response.setHeader('set-cookie', cookies);
  response.statusCode = statusCode;
  response.end(Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8'));
}

async function answer(
  api: LocalFunction,
  guard: Guard,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { path, query } = splitTarget(request);
  // The gateway decodes the path before the function sees it, and drops what follows a decoded `?`.
  const decoded = decodePath(path)?.split('?')[0];
  if (decoded === undefined) return refuse(response, 400);
  if (!METHODS.has(request.method ?? '')) return refuse(response, 405);
  const body = await readBody(request, LAMBDA_PAYLOAD_BYTES);
  if (!body) return refuse(response, 413);
  if (needsWrites(request, decoded) && refuseForOutage(guard, response)) return;
  const refusal = await guard.check(request);
  if (refusal) return refuse(response, refusal.code, refusal);
  const ending = await api.invoke(eventOf(request, decoded, query, body));
  await guard.handled(request.method, decoded);
  const result = ending.kind === 'returned' ? ResponseSchema.parse(ending.result) : undefined;
  if ((result?.statusCode ?? 500) >= 500 && refuseForOutage(guard, response)) return;
  if (result) respond(response, result);
  else refuse(response, ending.kind === 'request-too-large' ? 413 : 500);
}

export function createGateway(api: LocalFunction, guard: Guard, activity: Activity): Server {
  return createServer({ maxHeaderSize: MAX_HEADER_BYTES }, (request, response) => {
    response.once('close', activity.begin());
    answer(api, guard, request, response).catch(() =>
      response.headersSent ? response.destroy() : refuse(response, 500),
    );
  });
}
