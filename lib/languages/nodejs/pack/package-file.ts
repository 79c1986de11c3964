// Reads the parts of a package.json that packing needs. A field of the wrong shape counts as absent, as it does for
// Node.js.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { unlessAbsent } from '../../../bundles/directory.ts';
import { messageOf, UserError } from '../../../model/diagnostics.ts';

export const SDK = '@pulumi/pulumi';
const PACKAGE_NAME = /^(?:@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*(?=\/|$)/;

/** Gives the name of the package that a specifier such as `@scope/name/file` begins with. */
export const packageNameIn = (specifier: string): string | undefined => PACKAGE_NAME.exec(specifier)?.[0];

const Text = z.string().optional().catch(undefined);
const Texts = z.union([z.array(z.string()), z.string().transform((text) => [text])]).catch([]);
const Names = z
  .unknown()
  .transform((map) => Object.keys(map ?? {}).filter((name) => packageNameIn(name) === name))
  .catch([]);

const PackageFileSchema = z.object({
  name: Text,
  version: Text,
  main: Text,
  type: Text,
  exports: z.unknown().optional(),
  imports: z.unknown().optional(),
  files: Texts,
  os: Texts,
  cpu: Texts,
  dependencies: Names,
  optionalDependencies: Names,
  peerDependencies: Names,
  peerDependenciesMeta: Names,
  pulumi: z
    .object({
      resource: z.boolean().catch(false),
      name: Text,
      version: Text,
      server: Text,
      parameterization: z.unknown().optional(),
      runtimeDependencies: Names,
    })
    .optional()
    .catch(undefined),
});
export type PackageFile = z.infer<typeof PackageFileSchema>;

/** A folder without a package.json counts as a package that declares nothing. */
export function readPackageFile(folder: string): PackageFile {
  const file = join(folder, 'package.json');
  const bytes = unlessAbsent(file, () => readFileSync(file));
  try {
    return PackageFileSchema.parse(bytes ? JSON.parse(new TextDecoder().decode(bytes)) : {});
  } catch (error) {
    const cause = error instanceof z.ZodError ? 'It must hold an object.' : messageOf(error);
    const isWide = bytes?.includes(0);
    throw new UserError(`${file} is not valid`, isWide ? 'If it is UTF-16, save it as UTF-8.' : cause);
  }
}
