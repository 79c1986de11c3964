// The HTTP plumbing of local mode's two listeners.
import { once } from 'node:events';
import type { IncomingMessage, Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UserError } from '../model/diagnostics.ts';

const LOOPBACK = '127.0.0.1';
const KEEP_ALIVE_MS = 10 * 60_000;

export interface PortChoice {
  /** Listening fails unless this port is free. 0 means that no port is required. */
  required?: number;
  /** This port is used if it is free. */
  preferred?: number;
}

/** Returns the server's address, as a URL with no trailing slash. */
export async function listen(server: Server, { required, preferred }: PortChoice): Promise<string> {
  // The client must be the one to close an idle connection. If the server did, a client could be sending on it just
  // then.
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  try {
    await once(server.listen(required || preferred || 0, LOOPBACK), 'listening');
    return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  } catch (error) {
    if (!required && preferred) return listen(server, {});
    const inUse = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw new UserError(
      inUse ? `Port ${required} is in use` : `Cannot listen on ${LOOPBACK}: ${messageOf(error)}`,
      'Choose another port with --port, or --port 0 for any free one.',
    );
  }
}

export function closeServer(server: Server): Promise<void> {
  return new Promise((resolve) => {
    server.close(() => resolve());
    server.closeAllConnections();
  });
}

/**
 * Returns undefined if the body is over the limit. The rest is read and dropped, so that the client can hear the
 * refusal.
 */
export async function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  const parts: Buffer[] = [];
  let bytes = 0;
  request.on('data', (part: Buffer) => {
    bytes += part.length;
    if (bytes <= maxBytes) parts.push(part);
  });
  await once(request, 'end');
  return bytes <= maxBytes ? Buffer.concat(parts) : undefined;
}

/** The path stays as it was sent: a URL parser would resolve the dots and backslashes that S3 keys may hold. */
export function splitTarget(request: IncomingMessage): { path: string; query: string } {
  const target = request.url ?? '/';
  const mark = target.indexOf('?');
  return mark < 0 ? { path: target, query: '' } : { path: target.slice(0, mark), query: target.slice(mark + 1) };
}

/** Returns undefined if the path's percent escapes are malformed. */
export function decodePath(path: string): string | undefined {
  try {
    return decodeURIComponent(path);
  } catch {
    return undefined;
  }
}
