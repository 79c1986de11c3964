// The service's HTTP API, as commands use it.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { Endpoint } from '../cli/endpoint.ts';
import { ApiErrorSchema } from '../contract/route.ts';
import { type ServiceInfo, ServiceInfoSchema } from '../contract/service.ts';
import { type StackInfo, StackInfoSchema } from '../contract/stacks.ts';
import { type UploadAnswer, UploadAnswerSchema, type UploadRequest } from '../contract/transfers.ts';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, NewerFormatError } from '../model/formats.ts';
import { formatStackName, type StackName, StackNameSchema } from '../model/names.ts';
import { ApiError, stackPath } from './api.ts';
import { type HttpAnswer, NetworkError, send } from './http.ts';

const DEFAULT_PATIENCE_MS = 3_000;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 1_000;

export interface Retry {
  /** For how long after the first fault to try again. */
  patienceMs?: number;
  onFault?: (error: UserError) => void;
}

export interface CallOptions<T> extends Retry {
  /** Sent as JSON. */
  body?: unknown;
  /** Sends the body as the stock pulumi CLI sends a state: gzip, and still typed as JSON. */
  gzip?: boolean;
  /** Parses the answer. Without it the answer is dropped. */
  schema?: z.ZodType<T>;
  /** Whether it is safe to send again. By default every method but POST is. */
  idempotent?: boolean;
}

export type UploadContent = Uint8Array | { file: string };

export class Client {
  /** What the service said of itself on connecting. */
  info!: ServiceInfo;

  private constructor(private endpoint: Endpoint) {}

