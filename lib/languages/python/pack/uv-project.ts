// A project with a uv.lock. uv exports it with the address and the hash of each wheel, so every package comes from the
// index that it was locked from.
import { dirname, join, resolve } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { z } from 'zod';
import { readText } from './files.ts';
import type { PythonProject } from './project.ts';
import type { Resolution, Toolchain } from './toolchain.ts';
import type { Uv } from './uv.ts';

const PlaceSchema = z.looseObject({ path: z.string().optional() });
const ExportSchema = z.looseObject({
  packages: z
    .array(
      z.looseObject({
        name: z.string(),
        directory: PlaceSchema.optional(),
        archive: PlaceSchema.optional(),
        sdist: PlaceSchema.optional(),
        wheels: z.array(PlaceSchema).optional(),
      }),
    )
    .default([]),
});

export function uvProject({ list, folder, pyproject, omitted }: PythonProject): Toolchain {
  // The paths in an export start at the workspace's root, or in later releases of uv where it is run.
  const cwd = dirname(list);
  const files = [list, pyproject ?? [], join(cwd, 'pyproject.toml'), join(cwd, 'uv.toml')].flat();

  async function resolveLock(uv: Uv): Promise<Resolution> {
    const exported = async (...flags: string[]): Promise<z.infer<typeof ExportSchema>> => {
      const args = ['export', '--project', folder, '--format', 'pylock.toml', ...flags];
      return ExportSchema.parse(parse(await uv.run({ cwd, args })));
    };
    const all = await exported('--locked');
    const needed = new Set((await exported('--frozen', '--no-dev')).packages.map(({ name }) => name));
    const packages = all.packages.filter(({ name }) => !omitted.includes(name));
    for (const { directory, archive, sdist, wheels = [] } of packages) {
      for (const place of [directory, archive, sdist, ...wheels])
        if (place?.path !== undefined) place.path = resolve(cwd, place.path);
      if (directory) directory.editable = true;
    }
    return {
      // uv finds the credentials of the project's indexes by the folder that it is run in.
      batches: [
        {
          file: 'pylock.toml',
          text: stringify({ ...all, 'requires-python': undefined, packages }),
          cwd: folder,
          args: [],
        },
      ],
      localPaths: packages.flatMap(({ directory, archive }) => directory?.path ?? archive?.path ?? []),
      development: packages.map(({ name }) => name).filter((name) => !needed.has(name)),
      importRoots: [],
    };
  }

  return { inputs: async () => [folder, files.map(readText)], resolve: resolveLock };
}
