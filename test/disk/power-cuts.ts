// Runs a program under strace, and rebuilds what a folder could hold after a power cut at each of its system calls.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';

interface File {
  now: Buffer;
  synced: Buffer;
}
interface Folder {
  now: Map<string, File | Folder>;
  synced: Map<string, File | Folder>;
}
type Version = 'now' | 'synced';

/** By path. A folder has no content. */
export type Image = Map<string, Buffer | undefined>;

export interface Cut {
  what: string;
  image: Image;
  /** The lines that the program had printed. */
  said: string[];
}

const TRACED = '/^(open|mkdir|rename|unlink)(at2?)?$,/^(rmdir|write|pwrite64|ftruncate|fsync|fdatasync)$';

/** In memory if possible, since these tests sync thousands of times. The caller removes it. */
export const quickFolder = () => mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'updraft-disk-'));

export async function bundle(source: URL, folder: string): Promise<string> {
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(folder, 'node_modules'));
  const outfile = join(folder, 'program.mjs');
  const entryPoints = [fileURLToPath(source)];
  const external = ['@photostructure/sqlite', 'classic-level', 'openpgp'];
  // Bundled CommonJS packages still call `require` for Node's own modules.
  const banner = { js: "const require = (await import('node:module')).createRequire(import.meta.url);" };
  await build({ entryPoints, outfile, external, banner, bundle: true, platform: 'node', format: 'esm' });
  return outfile;
}

/** Gives what the program printed, and the trace. */
export async function strace(options: string[], program: string[]) {
  const log = `${program[0]}.trace`;
  const args = ['-f', '--seccomp-bpf', '-o', log, ...options, process.execPath, ...program];
  const env = { ...process.env, UV_THREADPOOL_SIZE: '1', UV_USE_IO_URING: '0' };
  const { stdout } = await promisify(execFile)('strace', args, { env, maxBuffer: 2 ** 26 });
  const trace = readFileSync(log, 'latin1');
  rmSync(log);
  return { said: stdout.split('\n').slice(0, -1), trace };
}

export function imageOf(root: string): Image {
  const entries = readdirSync(root, { recursive: true, withFileTypes: true });
  const paths = entries.map((entry) => [join(entry.parentPath, entry.name), entry.isDirectory()] as const);
  return new Map(paths.map(([path, isFolder]) => [relative(root, path), isFolder ? undefined : readFileSync(path)]));
}

export function restore(image: Image, root: string): void {
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  for (const [path, content] of image) {
    mkdirSync(content ? dirname(join(root, path)) : join(root, path), { recursive: true });
    if (content) writeFileSync(join(root, path), content);
  }
}

const isFolder = (node: File | Folder | undefined): node is Folder => node?.now instanceof Map;
const unescaped = (hex: string) => Buffer.from(hex.replaceAll('\\x', ''), 'hex');

function nodeAt(path: string): Folder {
  const children = readdirSync(path, { withFileTypes: true }).map((entry): [string, File | Folder] => {
    if (entry.isDirectory()) return [entry.name, nodeAt(join(path, entry.name))];
    const content = readFileSync(join(path, entry.name));
    return [entry.name, { now: content, synced: content }];
  });
  return { now: new Map(children), synced: new Map(children) };
}

/** A file's content, and a folder's entries, are safe only as they were at its last sync. */
class Disk {
  private readonly top: Folder;

  constructor(private readonly root: string) {
    this.top = nodeAt(root);
  }

  find(path: string): File | Folder | undefined {
    if (path === this.root) return this.top;
    return path.startsWith(`${this.root}/`) ? this.entriesAround(path)?.get(basename(path)) : undefined;
  }

  entriesAround(path: string): Folder['now'] | undefined {
    const parent = this.find(dirname(path));
    return isFolder(parent) ? parent.now : undefined;
  }

