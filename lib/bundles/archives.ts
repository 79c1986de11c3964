// Reads the members of a zip or a tar, gzipped or not, into memory.
import { unzipSync } from 'fflate';
import { Parser, type ReadEntry } from 'tar';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { MAX_ASSET_BYTES } from '../model/limits.ts';
import { insidePath } from './paths.ts';
import { fileMode, isExecutable, LINK_MODE, type Member } from './zip.ts';

const FILE_TYPE_BITS = 0o170000;
const SLICE_BYTES = 64 * 1024;

/** Looks at the content, since a URL need not end in a file extension. */
export const isZip = (bytes: Uint8Array): boolean =>
  ['PK\x03\x04', 'PK\x05\x06'].includes(Buffer.from(bytes.subarray(0, 4)).toString('latin1'));

export async function readArchive(name: string, bytes: Uint8Array): Promise<Map<string, Member>> {
  try {
    return isZip(bytes) ? readZip(bytes) : await readTar(bytes);
  } catch (error) {
    throw new UserError(
      `Cannot read the archive ${JSON.stringify(name)}: ${messageOf(error)}`,
      'An archive is a folder, or a .zip, .tar or .tgz file.',
    );
  }
}

/** Returns a function that gives each member its normalised name, and throws once the members add up to too much. */
function admitter(): (name: string, size: number) => string {
  let total = 0;
  return (name, size) => {
    total += size;
    if (total > MAX_ASSET_BYTES) throw new Error(`it unpacks to more than ${MAX_ASSET_BYTES / 2 ** 20} MB`);
    const path = insidePath(name);
    if (!path) throw new Error(`its member ${JSON.stringify(name)} lies outside it`);
    return path;
  };
}

function readZip(zip: Uint8Array): Map<string, Member> {
  const admit = admitter();
  const found: { name: string; path: string; mode: number }[] = [];
  const contents = unzipSync(zip, {
    filter: ({ name, originalSize, attrs }) => {
      if (name.endsWith('/')) return false;
      const unixMode = attrs >>> 16;
      const isLink = (unixMode & FILE_TYPE_BITS) === (LINK_MODE & FILE_TYPE_BITS);
      found.push({
        name,
        path: admit(name, originalSize),
        mode: isLink ? LINK_MODE : fileMode(isExecutable(unixMode)),
      });
      return true;
    },
  });
  return new Map(found.map(({ name, path, mode }) => [path, { bytes: contents[name] ?? new Uint8Array(), mode }]));
}

function readTar(tar: Uint8Array): Promise<Map<string, Member>> {
  const admit = admitter();
  const members = new Map<string, Member>();
  const take = (entry: ReadEntry): void => {
    if (entry.type === 'Directory') return;
    const target = entry.linkpath ?? '';
    const original = entry.type === 'Link' ? members.get(insidePath(target) ?? '') : undefined;
    const path = admit(entry.path, original?.bytes.length ?? entry.size);
    if (original) members.set(path, original);
    else if (entry.type === 'SymbolicLink') members.set(path, { bytes: Buffer.from(target), mode: LINK_MODE });
    else if (['File', 'OldFile', 'ContiguousFile'].includes(entry.type)) {
      const chunks: Buffer[] = [];
      const mode = fileMode(isExecutable(entry.mode ?? 0));
      entry.on('end', () => members.set(path, { bytes: Buffer.concat(chunks), mode }));
      entry.on('data', (chunk) => chunks.push(chunk));
    } else throw new Error(`its member ${JSON.stringify(entry.path)} is not a file`);
  };
  return new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true });
    parser.on('entry', (entry: ReadEntry) => {
      try {
        take(entry);
        entry.resume();
      } catch (error) {
        parser.abort(error as Error);
      }
    });
    parser.on('error', reject);
    parser.on('end', () => resolve(members));
    // The tar is fed in slices, so that an archive that unpacks to too much is stopped before it fills the memory.
    for (let at = 0; at < tar.length; at += SLICE_BYTES) parser.write(Buffer.from(tar.subarray(at, at + SLICE_BYTES)));
    parser.end();
  });
}
