// A checkpoint's bytes: gzip JSON, laid out so that a big one is never handled in one piece. Each resource has a
// line of its own. The closing brackets are a gzip member of their own, which can be swapped for one that names a
// secrets provider without inflating the rest. Any gzip and JSON reader takes the result.

import { gunzipSync, gzipSync } from 'node:zlib';
import { parse as parseSlowly } from 'lossless-json';
import { z } from 'zod';
import { parseExactJson, toExactJson } from '../encoding/exact-json.ts';
import { decodeLoosely } from '../encoding/text.ts';
import {
  CheckpointSchema,
  DEPLOYMENT_VERSION,
  type Deployment,
  foreignSecretsProvider,
  type Resource,
  ResourceSchema,
} from '../model/checkpoint.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { megabytes } from '../model/limits.ts';
import { SECRET_TAG } from '../model/values.ts';
import { atOnce, type Sliced } from './slices.ts';

const SLICE_CHARACTERS = 1024 * 1024;
/** Up to here, a fault that V8 cannot place is looked for with a slower parser. */
const MAX_SEARCHED_CHARACTERS = 8 * SLICE_CHARACTERS;
const GZIP_HEADER_BYTES = 10;
const NEW_LINE = 10;
const LIST_START = '"resources":[';
const LIST_END = /^\n\](,"secrets_providers":\{.*\})?\}\}\s*$/;
const MAX_FAULTS_SHOWN = 5;

type Provider = Deployment['secrets_providers'];

/** The ending is not compressed, so that every zlib writes the same bytes. */
const endingOf = (provider: Provider): Buffer =>
  gzipSync(provider ? `,"secrets_providers":${JSON.stringify(provider)}}}` : '}}', { level: 0 });
const PLAIN_ENDING = endingOf(undefined);
/** This ending says that the secrets are under the stack's key. The stack's name and URL can change, so they are not stored. */
const SEALED_ENDING = endingOf({ type: 'service' });

/** Its message completes "The checkpoint ...", and never quotes a value. */
export class CheckpointFault extends UserError {}

/** Gives the JSON in pieces, without its two closing braces. */
export function* checkpointText(envelope: object, deployment: Deployment): Generator<string> {
  const { resources, ...rest } = deployment;
  let text = toExactJson({ ...envelope, deployment: { ...rest, resources: [] } }).slice(0, -']}}'.length);
  for (const [index, resource] of resources.entries()) {
    text += `${index === 0 ? '' : ','}\n${toExactJson(resource)}`;
    if (text.length < SLICE_CHARACTERS) continue;
    yield text;
    text = '';
  }
  yield `${text}\n]`;
}

/** `jsonBytes` is its size once inflated. */
export function* encodeInSlices(deployment: Deployment): Sliced<{ bytes: Buffer; jsonBytes: number }> {
  const secrets_providers = foreignSecretsProvider(deployment);
  const members: Buffer[] = [];
  let [jsonBytes, hasSecrets] = [0, false];
  for (const text of checkpointText({ version: DEPLOYMENT_VERSION }, { ...deployment, secrets_providers })) {
    members.push(gzipSync(text));
    jsonBytes += Buffer.byteLength(text);
    hasSecrets ||= text.includes(SECRET_TAG);
    yield;
  }
  const ending = hasSecrets && !secrets_providers ? SEALED_ENDING : PLAIN_ENDING;
  return { bytes: Buffer.concat([...members, ending]), jsonBytes: jsonBytes + ending.length };
}

export function encodeCheckpoint(deployment: Deployment): { bytes: Buffer; jsonBytes: number } {
  return atOnce(encodeInSlices(deployment));
}

/** The same checkpoint, naming `provider` for secrets under the stack's key. It is undefined if the bytes need no change. */
export function withSecretsProvider(bytes: Uint8Array, provider: Provider): Buffer | undefined {
  // A gzip header names the operating system that wrote it, so it is not compared.
  const endsWith = (ending: Buffer): boolean =>
    ending.subarray(GZIP_HEADER_BYTES).equals(bytes.subarray(GZIP_HEADER_BYTES - ending.length));
  if (endsWith(PLAIN_ENDING)) return undefined;
  if (endsWith(SEALED_ENDING)) return Buffer.concat([bytes.subarray(0, -SEALED_ENDING.length), endingOf(provider)]);
  // Release 0.1 wrote one member, and named no provider.
  const json = inflate(bytes);
  if (!json.includes(SECRET_TAG)) return undefined;
  return Buffer.concat([gzipSync(json.subarray(0, -'}}'.length), { level: 1 }), endingOf(provider)]);
}

/** Stops as soon as the limit is passed. */
export function inflate(bytes: Uint8Array, maxBytes?: number): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes, chunkSize: 256 * 1024 });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ERR_BUFFER_TOO_LARGE' && maxBytes)
      throw new CheckpointFault(`inflates to more than the limit of ${megabytes(maxBytes)}`);
    throw new CheckpointFault(
      code === 'Z_BUF_ERROR' ? 'is truncated: its gzip data ends early' : 'is damaged: it is not valid gzip',
    );
  }
}

