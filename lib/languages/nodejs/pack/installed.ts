// The files of a package that a package manager has installed.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { reading, unlessAbsent } from '../../../bundles/directory.ts';
import type { PackedFile } from '../../../bundles/pack.ts';
import { childPath } from '../../../bundles/paths.ts';
import { isExecutable } from '../../../bundles/zip.ts';

export interface InstalledFile extends PackedFile {
  location: string;
  /** Differs after any write. No program can set ctime, so that holds even if the size and mtime are put back. */
  stamp: string;
  changedAtMs: number;
}

/** Paths start at `folder`. Its own node_modules holds other packages; a deeper one is part of it. */
export function installedFiles(folder: string, wants: (path: string) => boolean): InstalledFile[] {
  const files: InstalledFile[] = [];
  function walk(path: string, chain: string[]): void {
    const location = join(folder, path);
    const stats = unlessAbsent(location, () => statSync(location));
    if (stats?.isFile()) {
      const { dev, ino, size, mode, mtimeMs, ctimeMs } = stats;
      const stamp = [dev, ino, size, mode, mtimeMs, ctimeMs].join(':');
      const read = (): Uint8Array => reading(location, () => readFileSync(location));
      files.push({ path, location, size, executable: isExecutable(mode), stamp, changedAtMs: ctimeMs, read });
    }
    if (!stats?.isDirectory()) return;
    const real = realpathSync.native(location);
    if (chain.includes(real)) return;
    for (const name of reading(location, () => readdirSync(location)).sort()) {
      const child = childPath(path, name);
      if (child !== 'node_modules' && name !== '.git' && wants(child)) walk(child, [...chain, real]);
    }
  }
  walk('', []);
  return files;
}
