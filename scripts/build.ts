// Bundles the entry points into dist/. `npm run build` builds all that changed; `npm run build -- cli api` only those.
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { cachedCodeOf, cachePathOf, labelled } from '../lib/cli/code-cache.ts';

/** The parts that a runtime plays, as lib/languages/roles.ts has them. Each is a file that exports its own name. */
const ROLES = ['loader', 'gatherer', 'packer', 'runner', 'generator', 'scaffolder'] as const;
type Role = (typeof ROLES)[number];

interface Entry {
  source: string;
  output: string;
  /** Large packages that the entry seldom needs. They are not bundled, so that they are not parsed at every start. */
  external?: string[];
  /**
   * The output is one function of `require` and `module`, with V8's code cache beside it. lib/cli/updraft.ts runs it.
   */
  precompiled?: true;
  /** The roles of the runtimes that the entry needs. By default it only loads programs. */
  roles?: Role[];
  /** Options that replace the defaults, which are for Node.js. */
  options?: BuildOptions;
}

/** What an output was made from, so that a build with nothing to do is quick. */
interface Stamp {
  startedAtMs: number;
  inputs: string[];
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const functionNames = existsSync('functions') ? readdirSync('functions').map((file) => basename(file, '.ts')) : [];

const ENTRIES = new Map<string, Entry>([
  ['launcher', { source: 'lib/cli/updraft.ts', output: 'dist/cli/updraft.js' }],
  [
    'cli',
    {
      source: 'lib/cli/main.ts',
      output: 'dist/cli/main.js',
      external: ['undici', 're2js', 'bcryptjs', '@exodus/bytes/multi-byte.js'],
      precompiled: true,
      roles: ['loader', 'gatherer', 'packer', 'generator', 'scaffolder'],
    },
  ],
  ['serve', { source: 'lib/local/serve.ts', output: 'dist/local/serve.js' }],
  ['runtime', { source: 'lib/local/lambda/bootstrap.ts', output: 'dist/local/runtime.js' }],
  ['tether', { source: 'lib/local/tether.ts', output: 'dist/local/tether.js' }],
  // The thread that runs policies goes in the coordinator's package. `policy test` starts it from there too.
  ['policy', { source: 'lib/policy/thread.ts', output: 'dist/functions/coordinator/policy.mjs' }],
  ['install', { source: 'infra/install.ts', output: 'dist/infra/install.js' }],
  ['log-reader', { source: 'infra/log-reader.ts', output: 'dist/infra/log-reader.js' }],
  ['rescue', { source: 'infra/rescue.ts', output: 'dist/infra/rescue.js' }],
  [
    'quickstart',
    { source: 'examples/quickstart/provider/index.ts', output: 'examples/quickstart/provider/dist/index.mjs' },
  ],
  [
    'console',
    {
      // The script and console.css go in the folder of the function that serves them, and so into its package.
      source: 'lib/console/main.tsx',
      output: 'dist/functions/api/console.js',
      options: { platform: 'browser', target: 'es2023', format: 'esm', banner: {}, minifyIdentifiers: true },
    },
  ],
  ...functionNames
    .filter((name) => existsSync(`functions/${name}.ts`))
    .map((name): [string, Entry] => [
      name,
      {
        source: `functions/${name}.ts`,
        output: `dist/functions/${name}/index.mjs`,
        roles: ['program', 'job', 'pool'].includes(name) ? ['runner'] : undefined,
      },
    ]),
]);

/**
 * These packages are not bundled, because they load native code or data files from their own folders. openpgp is LGPL,
 * so it must stay replaceable.
 */
const EXTERNAL = [
  '@photostructure/sqlite',
  'classic-level',
  'dynalite',
  'aws-cdk-lib',
  'cdk-nag',
  'constructs',
  'openpgp',
];
const COMMON_INPUTS = ['scripts/build.ts', 'lib/cli/code-cache.ts', 'package-lock.json', 'tsconfig.json'];
/** Bundled CommonJS packages still call `require` for Node's own modules. */
const BANNER =
  "import { createRequire as bundleRequire } from 'node:module';const require = bundleRequire(import.meta.url);";

const PRECOMPILED: BuildOptions = {
  format: 'cjs',
  banner: { js: "(function (require, module) {'use strict';" },
  footer: { js: '})' },
  // Each import() becomes a require(), which cannot load our other entry points. `CliContext.load` does that.
  supported: { 'dynamic-import': false },
  logOverride: { 'unsupported-dynamic-import': 'error' },
};

/**
 * Drops zod's translations, which are a sixth of a bundle and survive tree shaking. Its English messages are imported
 * separately.
 */
const withoutTranslations: Plugin = {
  name: 'without-translations',
  setup: ({ onLoad }) => onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents: 'export {};' })),
};

/**
 * The table of runtimes imports every role of every runtime, and esbuild bundles whatever is imported, even by
 * `import()`. So a role that the entry does not play is replaced by a stand-in that throws. One that it plays is
 * replaced by a stand-in that evaluates the real one when it is first used, so that no start pays for every language.
 * YAML reaches HCL's functions through such a stand-in too.
 */
