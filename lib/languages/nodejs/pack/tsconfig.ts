// Gathers the files that a tsconfig extends. In a monorepo they are often outside the project, so copies go into the
// bundle, and the references to them are rewritten.

import { readFileSync } from 'node:fs';
import { basename, dirname, posix, relative, resolve } from 'node:path';
import { unlessAbsent } from '../../../bundles/directory.ts';
import type { PackedFile } from '../../../bundles/pack.ts';
import { insidePath } from '../../../bundles/paths.ts';
import { decodeLoosely } from '../../../encoding/text.ts';
import { packageNameIn } from './package-file.ts';
import { LINKED_FOLDER } from './packages.ts';

/** `require` is ts-node's list of modules to load first. */
const REFERENCES = /"(?:extends|require)"\s*:\s*(?:"[^"]*"|\[[^\]]*\])/g;
const VALUE = /(?<=[:,[]\s*)"([^"]*)"/g;

const readIfFile = (file: string): Buffer | undefined =>
  unlessAbsent(file, () => (file.endsWith('.json') ? readFileSync(file) : undefined));

/** Gives the files to send in place of those on disk, where those are, and the packages that they name. */
export function gatherTsconfig(
  root: string,
  path: string,
): { files: PackedFile[]; locations: string[]; packages: string[] } {
  const files: PackedFile[] = [];
  const packages: string[] = [];
  const places = new Map<string, string>();

  function take(location: string): string | undefined {
    const original = readIfFile(location);
    if (!original || places.has(location)) return places.get(location);
    const outside = `${LINKED_FOLDER}/${places.size}.${basename(location)}`;
    const place = insidePath(relative(root, location)) ?? outside;
    places.set(location, place);
    const moved = (quoted: string, specifier: string): string => {
      const name = packageNameIn(specifier) ?? packageNameIn(specifier.split('node_modules/')[1] ?? '');
      if (name) packages.push(name);
      const target = resolve(dirname(location), specifier);
      const found = specifier.startsWith('.') ? (take(target) ?? take(`${target}.json`)) : undefined;
      if (found === undefined || (place !== outside && !found.startsWith(`${LINKED_FOLDER}/`))) return quoted;
      return JSON.stringify(`./${posix.relative(posix.dirname(`/${place}`), `/${found}`)}`);
    };
    const text = decodeLoosely(original);
    const changed = text.replace(REFERENCES, (reference) => reference.replace(VALUE, moved));
    const bytes = changed === text ? original : Buffer.from(changed);
    files.push({ path: place, size: bytes.length, executable: false, read: () => bytes });
    return place;
  }

  take(resolve(root, path));
  return { files, locations: [...places.keys()], packages };
}