  static async connect(endpoint: Endpoint): Promise<Client> {
    const client = new Client(endpoint);
    const info = await client.get('/v1/service', z.looseObject({ format: z.int() })).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.status !== 404) throw error;
      throw new UserError(`${endpoint.url} is not an updraft service`, 'Check the URL.');
    });
    if (info.format > FORMAT_VERSION) {
      throw new NewerFormatError(
        `The service at ${endpoint.url} uses format ${info.format}, and this CLI reads up to format ${FORMAT_VERSION}`,
        'Upgrade the CLI: install the release of updraft that the service runs, or a later one.',
      );
    }
    client.info = client.parse(ServiceInfoSchema, info);
    return client;
  }

  /** For a route that takes a proof other than an access token. It has no `info`. */
  static anonymous(url: string): Client {
    return new Client({ url, token: '' });
  }

  get url(): string {
    return this.endpoint.url;
  }

  /** Throws an ApiError for an answer that is not 2xx. */
  async call<T = void>(method: string, path: string, options: CallOptions<T> = {}): Promise<T> {
    const json = options.body === undefined ? undefined : JSON.stringify(options.body);
    const [body, encoding] = json && options.gzip ? [gzipSync(json), { 'content-encoding': 'gzip' }] : [json];
    const once = async (): Promise<HttpAnswer> => {
      const { token, headers: extra } = this.endpoint;
      const headers = { ...extra, ...encoding, authorization: `token ${token}`, 'content-type': 'application/json' };
      const answer = await send({ method, url: this.url + path, headers, body, bypassProxy: this.isOwn });
      if (answer.status >= 300) throw this.refusal(answer);
      return answer;
    };
    const answer = await ((options.idempotent ?? method !== 'POST') ? this.retrying(once, options) : once());
    return options.schema ? this.parse(options.schema, jsonOf(answer.body)) : (undefined as T);
  }

  get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return this.call('GET', path, { schema });
  }

  async findStack(name: StackName): Promise<StackInfo | undefined> {
    try {
      return await this.get(stackPath(name), StackInfoSchema);
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    }
  }

  async stack(name: StackName): Promise<StackInfo> {
    const info = await this.findStack(name);
    if (info) return info;
    // An older pulumi CLI that is given no org takes the user's name for it.
    const own = StackNameSchema.safeParse({ ...name, org: this.info.user }).data;
    const found = own && own.org !== name.org && (await this.findStack(own).catch(() => undefined));
    throw new UserError(
      `There is no stack named ${formatStackName(name)}`,
      found
        ? `Did you mean ${formatStackName(found.name)}?`
        : `\`updraft stack ls\` lists the stacks, and \`updraft stack init ${name.stack}\` creates one.`,
    );
  }

  /** Whether the service already holds a bundle or plugin. */
  async has(kind: UploadRequest['kind'], id: string): Promise<boolean> {
    const options = { body: { kind, id }, schema: UploadAnswerSchema, idempotent: true };
    return (await this.call('POST', '/v1/uploads', options)).present;
  }

  /** Uploads by presigned URL, unless the service has it. Says whether anything was sent. */
  async upload(kind: UploadRequest['kind'], id: string, content: UploadContent): Promise<boolean> {
    const body = { kind, id, content: await measure(content) };
    const ask = (): Promise<UploadAnswer> => this.call('POST', '/v1/uploads', { body, schema: UploadAnswerSchema });
    return this.uploadWhereTold(kind, content, body.content.bytes, ask);
  }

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
      // Not by `Headers`, which makes Node load all of its fetch.
      const signed = Object.entries(put.headers).map(([name, value]) => [name.toLowerCase(), value]);
      const answer = await send({
        method: 'PUT',
        url: put.url,
        headers: { ...Object.fromEntries(signed), 'content-length': String(bytes) },
        body: content instanceof Uint8Array ? content : createReadStream(content.file),
        bypassProxy: this.isOwn,
      });
      // 412: someone else has just uploaded the same content. 409: they are doing so now.
      if (answer.status < 300 || answer.status === 412) return true;
      throw storageError(answer.status === 409 ? { ...answer, status: 503 } : answer, `upload the ${what}`);
    });
  }

  /** Fetches gzip JSON from a presigned URL. */
  async download<T>(url: string, schema: z.ZodType<T>): Promise<T> {
    return this.parse(schema, jsonOf(gunzipSync(await this.downloadBytes(url))));
  }

  downloadBytes(url: string): Promise<Buffer> {
    return this.retrying(async () => {
      const answer = await send({ method: 'GET', url, bypassProxy: this.isOwn });
      if (answer.status >= 300) throw storageError(answer, 'download');
      return answer.body;
    });
  }

  /** Tries again after a network fault, a 5xx or throttling. */
  async retrying<T>(attempt: () => Promise<T>, { patienceMs = DEFAULT_PATIENCE_MS, onFault }: Retry = {}): Promise<T> {
    let giveUpAtMs: number | undefined;
    for (let backoffMs = FIRST_BACKOFF_MS; ; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
      try {
        return await attempt();
      } catch (error) {
        giveUpAtMs ??= Date.now() + patienceMs;
        if (!isTransient(error) || Date.now() >= giveUpAtMs) throw error;
        onFault?.(error);
        await sleep(backoffMs * (1 + Math.random() / 2));
        if (error instanceof NetworkError && this.endpoint.restart) this.endpoint = await this.endpoint.restart();
      }
    }
  }

  private get isOwn(): boolean {
    return this.endpoint.restart !== undefined;
  }

  private refusal({ status, body }: HttpAnswer): ApiError {
    const message = ApiErrorSchema.safeParse(jsonOf(body)).data?.message;
    if (status === 401 && this.endpoint.token) {
      const remedy = `Check UPDRAFT_TOKEN, or run \`updraft login ${this.url}\` with a valid token.`;
      const detail = message ? `${message} ${remedy}` : remedy;
      return new ApiError(status, `The service at ${this.url} did not accept the access token`, detail);
    }
    return new ApiError(status, message ?? `${this.url} answered with HTTP status ${status}`);
  }

  private parse<T>(schema: z.ZodType<T>, data: unknown): T {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new UserError(
      `The answer from ${this.url} is not what this CLI expects`,
      `Check that it is an updraft service, and no newer than this CLI.\n${z.prettifyError(parsed.error)}`,
    );
  }
}

export function isTransient(error: unknown): error is UserError {
  return error instanceof NetworkError || (error instanceof ApiError && (error.status >= 500 || error.status === 429));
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

async function measure(content: UploadContent): Promise<{ sha256: string; bytes: number }> {
  const hash = createHash('sha256');
  let bytes = 0;
  for await (const chunk of content instanceof Uint8Array ? [content] : createReadStream(content.file)) {
    hash.update(chunk);
    bytes += chunk.length;
  }
  return { sha256: hash.digest('hex'), bytes };
}
