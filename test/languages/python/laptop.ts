// Python projects on a make-believe laptop, packed in process by the real uv from small wheels that the tests make.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { directoryFiles } from '../../../lib/bundles/directory.ts';
import { bundleContents } from '../../../lib/bundles/open.ts';
import { unpackBundle } from '../../../lib/bundles/unpack.ts';
import { loadProgram } from '../../../lib/languages/load.ts';
import { packer } from '../../../lib/languages/python/packer.ts';
import { PYTHON_BIN, pythonEnvironment } from '../../support/python.ts';
import { temporaryFolder } from '../../support/service.ts';

export const PROJECT = { 'Pulumi.yaml': 'name: app\nruntime: python\n', '__main__.py': 'import pulumi\n' };

export const under = (folder: string, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

/** A wheel, by its file name. Its one module has the `VERSION` and the `TAG`. */
export function wheel(name: string, version = '1.0.0', { requires = [], tag = 'py3-none-any', files = {} } = {}) {
  const module = name.replaceAll('-', '_');
  const info = `${module}-${version}.dist-info`;
  const extras = requires.flatMap((each) => /extra == "(.*)"/.exec(each)?.[1] ?? []);
  const fields = [
    ...requires.map((each) => `Requires-Dist: ${each}`),
    ...extras.map((each) => `Provides-Extra: ${each}`),
  ];
  const members = {
    ...under(module, { '__init__.py': `VERSION = "${version}"\nTAG = "${tag}"\n`, ...files }),
    [`${info}/METADATA`]: ['Metadata-Version: 2.1', `Name: ${name}`, `Version: ${version}`, ...fields, ''].join('\n'),
    [`${info}/WHEEL`]: `Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ${tag}\n`,
  };
  const record = [...Object.keys(members), `${info}/RECORD`].map((path) => `${path},,\n`).join('');
  const entries = Object.entries<string>({ ...members, [`${info}/RECORD`]: record });
  const bytes = zipSync(Object.fromEntries(entries.map(([path, text]) => [path, strToU8(text)])), {
    mtime: '2020-01-02',
  });
  return { [`${module}-${version}-${tag}.whl`]: bytes };
}

/** The SDK of a provider. */
export const providerWheel = (name: string, version: string, requires = [], plugin = {}) =>
  wheel(`pulumi-${name}`, version, {
    requires: ['pulumi', ...requires],
    files: { 'pulumi-plugin.json': JSON.stringify({ resource: true, name, version, ...plugin }) },
  });

/** A package in a folder, which uv builds with no download. */
export const localPackage = (name: string, code = '', dependencies = []) => ({
  'pyproject.toml': `[project]\nname = "${name}"\nversion = "0.1.0"\ndependencies = ${JSON.stringify(dependencies)}\n[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n`,
  [`src/${name.replaceAll('-', '_')}/__init__.py`]: code,
});

/** What the packer reads of a virtualenv. */
export const virtualenv = (minor: string, versions = {}) => ({
  'pyvenv.cfg': `version = ${minor}.1\n`,
  ...Object.fromEntries(
    Object.entries(versions).map(([name, version]) => [
      `lib/python${minor}/site-packages/${name.replaceAll('-', '_')}-${version}.dist-info/METADATA`,
      '',
    ]),
  ),
});

/** The project is the folder `project` of the disk, and packages come from the folder `index`, which has a small SDK. */
export function laptop(files, wheels = {}, { project = 'app' } = {}) {
  const disk = realpathSync(temporaryFolder());
  const [root, index] = [join(disk, project), join(disk, 'index')];
  const store = new Map<string, Uint8Array>();
  const variables = { ...process.env, ...pythonEnvironment(), PIP_FIND_LINKS: index, UV_FIND_LINKS: index };

  /** The paths start at the project. */
  function write(more) {
    for (const [name, content] of Object.entries<string>(more)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), content);
    }
  }
  const publish = (more) => write(under(`${'../'.repeat(project.split('/').length)}index`, more));

  const hostWith = (said: string[], environment = {}, options = {}) => ({
    root,
    files: directoryFiles(root),
    home: join(disk, 'home'),
    platform: 'linux_amd64',
    isLocal: false,
    lockMode: 'use',
    environment: { ...variables, ...environment },
    hasBundle: async (hash) => store.has(hash),
    uploadBundle: async (hash, bytes) => store.set(hash, bytes),
    note: (text) => said.push(text),
    report: (each) => said.push(`${each.summary}. ${each.detail}`),
    ...options,
  });

  /** From the top of the disk. */
  async function pathsUsed() {
    const host = hostWith([]);
    return (await packer.pathsUsed(host, loadProgram(host.files))).map((path) => relative(disk, path));
  }

  async function pack({ kind = 'up', statePlugins = [], environment = {}, ...options } = {}) {
    const said: string[] = [];
    const host = hostWith(said, environment, options);
    const { requirements, sent } = await packer.pack(host, loadProgram(host.files), { kind, statePlugins });
    const [own = [], packed = []] = [sent?.bundle, sent?.dependencies].map(
      (hash) => hash && bundleContents(store.get(hash)).files,
    );

    /** Runs code beside the unpacked bundles, with their packages on the path, and gives what it prints. */
    async function run(code: string) {
      const copy = temporaryFolder();
      for (const hash of [sent.bundle, sent.dependencies]) await unpackBundle(store.get(hash), copy);
      const start = 'import site; site.addsitedir(".updraft/site-packages")';
      const printed = execFileSync(join(PYTHON_BIN, 'python3'), ['-S', '-c', `${start}\n${code}`], {
        cwd: copy,
        encoding: 'utf8',
      });
      return printed.trim().replaceAll(`${realpathSync(copy)}/`, '');
    }
    return {
      ...sent,
      requirements,
      python: requirements.find((each) => each.package === 'pulumi-python')?.constraint,
      own: own.map(({ path }) => path),
      packages: packed.flatMap(({ path }) => /([^/]+)\.dist-info\/METADATA$/.exec(path)?.[1] ?? []),
      text: [...own, ...packed].map(({ read }) => Buffer.from(read()).toString()).join('\n'),
      said: said.join('\n'),
      run,
    };
  }

  /** What a pack that must fail says. */
  const refusal = (options = {}) =>
    pack(options).then(
      () => 'It was not refused',
      (error) =>
        error.diagnostics
          .map(({ summary, detail, range }) => `${range ? `${range.file}:${range.line}: ` : ''}${summary}. ${detail}`)
          .join('\n'),
    );

  write({ ...PROJECT, ...files });
  publish({ ...wheel('pulumi', '3.248.0'), ...wheels });
  return { disk, root, index, variables, write, publish, pack, pathsUsed, refusal };
}
