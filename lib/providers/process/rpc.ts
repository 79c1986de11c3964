// A gRPC client for unary calls to a plugin, straight over HTTP/2.
//
// It is written by hand because grpc-js takes twice the CPU for each call, and a worker makes several calls for each
// resource. These are medians of five runs that planned a `random_pet` with hashicorp/random 3.9.0 on Node.js 20,
// counting our own process only. grpc-js had channelz and retries off.
//
//                                              this client   grpc-js 1.14
//   CPU for one call, with 16 in flight            0.62 ms        1.22 ms
//   CPU for one call, made one at a time           0.96 ms        1.77 ms
//   CPU to start, load and make the first call      300 ms         339 ms (within the noise)
//   Minified code to load                           601 KB         921 KB
//
// We still ship grpc-js for serve.ts, which only Pulumi's plugins and programs need.
import { type ClientHttp2Session, type ClientHttp2Stream, connect, type IncomingHttpHeaders } from 'node:http2';
import { connect as connectSocket } from 'node:net';
import { unescape as unescapePercents } from 'node:querystring';
import protobuf from 'protobufjs';
import { MAX_PLUGIN_MESSAGE_BYTES } from '../../model/limits.ts';
import { ProviderLostError } from '../../model/provider.ts';
import './quick-bind.ts';
import type { SpawnedPlugin } from './spawn.ts';

/** Encodes and decodes one kind of message. A protobufjs `Type` fits this interface. */
interface MessageType {
  encode(message: object): { finish(): Uint8Array };
  decode(bytes: Uint8Array): unknown;
}

export interface Method {
  /** Such as `/tfplugin5.Provider/Stop`. */
  path: string;
  request: MessageType;
  response: MessageType;
}

/**
 * Parses proto3 message definitions, and returns a function that looks one up by name. Field names stay as they are
 * written. In a decoded message, a field that was not sent has its type's default, which is null for a nested message.
 */
export function defineMessages(definitions: string): (name: string) => protobuf.Type {
  const { root } = protobuf.parse(`syntax = "proto3";\n${definitions}`, { keepCase: true });
  return (name) => root.lookupType(name);
}

export const RPC_STATUS = { ok: 0, resourceExhausted: 8, unimplemented: 12 } as const;

const DETAILS_HEADER = 'grpc-status-details-bin';

/** The plugin is alive, and answered a call with a gRPC error. */
export class RpcError extends Error {
  readonly code: number;
  /** The encoded `google.rpc.Status` that came with the error. */
  readonly statusDetails: Buffer | undefined;

  constructor(code: number, message: string, statusDetails?: Buffer) {
    super(message);
    this.code = code;
    this.statusDetails = statusDetails;
  }
}

export interface RpcClient {
  /**
   * Throws RpcError if the plugin answers with an error, and ProviderLostError if it does not answer. Never retries.
   */
  call<Response>(method: Method, request: object): Promise<Response>;
  /** Opens a server stream with an empty request, and discards everything that arrives, errors included. */
  drain(path: string): void;
}

/** Each gRPC message has a prefix: one byte that says whether it is compressed, and four for its length. */
const PREFIX_BYTES = 5;
/** With HTTP/2's default window of 64 KB, a big schema would wait for hundreds of acknowledgements. */
const WINDOW_BYTES = 16 * 2 ** 20;
const TOO_LARGE = `is larger than the limit of ${MAX_PLUGIN_MESSAGE_BYTES / 2 ** 20} MB`;

interface Answer {
  /** The trailers, or the headers if there were none. `grpc-status` is missing if the stream broke off. */
  headers: IncomingHttpHeaders;
  /** Undefined if the body is too large. */
  body: Buffer | undefined;
}

const ignore = (): void => undefined;

function openConnection(address: string): ClientHttp2Session {
  const connection = connect(address.startsWith('unix:') ? 'http://localhost' : `http://${address}`, {
    createConnection: address.startsWith('unix:') ? () => connectSocket(address.slice('unix:'.length)) : undefined,
    maxSessionMemory: Number.MAX_SAFE_INTEGER,
    settings: { initialWindowSize: WINDOW_BYTES },
  });
  // The connection's errors can be ignored, because each of its streams closes and reports the failure itself.
  return connection
    .on('error', ignore)
    .once('connect', () => connection.destroyed || connection.setLocalWindowSize(WINDOW_BYTES));
}

function framed(message: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  frame[0] = 0;
  frame.writeUInt32BE(message.length, 1);
  frame.set(message, PREFIX_BYTES);
  return frame;
}

function answerOf(stream: ClientHttp2Stream): Promise<Answer> {
  return new Promise((resolve) => {
    const parts: Buffer[] = [];
    let headers: IncomingHttpHeaders = {};
    let bytes = -PREFIX_BYTES;
    // An error may come in the headers, with no trailers after them.
    const hear = (latest: IncomingHttpHeaders): void => {
      headers = latest;
    };
    stream.on('response', hear).on('trailers', hear);
    stream.on('data', (part: Buffer) => {
      bytes += part.length;
      if (bytes > MAX_PLUGIN_MESSAGE_BYTES) stream.destroy();
      else parts.push(part);
    });
    stream.on('close', () =>
      resolve({ headers, body: bytes > MAX_PLUGIN_MESSAGE_BYTES ? undefined : Buffer.concat(parts) }),
    );
  });
}

function errorIn(headers: IncomingHttpHeaders): RpcError {
  const packed = headers[DETAILS_HEADER];
  return new RpcError(
    Number(headers['grpc-status']),
    unescapePercents(String(headers['grpc-message'] ?? '')),
    packed === undefined ? undefined : Buffer.from(String(packed), 'base64'),
  );
}

/** Returns undefined unless the body is exactly one uncompressed message of that type. */
function decoded(type: MessageType, body: Buffer): unknown {
  try {
    const isWhole = body[0] === 0 && body.readUInt32BE(1) === body.length - PREFIX_BYTES;
    return isWhole ? type.decode(body.subarray(PREFIX_BYTES)) : undefined;
  } catch {
    return undefined;
  }
}

/** `address` is `unix:PATH` or `127.0.0.1:PORT`. The connection closes when the plugin ends. */
export function connectRpc(plugin: SpawnedPlugin, address: string): RpcClient {
  let connection: ClientHttp2Session | undefined;
  void plugin.ended.then(() => connection?.destroy());

  function send(path: string, message: Uint8Array): ClientHttp2Stream {
    // A server may close an idle connection between two calls.
    if (!connection || connection.closed || connection.destroyed) connection = openConnection(address);
    const headers = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
    return connection.request(headers).on('error', ignore).end(framed(message));
  }

  return {
    async call<Response>(method: Method, request: object): Promise<Response> {
      const message = method.request.encode(request).finish();
      if (message.length > MAX_PLUGIN_MESSAGE_BYTES)
        throw new RpcError(RPC_STATUS.resourceExhausted, `The request ${TOO_LARGE}`);
      if (!plugin.alive) throw await plugin.lost();
      const { headers, body } = await answerOf(send(method.path, message));
      if (!body) throw new ProviderLostError(`The plugin's answer ${TOO_LARGE}`);
      const status = headers['grpc-status'];
      if (status === undefined) throw await plugin.lost();
      if (Number(status) !== RPC_STATUS.ok) throw plugin.alive ? errorIn(headers) : await plugin.lost();
      const response = decoded(method.response, body);
      if (response === undefined) throw await plugin.lost();
      return response as Response;
    },
    drain(path: string): void {
      send(path, new Uint8Array()).resume();
    },
  };
}
