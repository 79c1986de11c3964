// A Python project on Pulumi's real SDK, with the toy plugin. Its packages come from the wheels that `npm run tools`
// has downloaded, and its interpreter from a plugin directory.
import { readdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { makeProject } from './cli.ts';
import { temporaryFolder } from './service.ts';
import { toolPath } from './tools.ts';
import { installToy } from './toy.ts';

/** For `describeWith`. */
export const PYTHON_TOOLS = ['uv', 'python3'];

const tools = dirname(dirname(toolPath('uv')));
export const WHEELS = join(tools, 'python/wheels');
/** It has `uv`, `python3`, and a `pulumi` with Python's language host beside it. */
export const PYTHON_BIN = join(tools, 'envs/python/bin');

const interpreterArchive = () =>
  join(tools, 'python', readdirSync(join(tools, 'python')).find((name) => name.startsWith('cpython-')) ?? '');

let cache: string | undefined;

/** Under these variables uv reads none of this machine's settings, and finds nothing but the wheels. */
export function pythonEnvironment() {
  cache ??= temporaryFolder();
  const inherited = Object.keys(process.env).filter((name) => /^(UV_|PIP_|POETRY_|VIRTUAL_ENV$)/.test(name));
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: [PYTHON_BIN, process.env.PATH].join(delimiter),
    XDG_CONFIG_HOME: cache,
    XDG_CONFIG_DIRS: cache,
    UV_CACHE_DIR: join(cache, 'uv'),
    UV_OFFLINE: '1',
    UV_PYTHON_DOWNLOADS: 'never',
    PIP_CONFIG_FILE: '/dev/null',
    PIP_NO_INDEX: '1',
    PIP_FIND_LINKS: WHEELS,
  };
}

export function makePythonProject(service, name: string, files = {}) {
  const scratch = temporaryFolder();
  const plugins = join(scratch, 'plugins');
  installToy(plugins);
  symlinkSync(interpreterArchive(), join(plugins, interpreterArchive().split('/').at(-1)));
  const usual = {
    'Pulumi.yaml': `name: ${name}\nruntime: python\npackages: { toy: toy@1.0.0 }\n`,
    'requirements.txt': 'pulumi>=3.0.0,<4.0.0\n',
    '.python-version': '3.12\n',
  };
  const project = makeProject(service, { ...usual, ...files }, { ...pythonEnvironment(), UPDRAFT_PLUGIN_DIR: plugins });
  return { ...project, scratch, plugins };
}