function faultPosition(error: unknown, text?: string): number {
  const found = / at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(messageOf(error));
  if (found || text === undefined || text.length > MAX_SEARCHED_CHARACTERS) return Number(found?.[1]);
  try {
    parseSlowly(text);
    return Number.NaN;
  } catch (placed) {
    return faultPosition(placed);
  }
}

/** V8's own message may quote a secret, so only its position is used. */
export function parseStateJson(text: string, firstLine = 1): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    const position = messageOf(error).startsWith('Unexpected end') ? text.length : faultPosition(error, text);
    if (position >= text.trimEnd().length) throw new CheckpointFault('is truncated: its JSON ends early');
    let line = firstLine;
    for (let at = text.indexOf('\n'); at !== -1 && at < position; at = text.indexOf('\n', at + 1)) line++;
    throw new CheckpointFault(`is damaged: it is not valid JSON${Number.isNaN(position) ? '' : ` at line ${line}`}`);
  }
}

function check(schema: z.ZodType, data: unknown, path: PropertyKey[] = []): void {
  const issues = schema.safeParse(data).error?.issues.slice(0, MAX_FAULTS_SHOWN);
  if (!issues) return;
  const faults = issues.map((issue) => `${z.core.toDotPath([...path, ...issue.path]).slice(0, 200)}: ${issue.message}`);
  throw new CheckpointFault(`is not a deployment of version ${DEPLOYMENT_VERSION}: ${faults.join('; ')}`);
}

/** Gives the data itself, not zod's copy, which would change the order of fields and drop one named `__proto__`. */
export function checkDeployment(checkpoint: unknown): Deployment {
  const { deployment } = (checkpoint ?? {}) as { deployment?: Partial<Deployment> };
  const resources = Array.isArray(deployment?.resources) ? deployment.resources : undefined;
  check(
    CheckpointSchema,
    resources ? { ...(checkpoint as object), deployment: { ...deployment, resources: [] } } : checkpoint,
  );
  for (const [index, resource] of resources?.entries() ?? []) check(ResourceSchema, resource, ['resources', index]);
  return {
    ...deployment,
    resources: resources ?? [],
    pending_operations: deployment?.pending_operations ?? [],
  } as Deployment;
}

export interface DecodeOptions {
  jsonBytes?: number;
  /** Resources' inputs and outputs may be left out, which saves most of the memory. */
  withoutValues?: boolean;
  /** These very bytes will be served to the stock CLI, which reads only UTF-8 with no byte order mark. */
  verbatim?: boolean;
}

export interface StateInLines {
  /** The file with an empty list of resources. */
  frame: string;
  /** Each is parsed when it is asked for, and comes with the offsets of its line. */
  resources: Iterable<{ resource: unknown; start: number; end: number }>;
}

/** The result is undefined unless the JSON is laid out as `checkpointText` writes it. */
export function stateInLines(json: Buffer): StateInLines | undefined {
  const piece = (start: number, end: number): string => decodeLoosely(json.subarray(start, end));
  const [first, last] = [json.indexOf(NEW_LINE), json.lastIndexOf('\n]')];
  const opensList = first > 0 && json.subarray(0, first).subarray(-LIST_START.length).toString() === LIST_START;
  if (!opensList || last === -1 || !LIST_END.test(piece(last, json.length))) return undefined;
  function* resources(): StateInLines['resources'] {
    for (let start = first + 1, line = 2; start < last; line++) {
      const end = json.indexOf(NEW_LINE, start);
      yield { resource: parseStateJson(piece(start, end).replace(/,$/, ''), line), start, end };
      start = end + 1;
    }
  }
  return { frame: piece(0, first) + piece(last, json.length), resources: resources() };
}

/** Throws a CheckpointFault. The result names a secrets provider only if that is not this service. */
export function* decodeInSlices(
  bytes: Uint8Array,
  { jsonBytes, withoutValues, verbatim }: DecodeOptions = {},
): Sliced<Deployment> {
  const json = inflate(bytes, jsonBytes);
  const lines = verbatim ? undefined : stateInLines(json);
  const text = lines?.frame ?? (verbatim ? json.toString() : decodeLoosely(json));
  const deployment = checkDeployment(parseStateJson(text));
  for (const { resource: parsed, start, end } of lines?.resources ?? []) {
    check(ResourceSchema, parsed, ['resources', deployment.resources.length]);
    const resource = parsed as Resource;
    deployment.resources.push(withoutValues ? { ...resource, inputs: undefined, outputs: undefined } : resource);
    if (Math.floor(start / SLICE_CHARACTERS) !== Math.floor((end + 1) / SLICE_CHARACTERS)) yield;
  }
  if (!foreignSecretsProvider(deployment)) delete deployment.secrets_providers;
  return deployment;
}

export function decodeCheckpoint(bytes: Uint8Array, options?: DecodeOptions): Deployment {
  return atOnce(decodeInSlices(bytes, options));
}
