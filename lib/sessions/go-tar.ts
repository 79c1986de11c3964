// Writes a tar stream byte for byte as Go's archive/tar does, with no owner and no time. Pulumi's hash of an archive is
// taken over such a stream, so no other tar writer would do.
import { posix } from 'node:path';

const BLOCK = 512;
const NAME_BYTES = 100;
const PREFIX_BYTES = 155;

export const TAR_END = Buffer.alloc(2 * BLOCK);

const octal = (value: number, digits: number): string => value.toString(8).padStart(digits, '0');
const ascii = (text: string): string => text.replace(/\P{ASCII}/gu, '');
const padded = (bytes: Uint8Array): Uint8Array[] => [bytes, Buffer.alloc((BLOCK - (bytes.length % BLOCK)) % BLOCK)];

function header(kind: 'file' | 'extension', name: string, size: number, prefix = ''): Buffer {
  const block = Buffer.alloc(BLOCK);
  const cut = name.slice(0, NAME_BYTES).replace(/\/+$/, '');
  block.write(cut, 0);
  for (const [at, value] of [
    [100, kind === 'file' ? 0o600 : 0],
    [108, 0],
    [116, 0],
  ] as const)
    block.write(octal(value, 7), at);
  block.write(octal(size, 11), 124);
  block.write(octal(0, 11), 136);
  block.write(`        ${kind === 'file' ? '0' : 'x'}`, 148);
  block.write('ustar\x0000', 257);
  if (kind === 'file') for (const at of [329, 337]) block.write(octal(0, 7), at);
  block.write(prefix, 345);
  const sum = block.reduce((total, byte) => total + byte, 0);
  block.write(`${octal(sum, 6)}\0 `, 148);
  return block;
}

/** A record of an extended header begins with its own length. */
function pathRecord(name: string): Buffer {
  const rest = ` path=${name}\n`;
  const size = Buffer.byteLength(rest);
  return Buffer.from(size + String(size + String(size).length).length + rest);
}

export function tarEntry(name: string, bytes: Uint8Array): Uint8Array[] {
  const isPlain = ascii(name) === name;
  if (isPlain && name.length <= NAME_BYTES) return [header('file', name, bytes.length), ...padded(bytes)];
  const slash = name.lastIndexOf('/', PREFIX_BYTES);
  if (isPlain && slash > 0 && name.length - slash - 1 <= NAME_BYTES)
    return [header('file', name.slice(slash + 1), bytes.length, name.slice(0, slash)), ...padded(bytes)];
  const record = pathRecord(name);
  const recordName = posix.join(posix.dirname(name), 'PaxHeaders.0', posix.basename(name));
  return [
    header('extension', ascii(recordName), record.length),
    ...padded(record),
    header('file', ascii(name), bytes.length),
    ...padded(bytes),
  ];
}
