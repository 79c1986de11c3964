// Requests that heed HTTP_PROXY, HTTPS_PROXY and NO_PROXY. This file is apart from http.ts so that undici loads late.
import { type Dispatcher, EnvHttpProxyAgent, fetch, request } from 'undici';
import { UserError } from '../model/diagnostics.ts';

let agent: Dispatcher | undefined;

function proxyVariable(name: string): string {
  const value = process.env[name] || process.env[name.toUpperCase()] || '';
  // A bare `host:port` means an HTTP proxy, as it does to curl and to Go.
  const url = value === '' || value.includes('://') ? value : `http://${value}`;
  if (url === '' || URL.canParse(url)) return url;
  throw new UserError(`${name.toUpperCase()} is not a URL`, 'Write it like http://proxy.example.com:3128.');
}

function dispatcher(silenceMs: number): Dispatcher {
  agent ??= new EnvHttpProxyAgent({
    headersTimeout: silenceMs,
    bodyTimeout: silenceMs,
    httpProxy: proxyVariable('http_proxy'),
    httpsProxy: proxyVariable('https_proxy'),
    // Most proxies allow CONNECT only to port 443, so plain HTTP is forwarded instead.
    proxyTunnel: false,
  });
  return agent;
}

export function fetchThroughProxy(
  input: string | URL | Request,
  init: RequestInit | undefined,
  silenceMs: number,
): Promise<Response> {
  // The casts are safe: undici's types and Node's types describe the same objects, but come from different releases.
  const options = { ...init, dispatcher: dispatcher(silenceMs) } as Parameters<typeof fetch>[1];
  return fetch(input as string, options) as unknown as Promise<Response>;
}

export function requestThroughProxy(
  url: string,
  options: Pick<Dispatcher.RequestOptions, 'method' | 'headers' | 'body'>,
  silenceMs: number,
): Promise<Dispatcher.ResponseData> {
  return request(url, { ...options, dispatcher: dispatcher(silenceMs) });
}
