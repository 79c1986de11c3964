// Reads a request's body, path and query. A part that is malformed gives a 4xx whose message says what is wrong.
import { gunzipSync } from 'node:zlib';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { z } from 'zod';
import { decodeText } from '../encoding/text.ts';
import { parseVersioned } from '../model/formats.ts';
import { MAX_API_BODY_BYTES, MAX_VALUE_DEPTH } from '../model/limits.ts';
import { HttpError } from './errors.ts';

const tooLarge = (): HttpError => new HttpError(413, `A request body may hold at most ${MAX_API_BODY_BYTES} bytes.`);

function inflate(bytes: Buffer): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_API_BODY_BYTES });
  } catch (error) {
    throw error instanceof RangeError ? tooLarge() : new HttpError(400, 'The request body is not valid gzip.');
  }
}

/** The body as it arrived: not inflated, and with its size not checked. */
export function sentBody(event: APIGatewayProxyEventV2): { bytes: Buffer; gzip: boolean } {
  const bytes = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8');
  const encoding = event.headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (encoding === 'identity') return { bytes, gzip: false };
  if (encoding !== 'gzip') throw new HttpError(415, 'A request body must be plain or gzip.');
  if (event.isBase64Encoded) return { bytes, gzip: true };
  // The gateway may have inflated the body and left the header. AWS documents that for a REST API, and does not say
  // what an HTTP API does.
  if (event.body?.startsWith('{')) return { bytes, gzip: false };
  throw new HttpError(
    415,
    'The gateway passed a gzip body on as text, which damages it. Send it as application/octet-stream.',
  );
}

export function bodyBytes(event: APIGatewayProxyEventV2): Buffer {
  const { bytes, gzip } = sentBody(event);
  if (bytes.length > MAX_API_BODY_BYTES) throw tooLarge();
  return gzip ? inflate(bytes) : bytes;
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(decodeText('The request body', bytes));
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new HttpError(400, 'The request body is not JSON in UTF-8.');
  }
}

function isShallow(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((child) => isShallow(child, levels - 1));
}

export function readBody<T>(event: APIGatewayProxyEventV2, schema: z.ZodType<T>): T {
  const data = parseJson(bodyBytes(event));
  // Some schemas are recursive, so the depth is limited before they see the data. Otherwise the stack could overflow.
  if (!isShallow(data, MAX_VALUE_DEPTH)) {
    throw new HttpError(400, `A request body may be nested at most ${MAX_VALUE_DEPTH} levels deep.`);
  }
  return parseVersioned(schema, 'request', data);
}

/** The fields of a body of type application/x-www-form-urlencoded. */
export const formFields = (event: APIGatewayProxyEventV2): Record<string, string> =>
  Object.fromEntries(new URLSearchParams(bodyBytes(event).toString()));

function readParameters<T>(what: string, data: object | undefined, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(data ?? {});
  if (!parsed.success) throw new HttpError(400, `The ${what} is malformed. ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export const readPath = <T>(event: APIGatewayProxyEventV2, schema: z.ZodType<T>): T =>
  readParameters('path', event.pathParameters, schema);

export const readQuery = <T>(event: APIGatewayProxyEventV2, schema: z.ZodType<T>): T =>
  readParameters('query', event.queryStringParameters, schema);

/** The service's address as this client knows it. */
export function originOf(event: APIGatewayProxyEventV2): string {
  return `${event.headers['x-forwarded-proto'] ?? 'https'}://${event.headers.host ?? event.requestContext.domainName}`;
}
