// The guard stops a Node.js program or plugin that looks for a file which was left out of its bundle. Without the
// guard, that code would conclude that the file does not exist, and might deploy something else than on the user's
// machine.
//
// The guard runs inside that code's own process. `guardSource` builds it from the source text of the functions in this
// file, so `makeCheck`, `guardFiles` and `guardModules` may use nothing but their arguments and Node's globals.

import type * as Fs from 'node:fs';
import type * as Path from 'node:path';
import type * as Url from 'node:url';
import { explainLeftOut, indexLeftOut, type LeftOut } from '../../bundles/left-out.ts';
import { REPORT_VARIABLE } from '../../languages/sdk.ts';

/** The guard lies beside the copy, so that it never shows up in a listing of the project. */
export const guardFileOf = (directory: string): string => `${directory}.guard.mjs`;

// biome-ignore lint/suspicious/noExplicitAny: the guard wraps functions of every signature
type AnyFunction = (...args: any[]) => any;

interface Surroundings {
  fs: typeof Fs;
  path: typeof Path;
  url: typeof Url;
  root: string;
  leftOut: LeftOut[];
  reportFile: string | undefined;
  indexLeftOut: typeof indexLeftOut;
  explainLeftOut: typeof explainLeftOut;
}

type Use = 'reads' | 'lists' | 'copies' | 'imports';
/** Fails if this use of `target` would meet something that was left out. `deep` includes the subfolders. */
type Check = (target: unknown, use: Use, deep?: boolean) => void;

function makeCheck({ fs, path, url, root, leftOut, reportFile, ...shared }: Surroundings): Check {
  const index = shared.indexLeftOut(leftOut);
  const { existsSync, writeFileSync } = fs;
  const realpath = fs.realpathSync.native;
  const tools =
    /\/node_modules\/(@pulumi\/pulumi\/(?!output\.js)|(typescript|ts-node|tsx|tsconfig-paths|get-tsconfig|source-map-support|read-package-json[\w-]*|@cspotcode|@npmcli|@swc[\w-]*|@babel)\/)/;
  const isUnder = (folder: string | undefined, location: string): boolean => `${location}/`.startsWith(`${folder}/`);

  /**
   * Judges by the call stack whether the caller can do without the file. The Pulumi SDK, compilers and Node's module
   * loader look for many optional files, and code that removes a file does not need it either.
   */
  function isOptionalLookup(): boolean {
    const { stackTraceLimit, prepareStackTrace } = Error;
    Object.assign(Error, { stackTraceLimit: 30, prepareStackTrace: (_: Error, sites: unknown) => sites });
    const sites = new Error().stack as unknown as NodeJS.CallSite[];
    Object.assign(Error, { stackTraceLimit, prepareStackTrace });
    let inLibrary = false;
    for (const site of sites) {
      const file = site.getFileName() ?? '';
      if (tools.test(file) || (file.startsWith('node:') && /^(rm|_?rimraf)/.test(site.getFunctionName() ?? '')))
        return true;
      if (file.startsWith('node:internal/modules/')) return !inLibrary;
      if (file === '' || file.startsWith('node:') || file.endsWith('.guard.mjs')) continue;
      if (!file.includes('/node_modules/')) return false;
      inLibrary = true;
    }
    return false;
  }

  function missingFrom(location: string, written: string, deep: boolean): LeftOut | undefined {
    const real = existsSync(location) ? realpath(location) : location;
    const relative = path.relative(root, real);
    const found = index.missingFrom(relative, deep);
    if (found || isUnder(root, real) || isUnder(process.env.HOME, real) || isUnder(process.env.TMPDIR, real))
      return found;
    // The two folders above a project's copy belong to the worker. Code gets there only by following a relative path
    // out of the project, to something that exists on the user's machine alone.
    const strays = written.startsWith('..') || isUnder(path.resolve(root, '../..'), real);
    return strays && !existsSync(real) ? { path: `${relative}/`, reason: 'outside' } : undefined;
  }

  function missingModule(location: string): LeftOut | undefined {
    const endings = ['', '.js', '.cjs', '.mjs', '.json', '.ts', '.tsx', '/index.js', '/index.json', '/index.ts'];
    const candidates = [...endings.map((ending) => location + ending), location.replace(/js(x?)$/, 'ts$1')];
    return candidates.map((each) => index.at(path.relative(root, each))).find(Boolean);
  }

  function missing(location: string, written: string, use: Use, deep: boolean): LeftOut | undefined {
    if (use === 'imports') return missingModule(location);
    if (use !== 'reads') return missingFrom(location, written, deep);
    const found = index.at(path.relative(root, location));
    // The program may have written the file itself.
    return found && !existsSync(location) ? found : undefined;
  }

  return (target, use, deep = false) => {
    if (typeof target !== 'string' && !(target instanceof URL) && !Buffer.isBuffer(target)) return;
    const written = target instanceof URL ? url.fileURLToPath(target) : String(target);
    const location = path.resolve(written);
    const found = missing(location, written, use, deep);
    if (!found || (use !== 'imports' && isOptionalLookup())) return;
    const subject = JSON.stringify(path.relative(root, location) || '.');
    const { summary, detail } = shared.explainLeftOut(
      found,
      `The ${reportFile ? 'program' : 'plugin'} ${use} ${subject}`,
    );
    if (reportFile) {
      writeFileSync(reportFile, JSON.stringify({ severity: 'error', summary, detail }));
      process.kill(process.pid, 'SIGKILL');
    }
    throw new Error(`${summary}. ${detail}`);
  };
}

