// The format of updraft.lock.json.
import { z } from 'zod';
import { messageOf } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { NameSchema, Sha256Schema } from '../model/names.ts';
import { PlatformSchema } from '../model/pins.ts';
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
});
export type LockEntry = z.infer<typeof LockEntrySchema>;

/** The keys are packages. */
export type Lock = Record<string, LockEntry>;

export const LockFileSchema = z
  .strictObject({ v: FormatVersion, plugins: z.record(NameSchema, LockEntrySchema) })
  .superRefine(({ plugins }, context) => {
    for (const [packageName, { source }] of Object.entries(plugins)) {
      try {
        nameOf(packageName, source);
      } catch (error) {
        context.addIssue({ code: 'custom', message: messageOf(error), path: ['plugins', packageName, 'source'] });
      }
    }
  });

const sorted = <T>(map: Record<string, T>): [string, T][] => Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));

/** The same lock always gives the same text. */
export function formatLock(lock: Lock): string {
  const plugins = sorted(lock).map(([packageName, { source, version, sha256, archives }]) => [
    packageName,
    {
      source,
      version,
      sha256: Object.fromEntries(sorted(sha256)),
      ...(Object.keys(archives).length > 0 && { archives: Object.fromEntries(sorted(archives)) }),
    },
  ]);
  return `${JSON.stringify({ v: FORMAT_VERSION, plugins: Object.fromEntries(plugins) }, null, 2)}\n`;
}
