// The format of updraft.lock.json.
import { z } from 'zod';
import { messageOf } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { NameSchema, Sha256Schema } from '../model/names.ts';
import { hasVersions, PlatformSchema } from '../model/pins.ts';
import { own } from '../model/values.ts';
import { nameOf } from './names.ts';
import { parseVersion } from './versions.ts';

export const LOCK_FILE = 'updraft.lock.json';

export const HashesSchema = z.record(PlatformSchema, Sha256Schema);
export type Hashes = z.infer<typeof HashesSchema>;

const LockEntrySchema = z.strictObject({
  source: z.string().max(2000),
  version: z.string().refine((text) => parseVersion(text) === text, 'expected a whole version, such as 3.7.2'),
  /** The hash of the plugin's content, for each platform whose files have been seen. */
  sha256: HashesSchema,
  /** The hashes of the release's archives. They vouch for a platform whose files have not been seen yet. */
  archives: HashesSchema.default({}),
  /** This version was added because a run asks for it, so it stays although the program does not name it. */
  added: z.literal(true).optional(),
});
export type LockEntry = z.infer<typeof LockEntrySchema>;

/** The key of a package's main pin is the package. That of any other version is `PACKAGE@VERSION`. */
export type Lock = Record<string, LockEntry>;

export const versionKey = (packageName: string, version: string): string => `${packageName}@${version}`;
export const packageOfKey = (key: string): string => key.replace(/@.*/s, '');

/** A version of a Pulumi plugin that a run asks for, although nothing on the user's machine names it. */
export interface AddedVersion {
  package: string;
  version: string;
  downloadUrl?: string | undefined;
}

export const addedIn = (lock: Lock): AddedVersion[] =>
  Object.entries(lock).flatMap(([key, { added, version }]) => (added ? { package: packageOfKey(key), version } : []));

/** The entry that holds this version, under either key. */
export const entryOfVersion = (lock: Lock, packageName: string, version: string): LockEntry | undefined =>
  [own(lock, versionKey(packageName, version)), own(lock, packageName)].find((entry) => entry?.version === version);

const LockedModuleSchema = z.strictObject({
  /** For a module from a registry: the version that was chosen, and where in its package the registry says it is. */
  version: z.string().max(200).optional(),
  folder: z.string().max(1000).optional(),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/)
    .optional(),
  /** The hash of the package's files. */
  sha256: Sha256Schema,
});
export type LockedModule = z.infer<typeof LockedModuleSchema>;

/** The keys are sources of HCL modules, each followed by its version constraint if it has one. */
export type LockedModules = Record<string, LockedModule>;

/** The version of each Python package that requirements.txt leaves open, or the commit of one from git. */
export type LockedPackages = Record<string, string>;

export interface LockFile {
  plugins: Lock;
  modules: LockedModules;
  pythonPackages: LockedPackages;
}

export const LockFileSchema = z
  .strictObject({
    v: FormatVersion,
    plugins: z.record(z.string(), LockEntrySchema),
    modules: z.record(z.string(), LockedModuleSchema).default({}),
    pythonPackages: z.record(NameSchema, z.string().regex(/^[\w.!+-]{1,200}$/, 'expected a version')).default({}),
  })
  .superRefine(({ plugins }, context) => {
    for (const [key, { source, version }] of Object.entries(plugins)) {
      const packageName = packageOfKey(key);
      const keys = [packageName, ...(hasVersions(packageName) ? [versionKey(packageName, version)] : [])];
      if (!NameSchema.safeParse(packageName).success || !keys.includes(key)) {
        const message = "expected a package's name, or a Pulumi plugin's name with @ and the entry's version";
        context.addIssue({ code: 'custom', message, path: ['plugins', key] });
        continue;
      }
      try {
        nameOf(packageName, source);
      } catch (error) {
        context.addIssue({ code: 'custom', message: messageOf(error), path: ['plugins', key, 'source'] });
      }
    }
  });

const sorted = <T>(map: Record<string, T>): [string, T][] => Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));

/** The same lock always gives the same text. */
export function formatLock(lock: Lock, lockedModules: LockedModules = {}, packages: LockedPackages = {}): string {
  const plugins = sorted(lock).map(([key, { source, version, sha256, archives, added }]) => [
    key,
    {
      source,
      version,
      added,
      sha256: Object.fromEntries(sorted(sha256)),
      ...(Object.keys(archives).length > 0 && { archives: Object.fromEntries(sorted(archives)) }),
    },
  ]);
  const modules = sorted(lockedModules).map(([key, { version, folder, commit, sha256 }]) => [
    key,
    { version, folder, commit, sha256 },
  ]);
  const file = {
    v: FORMAT_VERSION,
    plugins: Object.fromEntries(plugins),
    ...(modules.length > 0 && { modules: Object.fromEntries(modules) }),
    ...(Object.keys(packages).length > 0 && { pythonPackages: Object.fromEntries(sorted(packages)) }),
  };
  return `${JSON.stringify(file, null, 2)}\n`;
}