  image(names: Version, contents: Version, folder = this.top, prefix = ''): Image {
    return new Map(
      [...folder[names]].flatMap(([name, node]): [string, Buffer | undefined][] =>
        isFolder(node)
          ? [[prefix + name, undefined], ...this.image(names, contents, node, `${prefix}${name}/`)]
          : [[prefix + name, node[contents]]],
      ),
    );
  }
}

function overwrite(file: File, at: number, bytes: Buffer): void {
  const content = Buffer.concat([file.now], Math.max(file.now.length, at + bytes.length));
  bytes.copy(content, at);
  file.now = content;
}

function apply(disk: Disk, name: string, line: string, tear: () => void): void {
  const [first = '', second = ''] = [...line.matchAll(/"([^"]*)"/g)].map((match) => match[1]);
  const [path, open] = [
    unescaped(first).toString(),
    disk.find(unescaped(/<([^>]*)>/.exec(line)?.[1] ?? '').toString()),
  ];
  const lastNumber = Number(/(\d+)\) += /.exec(line)?.[1]);
  if (name.startsWith('open')) {
    const file = disk.find(path) as File | undefined;
    const empty = Buffer.of();
    if (!file && line.includes('O_CREAT')) disk.entriesAround(path)?.set(basename(path), { now: empty, synced: empty });
    if (file && line.includes('O_TRUNC')) file.now = empty;
  } else if (name.startsWith('mkdir')) {
    disk.entriesAround(path)?.set(basename(path), { now: new Map(), synced: new Map() });
  } else if (/^(rename|unlink|rmdir)/.test(name)) {
    const [node, target] = [disk.find(path), unescaped(second).toString()];
    disk.entriesAround(path)?.delete(basename(path));
    if (node && target) disk.entriesAround(target)?.set(basename(target), node);
  } else if (open && name.endsWith('sync')) {
    open.synced = isFolder(open) ? new Map(open.now) : open.now;
  } else if (open && name === 'ftruncate') {
    open.now = Buffer.concat([(open as File).now], lastNumber);
  } else if (open) {
    // The programs under test use a plain write only to append.
    const [at, bytes] = [name === 'write' ? (open as File).now.length : lastNumber, unescaped(first)];
    overwrite(open as File, at, bytes.subarray(0, bytes.length >> 1));
    tear();
    overwrite(open as File, at, bytes);
  }
}

/** Each different image, with the most that the program had said while it was possible. `ignored` does not count. */
export async function powerCuts(root: string, program: string[], ignored = /^$/): Promise<Cut[]> {
  const disk = new Disk(root);
  const { trace } = await strace(['-z', '-y', '-xx', '-s', '9999999', '-e', `trace=${TRACED}`], program);
  const cuts = new Map<string, Cut>();
  const digests = new WeakMap<Buffer, string>();
  const digestOf = (content: Buffer) =>
    digests.get(content) ?? digests.set(content, createHash('md5').update(content).digest('hex')).get(content);
  let printed = '';
  for (const [index, line] of trace.split('\n').entries()) {
    const name = /^\d+ +(\w+)\(/.exec(line)?.[1];
    if (!name || (name.startsWith('open') && !/O_CREAT|O_TRUNC/.test(line))) continue;
    const cut = (how: string, image: Image) => {
      const counted = [...image].filter(([path]) => !ignored.test(path));
      const key = counted.map(([path, content]) => `${path} ${content && digestOf(content)}`).join();
      cuts.set(key, { what: `call ${index}, ${name}, ${how}`, image, said: printed.split('\n').slice(0, -1) });
    };
    if (/ write\(1</.test(line)) printed += unescaped(/"([^"]*)"/.exec(line)[1]);
    else apply(disk, name, line, () => cut('torn', disk.image('now', 'now')));
    for (const names of ['synced', 'now'] as const)
      for (const contents of ['synced', 'now'] as const)
        cut(`names as ${names}, contents as ${contents}`, disk.image(names, contents));
  }
  return [...cuts.values()];
}
