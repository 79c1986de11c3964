// Calls the functions that a program or a component's plugin has handed to the monitor. Each serves them on loopback.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import { UserError } from '../model/diagnostics.ts';
import { CHANNEL_OPTIONS } from '../providers/process/serve.ts';
import { type CallbackResponses, callbackMessages, INVOKE_CALLBACK } from '../providers/pulumi/callback-protocol.ts';
import type { Callback } from '../providers/pulumi/monitor-protocol.ts';

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\]):\d+$/;
/** With any other status, it was the connection that failed, and not the function. */
const OWN_FAULTS = [status.UNKNOWN, status.INVALID_ARGUMENT, status.RESOURCE_EXHAUSTED];
/** A process that has died gets this long to be noticed, since its exit says more than a broken connection does. */
const EXIT_GRACE_MS = 2_000;
/** The SDKs put these words before the message of a function's exception. */
const PREAMBLE = /^(transform failed|Invoke callback \S+ error): /;

/** The user's function has thrown. */
export class CallbackFailure extends Error {}

export class Callbacks {
  readonly #clients = new Map<string, Client>();

  async call<Kind extends keyof CallbackResponses>(
    kind: Kind,
    { target, token }: Callback,
    fields: object,
  ): Promise<CallbackResponses[Kind]> {
    const messages = callbackMessages(kind);
    const call = { token, request: messages.request.encode(fields).finish() };
    const reply = await new Promise<Uint8Array | ServiceError>((resolve) => {
      this.#clientOf(target).makeUnaryRequest(
        INVOKE_CALLBACK.path,
        (request: object) => Buffer.from(INVOKE_CALLBACK.request.encode(request).finish()),
        (bytes) => (INVOKE_CALLBACK.response.decode(bytes) as { response: Uint8Array }).response,
        call,
        (error, response) => resolve(error ?? Buffer.from(response ?? [])),
      );
    });
    if (!(reply instanceof Error)) return messages.response.decode(reply) as CallbackResponses[Kind];
    if (OWN_FAULTS.includes(reply.code)) throw new CallbackFailure(reply.details.replace(PREAMBLE, ''));
    await sleep(EXIT_GRACE_MS, undefined, { ref: false });
    throw new Error(`The process that holds a transform or a hook has stopped answering: ${reply.details}`);
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
  }

  #clientOf(target: string): Client {
    if (!LOOPBACK.test(target)) throw new UserError(`The callback at ${target} is not on this machine`);
    const options = { ...CHANNEL_OPTIONS, 'grpc.enable_http_proxy': 0, 'grpc.enable_retries': 0 };
    const client = this.#clients.get(target) ?? new Client(target, credentials.createInsecure(), options);
    this.#clients.set(target, client);
    return client;
  }
}
