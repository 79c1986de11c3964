// Finds the platforms that a package's native code runs on. Platforms are spelt as Node.js spells them, such as
// `linux-x64`.
import { closeSync, openSync, readSync } from 'node:fs';
import { reading } from '../../../bundles/directory.ts';
import type { PackageFile } from './package-file.ts';

const HEADER_BYTES = 4096;
const ELF_CPUS: Record<number, string> = { 3: 'ia32', 40: 'arm', 62: 'x64', 183: 'arm64' };
const MACH_CPUS: Record<number, string> = { 16777223: 'x64', 16777228: 'arm64' };
const PE_CPUS: Record<number, string> = { 332: 'ia32', 34404: 'x64', 43620: 'arm64' };
const NODE_WORDS: Record<string, string> = { amd64: 'x64', 386: 'ia32', windows: 'win32' };

export interface Platform {
  os: string;
  cpu: string;
}

/** Converts from Terraform's spelling, such as `linux_amd64`, which the service uses. */
export function nodePlatform(platform: string): Platform {
  const [os = '', cpu = ''] = platform.split('_').map((word) => NODE_WORDS[word] ?? word);
  return { os, cpu };
}

export const platformName = ({ os, cpu }: Platform): string => `${os}-${cpu}`;

/** Applies npm's rule for `os` and `cpu`: `!name` excludes, and any other entry makes it a list of what is allowed. */
function allows(list: string[], word: string): boolean {
  if (list.includes(`!${word}`)) return false;
  return list.includes(word) || list.includes('any') || list.every((each) => each.startsWith('!'));
}

export const declaresSupport = ({ os, cpu }: PackageFile, platform: Platform): boolean =>
  allows(os, platform.os) && allows(cpu, platform.cpu);

/** Reads from its header what a `.node` file was built for. The list is empty unless the file is ELF, Mach-O or PE. */
export function platformsOfBinary(file: string): string[] {
  const header = Buffer.alloc(HEADER_BYTES);
  const descriptor = reading(file, () => openSync(file, 'r'));
  readSync(descriptor, header);
  closeSync(descriptor);
  const named = (os: string, cpu = 'other'): string => platformName({ os, cpu });
  switch (header.toString('hex', 0, 4)) {
    case '7f454c46':
      return [named(header[7] === 9 ? 'freebsd' : 'linux', ELF_CPUS[header.readUInt16LE(18)])];
    case 'cffaedfe':
      return [named('darwin', MACH_CPUS[header.readUInt32LE(4)])];
    case 'cafebabe':
      return Array.from({ length: Math.min(header.readUInt32BE(4), 8) }, (_, at) =>
        named('darwin', MACH_CPUS[header.readUInt32BE(8 + 20 * at)]),
      );
  }
  if (header.toString('latin1', 0, 2) !== 'MZ') return [];
  return [named('win32', PE_CPUS[header.readUInt16LE(Math.min(header.readUInt32LE(60) + 4, HEADER_BYTES - 2))])];
}
