// Requests that heed HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
import { type Dispatcher, EnvHttpProxyAgent, fetch, request } from 'undici';
import { UserError } from '../model/diagnostics.ts';
import { type HttpAnswer, type HttpRequest, SILENCE_MS } from './http.ts';

let agent: Dispatcher | undefined;

function proxyVariable(name: string): string {
  const value = process.env[name] || process.env[name.toUpperCase()] || '';
  // Like curl and Go, take `host:port` for an HTTP proxy.
  const url = value === '' || value.includes('://') ? value : `http://${value}`;
  if (url === '' || URL.canParse(url)) return url;
  throw new UserError(`${name.toUpperCase()} is not a URL`, 'Write it like http://proxy.example.com:3128.');
}

function dispatcher(): Dispatcher {
  agent ??= new EnvHttpProxyAgent({
    headersTimeout: SILENCE_MS,
    bodyTimeout: SILENCE_MS,
    httpProxy: proxyVariable('http_proxy'),
    httpsProxy: proxyVariable('https_proxy'),
    // Most proxies allow CONNECT only to port 443, so plain HTTP is forwarded instead.
    proxyTunnel: false,
  });
  return agent;
}

export function fetchThroughProxy(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  // undici's types and Node's describe the same objects, in different releases.
  const options = { ...init, dispatcher: dispatcher() } as Parameters<typeof fetch>[1];
  return fetch(input as string, options) as unknown as Promise<Response>;
}

export async function sendThroughProxy({ url, method, headers, body }: HttpRequest): Promise<HttpAnswer> {
  const answer = await request(url, { method, headers, body, dispatcher: dispatcher() });
  return { status: answer.statusCode, body: Buffer.from(await answer.body.arrayBuffer()) };
}
