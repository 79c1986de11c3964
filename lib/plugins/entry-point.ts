// Finds a plugin's entry point: which of its files is run, and what runs it.

import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { namesIn, statIfPresent } from '../disk/folders.ts';
import { decodeLoosely } from '../encoding/text.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { isTerraformPackage, localPackageName } from '../model/names.ts';

export interface EntryPoint {
  file: string;
  /** An executable has none. */
  runtime?: 'nodejs' | 'python' | 'yaml';
  /** The version that a plugin in YAML gives itself. */
  version?: string;
}

export const MANIFESTS = ['PulumiPlugin.yaml', 'PulumiPlugin.yml'];
const ManifestSchema = z.object({
  runtime: z.union([z.string(), z.object({ name: z.string() })]),
  version: z.coerce.string().optional(),
});
const PackageSchema = z.object({ main: z.string().default('index.js') });

async function readSettings<T>(label: string, directory: string, name: string, schema: z.ZodType<T>): Promise<T> {
  try {
    // The YAML parser also reads package.json. It is loaded lazily because most workers never need it.
    const { parse } = await import('yaml');
    return schema.parse(parse(decodeLoosely(await readFile(join(directory, name))), { logLevel: 'error' }));
  } catch (error) {
    const detail = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new UserError(`Cannot read ${name} of ${label}`, detail);
  }
}

async function nodeEntry(label: string, directory: string, names: string[]): Promise<EntryPoint> {
  const { main } = names.includes('package.json')
    ? await readSettings(label, directory, 'package.json', PackageSchema)
    : PackageSchema.parse({});
  for (const candidate of [main, `${main}.js`, posix.join(main, 'index.js')]) {
    const file = join(directory, candidate);
    if ((await statIfPresent(file))?.isFile()) return { file, runtime: 'nodejs' };
  }
  throw new UserError(
    `The main file of ${label}, ${main}, is missing`,
    'Build the plugin first, and check "main" in its package.json and that no ignore file leaves it out.',
  );
}

/** `label` is how errors name the plugin, such as `the plugin toy in plugins/toy`. */
export async function entryPointIn(directory: string, packageName: string, label: string): Promise<EntryPoint> {
  const names = await namesIn(directory);
  if (isTerraformPackage(packageName)) {
    const providers = names.filter((name) => name.startsWith('terraform-provider-'));
    // The binary has the shortest name. The others are its signature or its manifest.
    const [binary] = providers.sort((a, b) => a.length - b.length);
    if (binary) return { file: join(directory, binary) };
    throw new UserError(`There is nothing to run in ${label}`, 'Its folder must hold a terraform-provider-* file.');
  }
  const binary = `pulumi-resource-${localPackageName(packageName)}`;
  if (names.includes(binary)) return { file: join(directory, binary) };
  const manifest = MANIFESTS.find((name) => names.includes(name));
  const remedy = `Its folder must hold the executable ${binary}, or a PulumiPlugin.yaml whose runtime is nodejs, python or yaml.`;
  if (!manifest) throw new UserError(`There is nothing to run in ${label}`, remedy);
  const { runtime, version } = await readSettings(label, directory, manifest, ManifestSchema);
  const name = typeof runtime === 'string' ? runtime : runtime.name;
  if (name === 'yaml') return { file: join(directory, manifest), runtime: 'yaml', version };
  if (name === 'python') {
    if (names.includes('__main__.py')) return { file: join(directory, '__main__.py'), runtime: 'python' };
    throw new UserError(`There is no __main__.py in ${label}`, 'Add one that starts the plugin.');
  }
  if (name !== 'nodejs') throw new UserError(`Workers cannot run ${label}, whose runtime is ${name}`, remedy);
  return nodeEntry(label, directory, names);
}
