// Goes through a checkpoint with one resource in memory at a time, for the API, which cannot hold a big state.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Resource } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { MAX_STATE_PIECE_BYTES } from '../model/limits.ts';
import { CheckpointFault, checkDeployment, parseStateJson } from '../state/checkpoint-file.ts';
import { AbridgedLine } from './abridged-line.ts';
import type { CheckpointStore } from './checkpoints.ts';

const NEW_LINE = 10;
const CHUNK_BYTES = 256 * 1024;

export interface ScannedResource {
  resource: Resource;
  inDoubt?: true;
}

export interface ScanOptions {
  /** Only resources whose JSON holds this text need be given. */
  mentioning?: string;
  signal?: AbortSignal;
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
      // Release 0.1 wrote all of it on the first line.
      const head = checkDeployment(parseStateJson(line.endsWith('[') ? `${line}]}}` : line));
      doubts = head.pending_operations.flatMap(({ type, resource }) => (type === 'creating' ? [resource] : []));
      for (const resource of head.resources) yield { resource };
    } else if (line.startsWith('{') && line.includes(mentioning)) {
      yield { resource: parseStateJson(line.endsWith(',') ? line.slice(0, -1) : line) as Resource };
    }
  }
  for (const resource of doubts ?? []) yield { resource, inDoubt: true };
}

/** Its resources in order, then its creates in doubt. Secrets stay encrypted, and a huge resource is abridged. */
export async function* scanCheckpoint(
  checkpoints: CheckpointStore,
  key: string | undefined,
  { mentioning, signal }: ScanOptions = {},
): AsyncIterable<ScannedResource> {
  if (key === undefined) return;
  const remedy = '`updraft stack export` reads it whole, and says what can be done.';
  const body = await checkpoints.streamPacked(key);
  if (!body) throw new UserError(`The checkpoint ${key} is missing from the bucket`, remedy);
  // A fault in either stream reaches whoever reads the last.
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
