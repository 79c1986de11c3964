// The code cache beside the CLI's bundle: a label, followed by the code that V8 compiled from the bundle.
//
// V8 itself checks only its own version and the length of the source. Left to that, it would run the old code after an
// edit that keeps the length, would accept code that Node compiled on another platform (the cache is shipped in the npm
// package), and would crash on a damaged file. The label covers all three cases.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';

const LABEL_BYTES = 20;

export const cachePathOf = (bundle: string): string => `${bundle}.cache`;

/** The code has several megabytes and is checked at every start, so it gets a checksum, which is quicker than a hash. */
const labelOf = (source: Uint8Array, code: Uint8Array): Buffer =>
  createHash('sha1')
    .update(`${process.version} ${process.platform} ${process.arch} ${crc32(code)}\n`)
    .update(source)
    .digest();

export const labelled = (source: Uint8Array, code: Uint8Array): Buffer => Buffer.concat([labelOf(source, code), code]);

/**
 * Returns undefined unless the cache is intact, and was made from this source by this build of Node.
 * Without the cache the CLI still works, and only starts more slowly.
 */
export function cachedCodeOf(bundle: string, source: Uint8Array): Buffer | undefined {
  try {
    const file = readFileSync(cachePathOf(bundle));
    const [label, code] = [file.subarray(0, LABEL_BYTES), file.subarray(LABEL_BYTES)];
    return label.equals(labelOf(source, code)) ? code : undefined;
  } catch {
    return undefined;
  }
}
