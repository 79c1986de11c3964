// Fetches a remote asset or archive.
import { messageOf, UserError } from '../model/diagnostics.ts';
import { MAX_ASSET_BYTES } from '../model/limits.ts';
import { requireWebUrl } from './tree.ts';

const FETCH_TIMEOUT_MS = 120_000;

/** A URL as messages show it, without its query and its user, which often hold a credential. */
export function displayUrl(uri: string): string {
  const url = requireWebUrl(uri);
  return url.origin + url.pathname;
}

export async function fetchRemote(uri: string): Promise<Uint8Array> {
  const url = requireWebUrl(uri);
  // undici is slow to load, and few steps need it.
  const { EnvHttpProxyAgent, fetch } = await import('undici');
  const dispatcher = new EnvHttpProxyAgent();
  try {
    if (url.username || url.password) throw new Error('a user or password in the URL is not supported');
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const declared = Number(response.headers.get('content-length'));
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (Math.max(size, declared) > MAX_ASSET_BYTES) throw new Error(`it is over ${MAX_ASSET_BYTES / 2 ** 20} MB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    throw new UserError(`Cannot fetch ${displayUrl(uri)}: ${cause}`, 'Check the URL, and that workers can reach it.');
  } finally {
    await dispatcher.destroy();
  }
}
