// Streams through a checkpoint with only one resource in memory at a time. This is for the API function, which cannot
// hold a big state. It relies on each resource having a line of its own.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Resource } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { MAX_STATE_PIECE_BYTES, megabytes } from '../model/limits.ts';
import { SIGNATURE } from '../model/values.ts';
import { CheckpointFault, checkDeployment, parseStateJson } from '../state/checkpoint-file.ts';
import type { CheckpointStore } from './checkpoints.ts';

const NEW_LINE = 10;
const CHUNK_BYTES = 256 * 1024;

export interface ScannedResource {
  resource: Resource;
  inDoubt?: true;
}

export interface ScanOptions {
  /** A resource whose JSON does not hold this text may be skipped without being parsed. */
  mentioning?: string;
  signal?: AbortSignal;
}

/** The JSON that replaces a value which is too large to keep. */
export const LEFT_OUT = JSON.stringify({ [SIGNATURE]: 'left out' });

const MAX_VALUE_BYTES = 2 ** 21;
const VALUES_START = /"(in|out)puts":\{$/;
const [QUOTE, BACKSLASH, COLON, COMMA, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\:,{}[]');

/** Collects a line that is too long to hold whole, and drops its large inputs and outputs as the bytes stream by. */
class AbridgedLine {
  readonly #kept = Buffer.alloc(MAX_STATE_PIECE_BYTES);
  /** Inside a large value this count runs past the end of the buffer. Those bytes are dropped when the value ends. */
  #length = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** The depth of the map of inputs or outputs that is being read, if any. */
  #valuesDepth: number | undefined;
  #valueStart: number | undefined;

  add(bytes: Uint8Array): void {
    for (const byte of bytes) {
      const endsValue = !this.#inString && this.#depth === this.#valuesDepth && (byte === COMMA || byte === CLOSE_MAP);
      if (endsValue) this.#endValue();
      if (this.#length < this.#kept.length) this.#kept[this.#length] = byte;
      this.#length++;
      if (this.#escaped) this.#escaped = false;
      else if (byte === QUOTE) this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = byte === BACKSLASH;
      else this.#follow(byte);
    }
  }

  toString(): string {
    this.#checkRoom(this.#length);
    return this.#kept.toString('utf8', 0, this.#length);
  }

  #follow(byte: number): void {
    if (byte === OPEN_MAP || byte === OPEN_LIST) {
      this.#depth++;
      if (this.#valuesDepth !== undefined) return;
      const recent = this.#kept.toString('latin1', this.#length - '"outputs":{'.length, this.#length);
      if (VALUES_START.test(recent)) this.#valuesDepth = this.#depth;
    } else if (byte === CLOSE_MAP || byte === CLOSE_LIST) {
      if (this.#depth-- === this.#valuesDepth) this.#valuesDepth = undefined;
    } else if (byte === COLON && this.#depth === this.#valuesDepth) this.#valueStart = this.#length;
  }

  #endValue(): void {
    const start = this.#valueStart ?? this.#length;
    this.#valueStart = undefined;
    // Half of the buffer is saved for the names and fields that follow.
    const limit = this.#length > this.#kept.length / 2 ? LEFT_OUT.length : MAX_VALUE_BYTES;
    if (this.#length - start <= limit) return;
    this.#checkRoom(start + LEFT_OUT.length);
    this.#length = start + this.#kept.write(LEFT_OUT, start);
  }

  #checkRoom(length: number): void {
    if (length <= this.#kept.length) return;
    throw new CheckpointFault(`has more than ${megabytes(this.#kept.length)} in one piece, apart from its values`);
  }
}

async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncIterable<string> {
  let [pieces, bytes, abridged]: [Buffer[], number, AbridgedLine?] = [[], 0];
  const add = (piece: Buffer): void => {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes <= MAX_STATE_PIECE_BYTES) return;
    abridged ??= new AbridgedLine();
    for (const each of pieces.splice(0)) abridged.add(each);
  };
  const take = (): string => {
    const line = (abridged ?? Buffer.concat(pieces)).toString();
    [pieces, bytes, abridged] = [[], 0, undefined];
    return line;
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEW_LINE); end !== -1; end = chunk.indexOf(NEW_LINE, start)) {
      add(chunk.subarray(start, end));
      yield take();
      start = end + 1;
    }
    add(chunk.subarray(start));
  }
  yield take();
}

async function* scanLines(lines: AsyncIterable<string>, mentioning = ''): AsyncIterable<ScannedResource> {
  let doubts: Resource[] | undefined;
  for await (const line of lines) {
    if (!doubts) {
      // Release 0.1 wrote the whole checkpoint on the first line, so the head may hold resources too.
      const head = checkDeployment(parseStateJson(line.endsWith('[') ? `${line}]}}` : line));
      doubts = head.pending_operations.flatMap(({ type, resource }) => (type === 'creating' ? [resource] : []));
      for (const resource of head.resources) yield { resource };
    } else if (line.startsWith('{') && line.includes(mentioning)) {
      yield { resource: parseStateJson(line.endsWith(',') ? line.slice(0, -1) : line) as Resource };
    }
  }
  for (const resource of doubts ?? []) yield { resource, inDoubt: true };
}

/**
 * Gives a checkpoint's resources in order, and then its creates in doubt. Secrets stay encrypted, and a huge resource
 * loses its large values.
 */
export async function* scanCheckpoint(
  checkpoints: CheckpointStore,
  key: string | undefined,
  { mentioning, signal }: ScanOptions = {},
): AsyncIterable<ScannedResource> {
  if (key === undefined) return;
  const remedy = '`updraft stack export` reads it whole, and says what can be done.';
  const body = await checkpoints.streamPacked(key);
  if (!body) throw new UserError(`The checkpoint ${key} is missing from the bucket`, remedy);
  // The callback ignores errors, because an error in either stream also reaches the reader of `inflated`.
  const inflated = pipeline(Readable.from(body, { signal }), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  try {
    yield* scanLines(linesOf(inflated), mentioning);
  } catch (error) {
    if (error instanceof CheckpointFault) throw new UserError(`The checkpoint ${key} ${error.message}`, remedy);
    if ((error as NodeJS.ErrnoException).code?.startsWith('Z_'))
      throw new UserError(`The checkpoint ${key} is damaged: it is not valid gzip`, remedy);
    throw error;
  }
}
