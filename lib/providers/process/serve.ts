// A gRPC server on loopback, for the unary calls that a Pulumi plugin or a program makes to us.
import { Server, ServerCredentials, type ServerUnaryCall, type sendUnaryData, status } from '@grpc/grpc-js';
import { messageOf } from '../../model/diagnostics.ts';
import { MAX_PLUGIN_MESSAGE_BYTES } from '../../model/limits.ts';
import type { Method } from './rpc.ts';

export interface Handler {
  method: Method;
  /** `agent` is the user agent of the caller's gRPC library. An error thrown here is sent to the caller. */
  handle(request: never, agent: string): Promise<object> | object | undefined;
}

export interface RpcServer {
  address: string;
  close(): void;
}

export const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': MAX_PLUGIN_MESSAGE_BYTES,
  'grpc.max_send_message_length': MAX_PLUGIN_MESSAGE_BYTES,
  'grpc.enable_channelz': 0,
};

export async function serveRpc(handlers: Handler[]): Promise<RpcServer> {
  const server = new Server(CHANNEL_OPTIONS);
  for (const { method, handle } of handlers) {
    server.register(
      method.path,
      async (call: ServerUnaryCall<never, object>, reply: sendUnaryData<object>) => {
        try {
          reply(null, (await handle(call.request, String(call.metadata.get('user-agent')))) ?? {});
        } catch (error) {
          reply({ code: status.UNKNOWN, details: messageOf(error) });
        }
      },
      (response) => Buffer.from(method.response.encode(response).finish()),
      (bytes) => method.request.decode(bytes) as never,
      'unary',
    );
  }
  const port = await new Promise<number>((resolve, reject) => {
    server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (error, bound) =>
      error ? reject(error) : resolve(bound),
    );
  });
  return { address: `127.0.0.1:${port}`, close: () => server.forceShutdown() };
}