/** Wraps the functions of `fs` that read. Node's own glob and streams call them, and so are covered too. */
function guardFiles(fs: typeof Fs, check: Check): void {
  const wrap = (holder: object, name: string, before: AnyFunction): void => {
    const functions = holder as Record<string, AnyFunction | undefined>;
    const original = functions[name];
    if (!original) return;
    const apply = (target: AnyFunction, self: unknown, args: unknown[]): unknown => {
      before(...args);
      return Reflect.apply(target, self, args);
    };
    functions[name] = new Proxy(original, { apply });
  };
  const wrapAll = (names: string[], before: AnyFunction): void => {
    for (const name of names) {
      for (const holder of [fs, fs.promises]) wrap(holder, name, before);
      wrap(fs, `${name}Sync`, before);
    }
  };
  const reads = (target: unknown): void => check(target, 'reads');
  wrap(fs.realpath, 'native', reads);
  wrap(fs.realpathSync, 'native', reads);
  wrapAll(['readFile', 'createReadStream', 'openAsBlob', 'copyFile', 'rename', 'link'], reads);
  wrapAll(['stat', 'lstat', 'access', 'exists', 'realpath', 'readlink'], reads);
  wrapAll(['open'], (target, flags) => {
    const creates =
      typeof flags === 'number' ? flags & fs.constants.O_CREAT : typeof flags === 'string' && flags[0] !== 'r';
    if (!creates) reads(target);
  });
  wrapAll(['readdir', 'opendir'], (target, options) => check(target, 'lists', options?.recursive === true));
  wrapAll(['cp'], (target) => check(target, 'copies', true));
  wrap(process, 'loadEnvFile', (target) => reads(target ?? '.env'));
}

interface Loader {
  _resolveFilename: AnyFunction;
  register(url: string): void;
}

/**
 * Checks the imports that fail, since Node's loaders look for modules without calling `fs`. `hooks` is the guard's own
 * URL, whose export `resolve` sees each ES module import.
 */
function guardModules(loader: Loader, path: typeof Path, check: Check, hooks: string): void {
  const { _resolveFilename: resolve, register } = loader;
  loader._resolveFilename = function (request: string, parent: { filename?: string } | undefined, ...rest: unknown[]) {
    try {
      return resolve.call(this, request, parent, ...rest);
    } catch (error) {
      const isPath = /^\.{0,2}(\/|$)/.test(request);
      if (isPath) check(path.resolve(path.dirname(parent?.filename ?? '.'), request), 'imports');
      throw error;
    }
  };
  // Node asks the hooks that were registered last first, and those of ts-node do not pass a failed import on. So the
  // guard registers itself again after every other hook.
  let times = 0;
  loader.register = (...args) => {
    register(...args);
    register(`${hooks}?${++times}`);
  };
  register(`${hooks}?0`);
}

/** The text of a module for `node --import`. Its file's name must end in `.guard.mjs`. */
export function guardSource(root: string, leftOut: LeftOut[]): string {
  return `
import fs from 'node:fs';
import Module from 'node:module';
import path from 'node:path';
import url from 'node:url';

const check = (${makeCheck})({
  fs,
  path,
  url,
  ...JSON.parse(${JSON.stringify(JSON.stringify({ root, leftOut }))}),
  reportFile: process.env.${REPORT_VARIABLE},
  indexLeftOut: ${indexLeftOut},
  explainLeftOut: ${explainLeftOut},
});

export async function resolve(specifier, context, next) {
  try {
    return await next(specifier, context);
  } catch (error) {
    const isPath = /^(\\.{0,2}\\/|file:)/.test(specifier) && context.parentURL?.startsWith('file:');
    if (isPath) check(new URL(specifier, context.parentURL), 'imports');
    throw error;
  }
}

if (!import.meta.url.includes('?')) {
  (${guardFiles})(fs, check);
  if (${leftOut.some(mayHoldModules)}) (${guardModules})(Module, path, check, import.meta.url);
  Module.syncBuiltinESMExports();
}
`;
}

/** Import hooks cost an extra thread, so they are installed only if something that was left out could be a module. */
function mayHoldModules({ path, reason }: LeftOut): boolean {
  return reason !== 'tool' && (reason === 'link' || /(\/|\.([cm]?[jt]sx?|json))$/.test(path));
}
