// What commands do with the plugins on a user's machine, once they are pinned: run them, upload them, and tell which
// are still needed.

import { chmodSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Client } from '../client/client.ts';
import { decimalMegabytes } from '../model/limits.ts';
import { localPackageName } from '../model/names.ts';
import { hasVersions, type Pin, type StatePlugin } from '../model/pins.ts';
import type { PluginLaunch } from '../model/provider.ts';
import { hashContent, packContent, pluginChanged, sizeOf } from './artifact.ts';
import type { Installed, PluginCache } from './cache.ts';
import { entryPointIn } from './entry-point.ts';
import { type Lock, type LockEntry, packageOfKey } from './lock.ts';
import { isSamePlugin, nameOf, onAnyHost } from './names.ts';
import type { Need } from './needs.ts';
import type { LockMode, PinOptions } from './pinning.ts';
import type { Sources } from './sources/choose.ts';
import type { Watcher } from './sources/downloads.ts';
import type { Copy } from './supply.ts';
import { isOlder, newestFirst, parseVersion } from './versions.ts';

/** The plugin cache and the sources of plugins, as one command uses them. */
export interface PluginWorkspace {
  cache: PluginCache;
  sources: Sources;
  watcher: Watcher;
  pinOptions(need: Need, mode: LockMode, platforms: PinOptions['platforms']): Promise<PinOptions>;
}

export const pinOf = (packageName: string, { source, version, sha256 }: LockEntry): Pin => ({
  package: packageName,
  source,
  version,
  ...(hasVersions(packageName) && { versioned: true }),
  artifact: { kind: 'store', sha256 },
});

/**
 * How to start a provider on the user's machine, to read its schema or a state. It gets an empty home folder, and none
 * of this machine's credentials.
 */
export async function localLaunchOf(
  workspace: PluginWorkspace,
  { pin, copy }: { pin: Pin; copy: Copy },
): Promise<PluginLaunch> {
  const { file } = await entryPointIn(copy.content.directory, pin.package, `the provider ${pin.source}`);
  // Some archives and file systems lose the executable bit.
  if (!(statSync(file).mode & 0o100)) chmodSync(file, 0o755);
  const directory = await workspace.cache.workFolder();
  const unused = (): Promise<never> => Promise.reject(new Error('Reading a state needs no stored schema or asset'));
  return {
    pin,
    command: file,
    args: [],
    directory,
    environment: { HOME: directory, PATH: process.env.PATH ?? '', CHECKPOINT_DISABLE: '1' },
    schemaOf: unused,
    placeAsset: unused,
  };
}

/** A smaller plugin is uploaded in a moment. */
const SHOW_PROGRESS_FROM_BYTES = 50_000_000;

/** With `replace`, the upload takes the place of the copy that the service has. */
export async function uploadPlugin(
  client: Client,
  workspace: PluginWorkspace,
  pin: Pin,
  copy: Copy,
  replace?: true,
): Promise<void> {
  const { content, sha256, where } = copy;
  const [label, size] = [`${localPackageName(pin.package)} ${pin.version}`, await sizeOf(content)];
  const { watcher } = workspace;
  watcher.note(
    `Uploading ${label} (${decimalMegabytes(size)}) to the service's plugin store${replace ? ' again' : ''}`,
  );
  const progress = (doing: string, total: number) => (bytes: number) => {
    if (size >= SHOW_PROGRESS_FROM_BYTES) watcher.progress(`${doing} ${label}`, Math.min(bytes, total), total);
  };
  const file = join(await workspace.cache.workFolder(), 'plugin.tar.gz');
  const packed = await packContent(content, file, progress('Packing', size));
  // The service cannot check the archive, so a plugin whose files changed while it was being packed must not be sent.
  const actual = await hashContent(content, workspace.cache.hash);
  if (actual !== sha256) throw pluginChanged(pin, { where, expected: sha256, actual }, 'Nothing was uploaded.');
  await client.upload('plugin', sha256, { file, ...packed, onProgress: progress('Sending', packed.bytes) }, replace);
  await rm(file);
}

export function isLocked(lock: Lock, { plugin, version }: Pick<Installed, 'plugin' | 'version'>): boolean {
  return Object.entries(lock).some(
    ([key, entry]) =>
      entry.version === version && isSamePlugin(onAnyHost(nameOf(packageOfKey(key), entry.source)), plugin),
  );
}

/**
 * The installed copies that a state needs: its own version, or failing that the next newer one, which would be chosen
 * in its place.
 */
export function copiesServing(state: StatePlugin, installed: Installed[]): Installed[] {
  const name = onAnyHost(nameOf(state.package, state.source));
  const copies = installed.filter((each) => isSamePlugin(name, each.plugin));
  const floor = parseVersion(state.version ?? '');
  if (!floor) return copies;
  const nearest = newestFirst(copies.map((each) => each.version)).findLast((version) => !isOlder(version, floor));
  return copies.filter((each) => each.version === nearest || each.version === floor);
}
