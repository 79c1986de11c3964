// Reads the packages that uv has installed in a folder, from the `.dist-info` folder of each.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type PackedFile, packedText } from '../../../bundles/pack.ts';
import { insidePath, SITE_PACKAGES } from '../../../bundles/paths.ts';
import { isExecutable } from '../../../bundles/zip.ts';
import { withoutCredentials } from './credentials.ts';
import { canonicalName, parseRequirement } from './specifiers.ts';

export interface Distribution {
  name: string;
  version: string;
  /** The names of the packages that it may need, whatever the platform and the extras. */
  requires: string[];
  /** The top-level modules that its files make. */
  modules: string[];
  /** Its wheel was compiled for the libraries of the one machine that built it. */
  isMachineBound: boolean;
  /** With their paths in the bundle. */
  files: PackedFile[];
  /** Its `pulumi-plugin.json`, unless it is editable. */
  pluginFile: string | undefined;
  /** The code of an editable package stays where the user has it. `roots` are the folders that it is imported from. */
  editable?: { folder: string; roots: string[] };
}

/** These tell of this machine: its paths, its Python, and URLs that may hold a password. */
const OF_THIS_MACHINE = /^bin\/|\.dist-info\/(direct_url\.json|uv_\w+\.json|REQUESTED|RECORD)$|(^|\/)__pycache__\//;

export const labelOf = ({ name, version }: Distribution): string => `${name} ${version}`;

/** An editable package leads to its code by a `.pth` file of folders, or by a module that maps names to paths. */
function importRootsOf(site: string, paths: string[]): string[] {
  return paths.flatMap((path) => {
    const text = /\.(pth|py)$/.test(path) ? readFileSync(join(site, path), 'utf8') : '';
    if (path.endsWith('.pth')) return text.split('\n').filter(isAbsolute);
    const pairs = [...text.matchAll(/['"]([\w.]+)['"][:,] ['"](\/[^'"]+?)(?:\/__init__\.py)?['"]/g)];
    return pairs.map(([, module = '', place = '']) => module.split('.').reduce((folder) => dirname(folder), place));
  });
}

function readDistribution(site: string, info: string): Distribution {
  const read = (name: string): string =>
    existsSync(join(site, info, name)) ? readFileSync(join(site, info, name), 'utf8') : '';
  const metadata = read('METADATA');
  const [headers = ''] = metadata.split(/\r?\n\r?\n/, 1);
  const field = (name: string): string[] =>
    [...headers.matchAll(new RegExp(`^${name}: *(.*)$`, 'gm'))].map(([, value = '']) => value.trim());
  const record = read('RECORD')
    .split(/\r?\n/)
    .map((line) => ({
      line,
      path: line
        .replace(/,[^,]*,\d*$/, '')
        .replace(/^"(.*)"$/, '$1')
        .replaceAll('""', '"'),
    }))
    .filter(({ path }) => path && insidePath(path) === path && !OF_THIS_MACHINE.test(path));
  const origin = JSON.parse(read('direct_url.json') || '{}') as { url: string; dir_info?: { editable?: boolean } };
  const editable = origin.dir_info?.editable
    ? {
        folder: join(fileURLToPath(origin.url), '.'),
        roots: [
          ...new Set(
            importRootsOf(
              site,
              record.map(({ path }) => path),
            ),
          ),
        ],
      }
    : undefined;
  const kept = record.filter(({ path }) => !editable || path.startsWith(`${info}/`));

  const made = new Map([
    [`${info}/METADATA`, metadata.replace(/^Requires-Dist:.*/gm, withoutCredentials)],
    [
      `${info}/RECORD`,
      kept
        .map(({ line }) => `${line}\n`)
        .sort()
        .join(''),
    ],
  ]);
  const paths = kept.map(({ path }) => path).filter((path) => !made.has(path));
  const files = paths.flatMap((path): PackedFile[] => {
    const stats = statSync(join(site, path), { throwIfNoEntry: false });
    const read = (): Uint8Array => readFileSync(join(site, path));
    return stats?.isFile()
      ? [{ path: posix.join(SITE_PACKAGES, path), size: stats.size, executable: isExecutable(stats.mode), read }]
      : [];
  });
  const plugin = paths.find((path) => /^[^/]+\/pulumi-plugin\.json$/.test(path));
  return {
    name: canonicalName(field('Name')[0] ?? info),
    version: field('Version')[0] ?? '',
    requires: field('Requires-Dist').flatMap((each) => parseRequirement(each)?.name ?? []),
    modules: [...new Set(paths.flatMap((path) => /^\w+(?=\/|\.py$|\..*so$)/.exec(path) ?? []))],
    isMachineBound: /^Tag: .*-linux_/m.test(read('WHEEL')) && !/^Tag: .*-manylinux/m.test(read('WHEEL')),
    files: [...files, ...[...made].map(([path, text]) => packedText(posix.join(SITE_PACKAGES, path), text))],
    pluginFile: plugin && join(site, plugin),
    editable,
  };
}

export function readDistributions(site: string): Distribution[] {
  const infos = readdirSync(site).filter((name) => name.endsWith('.dist-info'));
  return infos.sort().map((info) => readDistribution(site, info));
}

/** These packages and all that they need, nearest first. */
export function withNeeded(first: Distribution[], all: Distribution[]): Distribution[] {
  const byName = new Map(all.map((each) => [each.name, each]));
  const reached = new Set(first);
  for (const { requires } of reached)
    for (const next of requires.flatMap((name) => byName.get(name) ?? [])) reached.add(next);
  return [...reached];
}
