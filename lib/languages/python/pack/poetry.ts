// A project with a poetry.lock. Poetry itself is not run: each locked package is installed from its own source, and
// checked against its locked hashes.
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { readText, readToml } from './files.ts';
import { type Locked, readPoetryProject } from './poetry-lock.ts';
import type { PythonProject } from './project.ts';
import type { Target } from './target.ts';
import type { Batch, Resolution, Toolchain } from './toolchain.ts';

type Source = NonNullable<Locked['source']>;

const LoginsSchema = z.object({
  'http-basic': z
    .record(z.string(), z.object({ username: z.string().optional(), password: z.string().optional() }))
    .default({}),
});

/** An index's URL, with the login that Poetry has for it in its variables or its files. */
function withLogin({ url, reference: name }: Source, folder: string, environment: NodeJS.ProcessEnv): string {
  const { POETRY_CONFIG_DIR, XDG_CONFIG_HOME, HOME: home = homedir() } = environment;
  const usual = [XDG_CONFIG_HOME || join(home, '.config'), join(home, 'Library/Application Support')];
  const settings = POETRY_CONFIG_DIR ? [POETRY_CONFIG_DIR] : usual.map((each) => join(each, 'pypoetry'));
  const files = [...settings.map((each) => join(each, 'auth.toml')), join(folder, 'poetry.toml')];
  const stored = files.map((file) => readToml(folder, file, LoginsSchema)['http-basic'][name]).find(Boolean);
  const variable = `POETRY_HTTP_BASIC_${name.toUpperCase().replace(/\W/g, '_')}`;
  const username = environment[`${variable}_USERNAME`] ?? stored?.username;
  const password = environment[`${variable}_PASSWORD`] ?? stored?.password;
  const address = URL.parse(url);
  if (!address || password === undefined) return url;
  return Object.assign(address, {
    username: encodeURIComponent(username ?? ''),
    password: encodeURIComponent(password),
  }).href;
}

function lineOf({ name, version, source, files = [] }: Locked, folder: string): string {
  const hashes = files.map(({ hash }) => ` --hash=${hash}`).join('');
  const inside = source?.subdirectory ? `#subdirectory=${source.subdirectory}` : '';
  switch (source?.type) {
    case 'directory':
      return `-e ${pathToFileURL(resolve(folder, source.url))}`;
    case 'file':
      return `${name} @ ${pathToFileURL(resolve(folder, source.url))}${inside}${hashes}`;
    case 'url':
      return `${name} @ ${source.url}${inside}${hashes}`;
    case 'git':
      // git's short form, HOST:PATH, is no URL.
      return `${name} @ git+${source.url.replace(/^([^/:]+):(?!\/\/)/, 'ssh://$1/')}@${source.resolved_reference ?? source.reference}${inside}`;
    default:
      return `${name}==${version}${hashes}`;
  }
}

export function poetryProject(
  { root, list, omitted }: PythonProject,
  target: Target,
  environment: NodeJS.ProcessEnv,
): Toolchain {
  const folder = dirname(list);

  async function resolveLock(): Promise<Resolution> {
    const { packages: all, ...rest } = readPoetryProject(root, list, target);
    const packages = all.filter(({ name }) => !omitted.includes(name));
    // Building a package needs others. In a project that takes nothing from PyPI, they come from its first index.
    const forBuilds = packages.every(({ source }) => source)
      ? packages.find(({ source }) => source?.type === 'legacy')?.source
      : undefined;
    const indexOf = ({ source }: Locked): Source | undefined => (source?.type === 'legacy' ? source : forBuilds);
    const indexes = new Map(packages.map(indexOf).map((index) => [index?.url, index]));
    const batches = [...indexes].map(([url, index]): Batch => {
      const lines = packages.filter((each) => indexOf(each)?.url === url).map((each) => lineOf(each, folder));
      const variables = index && { UV_INDEX: withLogin(index, folder, environment) };
      return { file: 'requirements.txt', text: lines.sort().join('\n'), cwd: folder, args: [], environment: variables };
    });
    const localPaths = packages.flatMap(({ source }) =>
      source?.type === 'directory' || source?.type === 'file' ? resolve(folder, source.url) : [],
    );
    return { batches, localPaths, ...rest };
  }

  return { inputs: async () => [list, join(folder, 'pyproject.toml')].map(readText), resolve: resolveLock };
}
