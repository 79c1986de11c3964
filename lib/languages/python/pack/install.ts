// Installs a project's packages for the service, into a folder under UPDRAFT_HOME. The folder is named by all that
// decided its content, so an unchanged project finds it again without running uv.
import { mkdir, readFile, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import {
  makeScratch,
  namesIn,
  publishFolder,
  removeTree,
  replaceFile,
  statIfPresent,
  withdrawFolder,
} from '../../../disk/folders.ts';
import { sha256Of } from '../../../encoding/hashes.ts';
import { FORMAT_VERSION, FormatVersion } from '../../../model/formats.ts';
import type { PackHost } from '../../roles.ts';
import { withoutLogins } from './credentials.ts';
import type { PythonProject } from './project.ts';
import { describeTarget, type Target } from './target.ts';
import type { Batch, Toolchain } from './toolchain.ts';
import { Uv } from './uv.ts';

const KEPT_MS = 14 * 24 * 3600 * 1000;
/** What a package in a folder says of itself. Its code is read afresh for every run. */
const METADATA_FILES = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt'];

const ARCHIVE = /\.(whl|tar\.gz|zip)$/;

const ReceiptSchema = z.object({
  v: FormatVersion,
  localPaths: z.array(z.string()),
  development: z.array(z.string()),
  importRoots: z.array(z.string()),
  /** The hash of the local paths' metadata, and that of the batches with it, which names the folder. */
  local: z.string(),
  id: z.string().regex(/^[0-9a-f]{64}$/),
});

export interface Installation extends Pick<z.infer<typeof ReceiptSchema>, 'id' | 'development' | 'importRoots'> {
  folder: string;
}

/** An index's token often lasts only hours, and a new one changes no package. */
const hashOf = (value: unknown): string =>
  sha256Of(JSON.stringify(value, (_, each) => (typeof each === 'string' ? withoutLogins(each) : each)));

async function hashLocal(paths: string[]): Promise<string> {
  const files = paths.flatMap((path) => METADATA_FILES.map((name) => join(path, name)));
  const hashes = await Promise.all(files.map((file) => readFile(file).then(sha256Of, () => undefined)));
  // A wheel may be built again under the same version.
  const archives = paths.filter((path) => ARCHIVE.test(path));
  for (const folder of paths.filter((path) => !ARCHIVE.test(path)))
    archives.push(...(await namesIn(folder)).filter((name) => ARCHIVE.test(name)).map((name) => join(folder, name)));
  const changes = await Promise.all(archives.map(async (path) => (await statIfPresent(path))?.ctimeMs));
  return hashOf([hashes, archives, changes]);
}

/** Says whether the path exists, and keeps it from being pruned. */
const touch = (path: string): Promise<boolean> =>
  utimes(path, new Date(), new Date()).then(
    () => true,
    () => false,
  );

async function prune(cache: string, scratch: string): Promise<void> {
  for (const name of (await namesIn(cache)).filter((each) => !each.startsWith('.'))) {
    const usedAtMs = (await statIfPresent(join(cache, name)))?.mtimeMs ?? Date.now();
    if (Date.now() - usedAtMs > KEPT_MS) await withdrawFolder(join(cache, name), scratch);
  }
}

async function installBatches(uv: Uv, batches: Batch[], folder: string): Promise<void> {
  const aside = join(uv.scratch, 'site-packages');
  await mkdir(aside);
  for (const { file, text, args, ...call } of batches) {
    await writeFile(join(uv.scratch, file), text);
    const what = ['--requirement', join(uv.scratch, file), '--no-deps'];
    // A link into uv's cache would let an edit in some virtualenv change these files too.
    await uv.pip({ ...call, args: ['install', ...what, '--target', aside, '--link-mode', 'copy', ...args] });
  }
  await publishFolder(aside, folder);
}

export async function install(
  host: PackHost,
  project: PythonProject,
  toolchain: Toolchain,
  target: Target,
): Promise<Installation> {
  const cache = join(host.home, 'python');
  const receiptFile = async (): Promise<string> =>
    join(cache, `${hashOf([project.list, project.omitted, target, await toolchain.inputs()])}.json`);
  const file = await receiptFile();
  const last = await readFile(file, 'utf8')
    .then((text) => ReceiptSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (last && last.local === (await hashLocal(last.localPaths)) && (await touch(join(cache, last.id)))) {
    await touch(file);
    return { ...last, folder: join(cache, last.id) };
  }

  const scratch = await makeScratch(join(cache, '.work'));
  try {
    const uv = new Uv(project, target, host.environment, scratch);
    const { batches, ...resolution } = await toolchain.resolve(uv);
    const local = await hashLocal(resolution.localPaths);
    const id = hashOf([target, local, batches.map(({ text }) => text)]);
    const folder = join(cache, id);
    if (!(await touch(folder))) {
      host.note(`Installing the project's packages for ${describeTarget(target)}`);
      await installBatches(uv, batches, folder);
    }
    await replaceFile(await receiptFile(), JSON.stringify({ v: FORMAT_VERSION, ...resolution, local, id }));
    await prune(cache, scratch);
    return { ...resolution, id, folder };
  } finally {
    await removeTree(scratch);
  }
}