function withOwnRoles({ roles = ['loader'] }: Entry): Plugin {
  const namespace = 'role';
  const standIn = (path: string, resolveDir: string, name: string, isPlayed: boolean) => ({
    namespace,
    path: relative('.', join(resolveDir, path)),
    pluginData: { name, isPlayed },
  });
  return {
    name: 'with-own-roles',
    setup({ onResolve, onLoad }) {
      onResolve(
        { filter: new RegExp(`^\\./(${ROLES.join('|')})\\.ts$`), namespace: 'file' },
        ({ path, importer, resolveDir }) => {
          if (!/lib\/languages\/\w+\/runtime\.ts$/.test(importer)) return undefined;
          const role = basename(path, '.ts') as Role;
          return standIn(path, resolveDir, role, roles.includes(role));
        },
      );
      onResolve({ filter: /\/hcl-functions\.ts$/, namespace: 'file' }, ({ path, resolveDir }) =>
        standIn(path, resolveDir, 'hclFunctions', true),
      );
      onLoad({ filter: /./, namespace }, ({ path, pluginData: { name, isPlayed } }) => {
        const body = isPlayed
          ? `return require('./${path}').${name}[key]`
          : `throw new Error('This bundle has no ${name}')`;
        return { contents: `export const ${name} = new Proxy({}, { get(_, key) { ${body}; } });`, resolveDir: '.' };
      });
    },
  };
}

const stampPath = (name: string): string => `dist/.stamps/${name}.json`;

function isFresh(name: string, entry: Entry): boolean {
  if (!existsSync(entry.output) || !existsSync(stampPath(name))) return false;
  if (entry.precompiled && !cachedCodeOf(entry.output, readFileSync(entry.output))) return false;
  const stamp: Stamp = JSON.parse(readFileSync(stampPath(name), 'utf8'));
  const changedAtMs = (path: string): number => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  return stamp.inputs.every((path) => changedAtMs(path) < stamp.startedAtMs);
}

/** Replaces a file in one step, because another build or a running service may be reading it. */
function replaceFile(path: string, contents: Uint8Array, mode: number): void {
  if (existsSync(path) && readFileSync(path).equals(contents)) return;
  mkdirSync(dirname(path), { recursive: true });
  const aside = `dist/.${basename(path)}.${process.pid}`;
  writeFileSync(aside, contents);
  chmodSync(aside, mode);
  renameSync(aside, path);
}

/** A code cache that holds every function. By default V8 compiles a function only when it is first called. */
function codeCacheOf(source: string, filename: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  // A cache is accepted only under the flags that were in force when it was written out.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

async function buildEntry(name: string, entry: Entry): Promise<void> {
  if (isFresh(name, entry)) return;
  const startedAtMs = Date.now();
  const { outputFiles, metafile } = await build({
    absWorkingDir: process.cwd(),
    entryPoints: [entry.source],
    outfile: entry.output,
    bundle: true,
    platform: 'node',
    target: 'node20.20',
    ...(entry.precompiled ? PRECOMPILED : { format: 'esm', banner: { js: BANNER } }),
    // The AWS SDK's ES modules shake down to the few calls that we make.
    mainFields: ['module', 'main'],
    external: [...EXTERNAL, ...(entry.external ?? [])],
    plugins: [withoutTranslations, withOwnRoles(entry)],
    // A smaller bundle starts sooner. Names are kept, so that stack traces in logs stay readable.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    logLevel: 'warning',
    ...entry.options,
    metafile: true,
    write: false,
  });
  for (const file of outputFiles) {
    if (entry.precompiled)
      replaceFile(cachePathOf(file.path), labelled(file.contents, codeCacheOf(file.text, entry.output)), 0o644);
    replaceFile(file.path, file.contents, file.text.startsWith('#!') ? 0o755 : 0o644);
  }
  const sources = Object.keys(metafile.inputs).filter((path) => !/node_modules\/|^role:/.test(path));
  const stamp: Stamp = { startedAtMs, inputs: [...COMMON_INPUTS, ...sources] };
  replaceFile(stampPath(name), Buffer.from(JSON.stringify(stamp)), 0o644);
}

const asked = process.argv.slice(2);
// The CLI cannot be run without its launcher.
if (asked.includes('cli')) asked.push('launcher');
if (asked.includes('cli') || asked.includes('coordinator')) asked.push('policy');
const unknown = asked.filter((name) => !ENTRIES.has(name));
if (unknown.length > 0) {
  console.error(`There is no entry ${unknown.join(', ')}. Choose from: ${[...ENTRIES.keys()].join(', ')}.`);
  process.exit(1);
}

await Promise.all(
  [...ENTRIES]
    .filter(([name]) => asked.length === 0 || asked.includes(name))
    .map(([name, entry]) =>
      buildEntry(name, entry).catch((error: Error) => {
        // esbuild has already printed its own errors, with their source lines.
        console.error(`Could not build ${name}${'errors' in error ? '' : `: ${error.message}`}`);
        process.exitCode = 1;
      }),
    ),
);
