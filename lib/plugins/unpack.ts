// Unpacks plugin archives as streams. Only plain files are ever written, at paths that are checked to lie inside the
// folder. So there is never a link on disk through which a later member could escape. Each file is hashed as it
// is written, so that it need not be read again.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { cp, mkdir, stat } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Parser, type ReadEntry } from 'tar';
import { openPromise as openZip } from 'yauzl';
import { asWriteError } from '../disk/files.ts';
import { statIfPresent } from '../disk/folders.ts';
import { tapped } from '../encoding/streams.ts';
import { MAX_PLUGIN_BYTES, MAX_PLUGIN_FILES } from '../model/limits.ts';
import { contentAt, filesIn, sizeOf } from './artifact.ts';
import { type HashFile, hashFile } from './file-hashes.ts';
import { freePiece, gunzipInPieces, PIECE_BYTES } from './pieces.ts';

const FILE_TYPE_BITS = 0o170000;
const LINK_TYPE = 0o120000;
const MAX_LINK_BYTES = 4096;

function inside(path: string, member: string): string {
  const normal = posix.normalize(path);
  if (posix.isAbsolute(normal) || normal.split('/')[0] === '..' || normal.includes('\0')) {
    throw new Error(`its member ${JSON.stringify(member)} leads outside its folder`);
  }
  return normal;
}

interface Link {
  path: string;
  target: string;
}

class FolderWriter {
  readonly #links: Link[] = [];
  readonly #hashes = new Map<string, string>();
  #bytes = 0;
  #files = 0;
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  async file(name: string, about: { bytes: number; mode: number }, body: AsyncIterable<Uint8Array>): Promise<void> {
    const path = join(this.#directory, inside(name, name));
    this.#count(about.bytes, 1);
    await mkdir(dirname(path), { recursive: true });
    const hash = createHash('sha256');
    const file = createWriteStream(path, { mode: about.mode & 0o100 ? 0o755 : 0o644, highWaterMark: 2 * PIECE_BYTES });
    // Each chunk is freed once the file has taken its last byte.
    const unwritten: { chunk: Uint8Array; end: number }[] = [];
    let end = 0;
    function see(chunk: Uint8Array): void {
      for (; unwritten[0] && unwritten[0].end <= file.bytesWritten; unwritten.shift()) freePiece(unwritten[0].chunk);
      hash.update(chunk);
      end += chunk.length;
      unwritten.push({ chunk, end });
    }
    await pipeline(tapped(body, see), file).catch((error) => {
      throw error.syscall === 'write' ? asWriteError(path, error) : error;
    });
    this.#hashes.set(path, hash.digest('hex'));
  }

  /** `from` is the folder that a relative target starts in. */
  link(name: string, from: string, target: string): void {
    this.#count(0, 1);
    const resolved = posix.isAbsolute(target) ? target : posix.join(from, target);
    this.#links.push({ path: inside(name, name), target: inside(resolved, name) });
  }

  /** Returns the function that gives the hash of a file in the folder. */
  async finish(): Promise<HashFile> {
    await this.#copyLinks(this.#links);
    // A link may have been copied over a file, and on some file systems `a` overwrites `A`. What was hashed on the way
    // is then not what lies on the disk.
    const isIntact = this.#links.length === 0 && (await filesIn(this.#directory)).length === this.#files;
    return async (path) => (isIntact && this.#hashes.get(path)) || hashFile(path);
  }

  /** Turns each link into a copy of what it points at. Links to links take further rounds. */
  async #copyLinks(links: Link[]): Promise<void> {
    const waiting = [];
    for (const link of links) {
      const target = join(this.#directory, link.target);
      if (await statIfPresent(target)) {
        const content = await contentAt(target);
        this.#count(await sizeOf(content), content.files.length);
        await cp(target, join(this.#directory, link.path), { recursive: (await stat(target)).isDirectory() });
      } else waiting.push(link);
    }
    if (waiting.length < links.length) await this.#copyLinks(waiting);
  }

  #count(bytes: number, files: number): void {
    this.#bytes += bytes;
    this.#files += files;
    if (this.#bytes > MAX_PLUGIN_BYTES) throw new Error(`it unpacks to more than ${MAX_PLUGIN_BYTES / 2 ** 30} GB`);
    if (this.#files > MAX_PLUGIN_FILES) throw new Error(`it holds more than ${MAX_PLUGIN_FILES} files`);
  }
}

/** Gives the path at which a file of an archive is kept, if it is. */
type Place = (member: string) => string | undefined;

async function writeTarEntry(
  writer: FolderWriter,
  entry: ReadEntry,
  signal: AbortSignal,
  place?: Place,
): Promise<void> {
  signal.throwIfAborted();
  const path = place ? place(entry.path) : entry.path;
  if (path !== undefined && ['File', 'OldFile', 'ContiguousFile'].includes(entry.type)) {
    // An entry that is cut off never ends by itself, so the signal ends it. The caller reports the error that cut it
    // off.
    const body = entry.pipe(new PassThrough({ signal }).on('error', () => {}));
    await writer.file(path, { bytes: entry.size, mode: entry.mode ?? 0 }, body);
    return;
  }
  if (!place && entry.type === 'SymbolicLink') writer.link(entry.path, posix.dirname(entry.path), entry.linkpath ?? '');
  if (!place && entry.type === 'Link') writer.link(entry.path, '.', entry.linkpath ?? '');
  entry.resume();
}

/** With `place`, only the files that it places are kept, and no link. */
export async function unpackTarGz(
  source: AsyncIterable<Uint8Array>,
  directory: string,
  place?: Place,
): Promise<HashFile> {
  const writer = new FolderWriter(directory);
  const failure = new AbortController();
  const { signal } = failure;
  let writing = Promise.resolve();
  const parser = new Parser({
    strict: true,
    onReadEntry(entry) {
      writing = writing.then(() => writeTarEntry(writer, entry, signal, place)).catch((error) => failure.abort(error));
    },
  }).on('error', (error) => failure.abort(error));

  async function feed(chunks: AsyncIterable<Buffer>): Promise<void> {
    for await (const chunk of chunks) if (!parser.write(chunk)) await once(parser, 'drain', { signal });
    await Promise.all([once(parser, 'end', { signal }), parser.end()]);
  }

  await pipeline(source, gunzipInPieces, feed, { signal }).catch((error) => failure.abort(error));
  await writing;
  signal.throwIfAborted();
  return writer.finish();
}

export async function unpackZip(file: string, directory: string): Promise<HashFile> {
  const writer = new FolderWriter(directory);
  // yauzl refuses names that lead outside, and members that inflate past the size they declare.
  const zip = await openZip(file);
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName.endsWith('/')) continue;
    const about = { bytes: entry.uncompressedSize, mode: entry.externalFileAttributes >>> 16 };
    const body = await zip.openReadStreamPromise(entry);
    if ((about.mode & FILE_TYPE_BITS) === LINK_TYPE && about.bytes < MAX_LINK_BYTES) {
      writer.link(entry.fileName, posix.dirname(entry.fileName), await text(body));
    } else await writer.file(entry.fileName, about, body);
  }
  return writer.finish();
}
