// From the stack traces of Pulumi's SDK to the lines of the user's own files.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import type { Diagnostic, SourceRange } from '../model/diagnostics.ts';
import type { Declaration } from '../providers/pulumi/monitor-protocol.ts';

const MAX_SOURCE_LENGTH = 500;
const PREAMBLE = /^Running program '.*' failed with an unhandled exception:\n/;
/** An error's own properties follow its last frame, in braces. */
const FRAMES = /\n +at .*?( \{)?$/gm;
const OWN_FRAME = /^ +at (?:.*[( ])?\.\/([^()]+):(\d+):(\d+)/;
/** The SDK has no map of an ES module that it has compiled, so a line there is one of the compiler's output. */
const UNMAPPED = /(file:\/\/\S*\.m?tsx?):\d+:\d+/g;
/** As the TypeScript compiler names a place: `index.ts(3,5)`, or `index.ts:3:5 -`. */
const COMPILER_PLACE = /^(?:\.\/)?([^\s(:]+\.[cm]?[jt]sx?)[(:](\d+)[,:](\d+)(?:\):| -) error/m;
/** The SDK blames the CLI's version for whatever a monitor does not offer. */
const UNSUPPORTED = /^.*The Pulumi CLI does not support (.+?)\. Please update the Pulumi CLI\.?/;

const REMEDIES: Record<string, string> = {
  transforms: 'The older `transformations` work.',
  parameterization: 'Name a Terraform provider under requiredProviders, and run `updraft gen-types`.',
};

const NO_LOADER = /Unknown file extension "\.ts"/;
const INSTALL_LOADER = 'For TypeScript in a package of "type": "module", the SDK needs `ts-node`. Install it.';

export function unsupported(feature: string): Diagnostic {
  const detail = REMEDIES[feature] ?? 'Remove it, or deploy this stack with the pulumi CLI.';
  return { severity: 'error', summary: `updraft does not support ${feature}`, detail };
}

export class Sources {
  readonly #root: string;
  readonly #folder: string;
  readonly #lines = new Map<string, string[]>();

  /** `folder` is the program's, from `root`. */
  constructor(root: string, folder: string) {
    this.#root = root;
    this.#folder = folder;
  }

  /** Where the user's own code declares a resource: past any class of theirs that only passes it on to the SDK. */
  rangeOf({ position, trace }: Pick<Declaration, 'position' | 'trace'>): SourceRange | undefined {
    for (const place of [position, ...(trace?.frames ?? []).map((frame) => frame.position)]) {
      if (!place?.uri.startsWith('file:///') || /\/file:.*\.m?tsx?$/.test(place.uri)) continue;
      // The SDK takes an ES module's URL for a relative path, and makes a URL of that.
      const path = fileURLToPath(place.uri).replace(/^.*\/file:/, '');
      const range = this.#range(posix.relative(this.#root, path), place.line, place.column);
      if (range && !/\bsuper\(/.test(range.source ?? '')) return range;
    }
    return undefined;
  }

  /** Where a line of a stack trace is, without the text there, if that is in the user's own code. */
  placeOf(frame: string): SourceRange | undefined {
    const range = this.#rangeOfFrame(this.#fromRoot(frame));
    return range && { file: range.file, line: range.line, column: range.column };
  }

  /** Names files from the project's root, and makes an exception's trace the user's own part of it. */
  explain(diagnostic: Diagnostic): Diagnostic {
    const text = this.#fromRoot(stripVTControlCharacters(diagnostic.summary).replace(PREAMBLE, ''));
    if (diagnostic.severity !== 'error') return { ...diagnostic, summary: text };
    const frames = text.split('\n').flatMap((line) => {
      const range = this.#rangeOfFrame(line);
      return range ? [{ line: line.trim(), range }] : [];
    });
    const summary = text.replace(FRAMES, '$1').replace('`pulumi config set', '`updraft config set');
    const [, file, row, column] = COMPILER_PLACE.exec(summary) ?? [];
    const compiled = file ? this.#range(posix.join(this.#folder, file), Number(row), Number(column)) : undefined;
    const range = diagnostic.range ?? compiled ?? frames[0]?.range;
    const feature = UNSUPPORTED.exec(summary)?.[1];
    if (feature) return { ...diagnostic, ...unsupported(feature), range };
    const trace = frames.length > 1 ? frames.map(({ line }) => line).join('\n') : undefined;
    const detail = NO_LOADER.test(summary) ? INSTALL_LOADER : (diagnostic.detail ?? trace);
    return { ...diagnostic, summary: summary.trim() || text, detail, range };
  }

  #fromRoot(text: string): string {
    return text.replace(UNMAPPED, '$1').replaceAll(pathToFileURL(this.#root).href, '.').replaceAll(this.#root, '.');
  }

  #rangeOfFrame(frame: string): SourceRange | undefined {
    const [, file, row, column] = OWN_FRAME.exec(frame) ?? [];
    return file ? this.#range(file, Number(row), Number(column)) : undefined;
  }

  #range(file: string, line: number, column: number): SourceRange | undefined {
    if (file.split('/').some((part) => part === '..' || part === 'node_modules')) return undefined;
    const source = this.#linesOf(file)[line - 1];
    if (source === undefined) return undefined;
    return { file, line, column, ...(source.length <= MAX_SOURCE_LENGTH && { source }) };
  }

  #linesOf(file: string): string[] {
    let lines = this.#lines.get(file);
    try {
      lines ??= new TextDecoder().decode(readFileSync(join(this.#root, file))).split(/\r?\n/);
    } catch {
      lines = [];
    }
    this.#lines.set(file, lines);
    return lines;
  }
}
