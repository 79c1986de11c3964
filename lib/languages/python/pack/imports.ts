// Finds what Python source imports, and the paths that it names. Code is searched as text, not parsed: a false match
// only costs some bytes.
import { posix } from 'node:path';

const COMMENT_LINE = /^[ \t]*#.*$/gm;
const IMPORT = /(?:^|[;:])[ \t]*import[ \t]+([\w., \t]+)/gm;
const FROM = /(?:^|[;:])[ \t]*from[ \t]+([\w.]+)[ \t]+import[ \t]*(?:\(([^()]*)\)|([\w, \t]+)|\*)/gm;
const BY_NAME = /\b(?:import_module|__import__)\(\s*["']([\w.]+)["']/g;
const ASSET = /\bFile(?:Archive|Asset)\(\s*(?:path\s*=\s*)?(["'])([^"'\n]+)\1\s*,?\s*\)/g;
const READ = /\b(?:open|Path)\(\s*(["'])([^"'\n]+)\1\s*(?:,\s*(?:["']r[bt]?["']|encoding)|\))/g;

export interface Imports {
  /** Each as a path without an ending, such as `a/b` for `a.b`. A name after `from a import` may be a module too. */
  absolute: string[];
  /** The same, from the file's folder. */
  relative: string[];
  /** The paths of assets, and those of the files that it reads. */
  assets: string[];
  reads: string[];
}

const namesIn = (list: string): string[] =>
  list
    .replace(/#.*/g, '')
    .split(',')
    .flatMap((each) => /[\w.]+/.exec(each) ?? []);

export function importsOf(source: string): Imports {
  const code = source.replace(/\r\n?/g, '\n').replace(COMMENT_LINE, '').replaceAll('\\\n', ' ');
  const modules = [
    ...[...code.matchAll(IMPORT), ...code.matchAll(BY_NAME)].flatMap(([, list = '']) => namesIn(list)),
    ...[...code.matchAll(FROM)].flatMap(([, from = '', wrapped, plain]) => [
      from,
      ...namesIn(wrapped ?? plain ?? '').map((name) => (from.endsWith('.') ? from + name : `${from}.${name}`)),
    ]),
  ];
  const asPath = (module: string): string => {
    const dots = module.length - module.replace(/^\.+/, '').length;
    return posix.join('../'.repeat(Math.max(dots - 1, 0)), module.slice(dots).replaceAll('.', '/'));
  };
  const paths = (pattern: RegExp): string[] => [...code.matchAll(pattern)].map(([, , path = '']) => path);
  return {
    absolute: modules.filter((each) => !each.startsWith('.')).map(asPath),
    relative: modules.filter((each) => each.startsWith('.')).map(asPath),
    assets: paths(ASSET),
    reads: paths(READ),
  };
}
