// Reads a folder of plugins, in any mix of these layouts:
//
//   HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/                                  Terraform's unpacked mirror
//   [HOST/NAMESPACE/TYPE/]terraform-provider-TYPE_VERSION_OS_ARCH.zip     Terraform's packed mirror
//   terraform-provider-TYPE_vVERSION                                      a bare binary for this machine
//   resource-NAME-vVERSION/                                               Pulumi's plugin folder
//   pulumi-resource-NAME-vVERSION-OS-ARCH.tar.gz                          a Pulumi release
//   cpython-VERSION+DATE-TRIPLE-install_only_stripped.tar.gz              Python's interpreter
import { join } from 'node:path';
import { codeOf, namesIn } from '../../disk/folders.ts';
import { PlatformSchema, PYTHON_PACKAGE } from '../../model/pins.ts';
import { parseArchiveName } from '../interpreter.ts';
import { hostPlatform } from '../names.ts';
import { parseVersion } from '../versions.ts';

export interface FolderEntry {
  kind: 'terraform' | 'pulumi';
  /** A mirror's layout gives the host and the namespace. A flat folder does not. */
  host?: string;
  namespace?: string;
  name: string;
  version: string;
  /** Absent for a plugin that Node runs, on any platform. */
  platform: string | undefined;
  path: string;
  packed: boolean;
}

const ZIP = /^terraform-provider-([^_]+)_([^_]+)_([a-z]+_[a-z0-9]+)\.zip$/;
const BINARY = /^terraform-provider-([^_]+)_v([^_]+)(?:_x\d+)?$/;
const PULUMI_FOLDER = /^resource-(.+?)-v(\d+\.\d+\.\d+.*)$/;
const PULUMI_RELEASE = /^pulumi-resource-(.+?)-v(\d+\.\d+\.\d+.*)-([a-z]+)-([a-z0-9]+)\.tar\.gz$/;
const SIDE_FILE = /\.(lock|partial|sig|sha256|zip|exe)$/;

function found(version: string | undefined, rest: Omit<FolderEntry, 'version'>): FolderEntry[] {
  const parsed = parseVersion(version ?? '');
  return parsed ? [{ ...rest, version: parsed }] : [];
}

function zipAt(directory: string, file: string): FolderEntry[] {
  const [, name = '', version, platform] = ZIP.exec(file) ?? [];
  return found(version, { kind: 'terraform', name, platform, path: join(directory, file), packed: true });
}

async function flatEntry(directory: string, file: string, siblings: string[]): Promise<FolderEntry[]> {
  const path = join(directory, file);
  if (SIDE_FILE.test(file)) return zipAt(directory, file);
  const python = parseArchiveName(file);
  if (python) return [{ kind: 'pulumi', name: PYTHON_PACKAGE, ...python, path, packed: true }];
  const [, type, binaryVersion] = BINARY.exec(file) ?? [];
  if (type) return found(binaryVersion, { kind: 'terraform', name: type, platform: hostPlatform, path, packed: false });
  const [, released, releaseVersion, os, arch] = PULUMI_RELEASE.exec(file) ?? [];
  if (released) {
    return found(releaseVersion, { kind: 'pulumi', name: released, platform: `${os}_${arch}`, path, packed: true });
  }
  const [, name, version] = PULUMI_FOLDER.exec(file) ?? [];
  // Pulumi marks a folder that it has not finished installing.
  if (!name || siblings.includes(`${file}.partial`)) return [];
  const files = await namesIn(path);
  const platform = files.includes(`pulumi-resource-${name}`) ? hostPlatform : undefined;
  return files.length > 0 ? found(version, { kind: 'pulumi', name, platform, path, packed: false }) : [];
}

/** A mounted volume has folders, such as lost+found, that are not ours to read. */
function unlessForbidden(error: unknown): FolderEntry[] {
  if (codeOf(error) === 'EACCES') return [];
  throw error;
}

async function eachIn(
  directory: string,
  read: (name: string, path: string) => Promise<FolderEntry[]>,
): Promise<FolderEntry[]> {
  const names = (await namesIn(directory)).filter((name) => !name.startsWith('.'));
  return (await Promise.all(names.map((name) => read(name, join(directory, name)).catch(unlessForbidden)))).flat();
}

function releasesOf(name: string, directory: string): Promise<FolderEntry[]> {
  return eachIn(directory, async (entry, entryPath) => {
    if (!parseVersion(entry)) return zipAt(directory, entry).filter((zip) => zip.name === name);
    return eachIn(entryPath, async (platform, path) => {
      const holdsProvider = (await namesIn(path)).some((file) => file.startsWith('terraform-provider-'));
      if (!holdsProvider || !PlatformSchema.safeParse(platform).success) return [];
      return found(entry, { kind: 'terraform', name, platform, path, packed: false });
    });
  });
}

export async function scanFolder(directory: string): Promise<FolderEntry[]> {
  const siblings = await namesIn(directory);
  return eachIn(directory, async (host, hostPath) => {
    if (/^(resource|pulumi-resource|terraform-provider|cpython)-/.test(host))
      return flatEntry(directory, host, siblings);
    return eachIn(hostPath, (namespace, namespacePath) =>
      eachIn(namespacePath, async (type, typePath) => {
        const releases = await releasesOf(type.toLowerCase(), typePath);
        return releases.map((each) => ({ ...each, host: host.toLowerCase(), namespace: namespace.toLowerCase() }));
      }),
    );
  });
}
