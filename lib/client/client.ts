// The CLI's client of the API: calls to routes by name, with retries, and transfers by presigned URL.

import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { ApiErrorSchema, type Route } from '../contract/route.ts';
import { type AnswerFrom, encodeCall, type RequestTo, type RouteName, routes } from '../contract/routes.ts';
import type { ServiceInfo } from '../contract/service.ts';
import type { StackInfo } from '../contract/stacks.ts';
import type { UploadAnswer, UploadRequest } from '../contract/transfers.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { tapped } from '../encoding/streams.ts';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, NewerFormatError } from '../model/formats.ts';
import { formatStackName, type StackName, StackNameSchema } from '../model/names.ts';
import { busyErrorOf, wasTurnedAway } from './busy.ts';
import { ApiError, BusyError, isTransient, NetworkError } from './calls.ts';
import { type HttpAnswer, send } from './http.ts';

const DEFAULT_PATIENCE_MS = 3_000;
const BUSY_PATIENCE_MS = 60_000;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 1_000;
const FILE_CHUNK_BYTES = 256 * 1024;

/** Where a service is, and the token to send it. */
export interface Endpoint {
  url: string;
  token: string;
  /** Present only for the CLI's own local mode, which is never reached through a proxy. Starts it again if it has gone. */
  restart?: () => Promise<Endpoint>;
  headers?: Record<string, string>;
  /** Is told, once, that the client is waiting for a busy service. */
  onBusy?: (notice: string) => void;
}

interface Retry {
  /** For how long after the first fault to try again. Unless this is 0, a busy service is given a minute at least. */
  patienceMs?: number;
  onFault?: (error: UserError) => void;
}

interface CallOptions extends Retry {
  /** Sends the body as the stock pulumi CLI sends a state: as gzip, but with the content type of JSON. */
  gzip?: boolean;
  /** The caller copes with a repeat of this POST, although its route is not marked `idempotent`. */
  idempotent?: boolean;
}

interface UploadFile {
  file: string;
  sha256: string;
  bytes: number;
  /** Is told how many bytes have been sent. An attempt that is repeated counts from the start. */
  onProgress?: (bytes: number) => void;
}
type UploadContent = Uint8Array | UploadFile;

export class Client {
  /** What the service said of itself on connecting. */
  info!: ServiceInfo;
  #endpoint: Endpoint;
  /** Since when the service has been busy without a break. Retries inside retries share their minute by this. */
  #busySinceMs: number | undefined;
  #hasToldOfBusy = false;

