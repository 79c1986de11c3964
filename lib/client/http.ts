// Sends one HTTP request from the CLI. undici takes as long to load as the rest of a command takes to run, so it is
// loaded only for a request that may have to go through a proxy.
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline, Readable } from 'node:stream';
import { serviceRoutes } from '../contract/service.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { NetworkError } from './calls.ts';

/** A request fails once nothing has arrived for this long. */
const SILENCE_MS = 60_000;
const PROXY_VARIABLES = ['http_proxy', 'HTTP_PROXY', 'https_proxy', 'HTTPS_PROXY'];

export async function proxyAwareFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  return (await import('./proxy.ts')).fetchThroughProxy(input, init, SILENCE_MS);
}

interface HttpRequest {
  method: string;
  url: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array | Readable;
  bypassProxy: boolean;
}

export interface HttpAnswer {
  status: number;
  body: Buffer;
}

async function sendDirectly({ url, method, headers, body }: HttpRequest): Promise<HttpAnswer> {
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    const open = new URL(url).protocol === 'https:' ? httpsRequest : httpRequest;
    const request = open(url, { method, headers, timeout: SILENCE_MS }, resolve).on('error', reject);
    request.on('timeout', () => request.destroy(new Error(`no answer for ${SILENCE_MS / 1000} seconds`)));
    if (body instanceof Readable) pipeline(body, request, (error) => error && reject(error));
    else {
      // Node would leave this header out of a DELETE.
      if (body !== undefined) request.setHeader('content-length', Buffer.byteLength(body));
      request.end(body);
    }
  });
  return { status: answer.statusCode ?? 0, body: Buffer.concat(await answer.toArray()) };
}

async function sendThroughProxy({ url, method, headers, body }: HttpRequest): Promise<HttpAnswer> {
  const { requestThroughProxy } = await import('./proxy.ts');
  const answer = await requestThroughProxy(url, { method, headers, body }, SILENCE_MS);
  return { status: answer.statusCode, body: Buffer.from(await answer.body.arrayBuffer()) };
}

/** Sends one request and follows no redirect, so that a token goes only where it was meant to. */
export async function send(request: HttpRequest): Promise<HttpAnswer> {
  const { url, bypassProxy } = request;
  const proxied = !bypassProxy && PROXY_VARIABLES.some((name) => process.env[name]);
  try {
    return await (proxied ? sendThroughProxy(request) : sendDirectly(request));
  } catch (error) {
    if (error instanceof UserError) throw error;
    const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    throw new NetworkError(
      `Cannot reach ${new URL(url).origin}: ${cause}`,
      'Check the URL, that the service is running, and HTTPS_PROXY, HTTP_PROXY and NO_PROXY.',
    );
  }
}

/** Whether a local service is running at `url`, and knows the token. */
export async function acceptsToken({ url, token }: { url: string; token: string }): Promise<boolean> {
  const headers = { authorization: `token ${token}` };
  const { method, path } = serviceRoutes.getService;
  const answer = await send({ method, url: url + path, headers, bypassProxy: true }).catch(() => {});
  return answer?.status === 200;
}