  /** A client that is made directly has no `info`. That suits only a route which needs no access token. */
  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  static async connect(endpoint: Endpoint): Promise<Client> {
    const client = new Client(endpoint);
    const answer = await client.#send('getService', {}, {}).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.status !== 404) throw error;
      throw new UserError(`${endpoint.url} is not an updraft service`, 'Check the URL.');
    });
    // The format is read first, because the rest of a newer service's answer may not fit our schema.
    const info = client.#parse(z.looseObject({ format: z.int() }), jsonOf(answer.body));
    if (info.format > FORMAT_VERSION) {
      throw new NewerFormatError(
        `The service at ${endpoint.url} uses format ${info.format}, and this CLI reads up to format ${FORMAT_VERSION}`,
        'Upgrade the CLI: install the release of updraft that the service runs, or a later one.',
      );
    }
    client.info = client.#parse(routes.getService.answer, info);
    return client;
  }

  /** For a route that takes a proof other than an access token. */
  static anonymous(url: string): Client {
    return new Client({ url, token: '' });
  }

  get url(): string {
    return this.#endpoint.url;
  }

  /** Calls the route of this name in lib/contract/routes.ts. Throws an ApiError for an answer that is not 2xx. */
  async call<Name extends RouteName>(
    name: Name,
    request: RequestTo<Name>,
    options: CallOptions = {},
  ): Promise<AnswerFrom<Name>> {
    const { answer: schema }: Route = routes[name];
    const { body } = await this.#send(name, request, options);
    return (schema && this.#parse(schema, jsonOf(body))) as AnswerFrom<Name>;
  }

  async findStack(name: StackName): Promise<StackInfo | undefined> {
    try {
      return await this.call('getStack', { stack: name });
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    }
  }

  /** Like `findStack`, but a stack that does not exist is an error that suggests what to do. */
  async stack(name: StackName): Promise<StackInfo> {
    const info = await this.findStack(name);
    if (info) return info;
    // An older pulumi CLI that is given no org uses the user's name as the org, so the stack may be there.
    const own = StackNameSchema.safeParse({ ...name, org: this.info.user }).data;
    const found = own && own.org !== name.org && (await this.findStack(own).catch(() => undefined));
    throw new UserError(
      `There is no stack named ${formatStackName(name)}`,
      found
        ? `Did you mean ${formatStackName(found.name)}?`
        : `\`updraft stack ls --all\` lists the stacks, and \`updraft stack init ${formatStackName(name)}\` creates this one.`,
    );
  }

  /** Whether the service already holds a copy of a bundle or plugin that this token may use, in `stack` or anywhere. */
  async has(kind: UploadRequest['kind'], id: string, stack?: StackName): Promise<boolean> {
    return (await this.call('offerUpload', { body: { kind, id, stack } })).present;
  }

  /** Uploads a bundle or plugin, unless the service already holds it. Says whether anything was sent. */
  async upload(kind: UploadRequest['kind'], id: string, content: UploadContent, replace?: true): Promise<boolean> {
    const { sha256, bytes } =
      content instanceof Uint8Array ? { sha256: sha256Of(content), bytes: content.length } : content;
    const body = { kind, id, content: { sha256, bytes }, replace };
    // `uploadWhereTold` does the retrying.
    const ask = (): Promise<UploadAnswer> => this.call('offerUpload', { body }, { patienceMs: 0 });
    return this.uploadWhereTold(kind, content, bytes, ask);
  }

  /** Uploads to the presigned URL that `ask` gives. Gives false if `ask` says that the content is there already. */
  uploadWhereTold(
    what: string,
    content: UploadContent,
    bytes: number,
    ask: () => Promise<UploadAnswer>,
  ): Promise<boolean> {
    // Each attempt asks again: the URL may have expired, or an upload whose answer was lost may have landed.
    return this.retrying(async () => {
      const { put } = await ask();
      if (!put) return false;
      // The names are put in lower case by hand, because using `Headers` makes Node load all of its fetch.
      const signed = Object.entries(put.headers).map(([name, value]) => [name.toLowerCase(), value]);
      const answer = await send({
        method: 'PUT',
        url: put.url,
        headers: { ...Object.fromEntries(signed), 'content-length': String(bytes) },
        body: content instanceof Uint8Array ? content : bodyOf(content),
        bypassProxy: this.#isOwnLocalMode,
      });
      // 412 means that someone else has just uploaded the same content. 409 means that they are doing so now, and is
      // turned into a 503 so that it is retried.
      if (answer.status < 300 || answer.status === 412) return true;
      throw storageError(answer.status === 409 ? { ...answer, status: 503 } : answer, `upload the ${what}`);
    });
  }

  /** Fetches gzip JSON from a presigned URL. */
  async download<T>(url: string, schema: z.ZodType<T>): Promise<T> {
    return this.#parse(schema, jsonOf(gunzipSync(await this.downloadBytes(url))));
  }

  downloadBytes(url: string): Promise<Buffer> {
    return this.retrying(async () => {
      const answer = await send({ method: 'GET', url, bypassProxy: this.#isOwnLocalMode });
      if (answer.status >= 300) throw storageError(answer, 'download');
      return answer.body;
    });
  }

  /** Tries again after a network fault, a 5xx or throttling. */
  async retrying<T>(
    attempt: () => Promise<T>,
    { patienceMs = DEFAULT_PATIENCE_MS, onFault }: Retry = {},
    mayRepeat: (error: unknown) => error is UserError = isTransient,
  ): Promise<T> {
    let giveUpAtMs: number | undefined;
    for (let backoffMs = FIRST_BACKOFF_MS; ; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!mayRepeat(error) || patienceMs === 0) throw error;
        if (error instanceof BusyError) {
          this.#busySinceMs ??= Date.now();
          if (Date.now() >= this.#busySinceMs + Math.max(patienceMs, BUSY_PATIENCE_MS)) throw error;
          if (!onFault) this.#tellOfBusy();
        } else {
          giveUpAtMs ??= Date.now() + patienceMs;
          if (Date.now() >= giveUpAtMs) throw error;
        }
        onFault?.(error);
        await sleep(backoffMs * (1 + Math.random() / 2));
        if (error instanceof NetworkError && this.#endpoint.restart) this.#endpoint = await this.#endpoint.restart();
      }
    }
  }

  #tellOfBusy(): void {
    if (!this.#hasToldOfBusy) this.#endpoint.onBusy?.('The service is busy. Trying again for up to a minute.');
    this.#hasToldOfBusy = true;
  }

  #send<Name extends RouteName>(name: Name, request: RequestTo<Name>, options: CallOptions): Promise<HttpAnswer> {
    const { route, address, json } = encodeCall(name, request);
    const { method } = route;
    const [body, encoding] = json && options.gzip ? [gzipSync(json), { 'content-encoding': 'gzip' }] : [json];
    const once = async (): Promise<HttpAnswer> => {
      const { token, headers: extra } = this.#endpoint;
      const headers = { ...extra, ...encoding, authorization: `token ${token}`, 'content-type': 'application/json' };
      const sentAtMs = Date.now();
      const answer = await send({ method, url: this.url + address, headers, body, bypassProxy: this.#isOwnLocalMode });
      const busy =
        answer.status >= 300 && busyErrorOf(this.url, answer.status, jsonOf(answer.body), Date.now() - sentAtMs);
      if (busy) throw busy;
      this.#busySinceMs = undefined;
      if (answer.status >= 300) throw this.#refusal(answer);
      return answer;
    };
    const mayRepeat = method !== 'POST' || route.idempotent || options.idempotent;
    return this.retrying(once, options, mayRepeat ? isTransient : wasTurnedAway);
  }

  get #isOwnLocalMode(): boolean {
    return this.#endpoint.restart !== undefined;
  }

  #refusal({ status, body }: HttpAnswer): ApiError {
    const message = ApiErrorSchema.safeParse(jsonOf(body)).data?.message;
    if (status === 401 && this.#endpoint.token) {
      const remedy = `Check UPDRAFT_TOKEN, or run \`updraft login ${this.url}\` with a valid token.`;
      const detail = message ? `${message} ${remedy}` : remedy;
      return new ApiError(status, `The service at ${this.url} did not accept the access token`, detail);
    }
    return new ApiError(status, message ?? `${this.url} answered with HTTP status ${status}`);
  }

  #parse<T>(schema: z.ZodType<T>, data: unknown): T {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new UserError(
      `The answer from ${this.url} is not what this CLI expects`,
      `Check that it is an updraft service, and no newer than this CLI.\n${z.prettifyError(parsed.error)}`,
    );
  }
}

function jsonOf(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

function storageError({ status, body }: HttpAnswer, action: string): ApiError {
  const cause = /<Message>(.*?)<\/Message>/s.exec(body.toString())?.[1];
  return new ApiError(status, `Could not ${action}: the service's storage answered with HTTP status ${status}`, cause);
}

function bodyOf({ file, onProgress }: UploadFile): Readable {
  let sent = 0;
  const chunks = tapped(createReadStream(file, { highWaterMark: FILE_CHUNK_BYTES }), (chunk) => {
    sent += chunk.length;
    onProgress?.(sent);
  });
  return Readable.from(chunks, { objectMode: false });
}
