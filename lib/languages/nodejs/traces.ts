// Finds the lines of the user's own files in the stack traces and errors of Pulumi's Node.js SDK.

import { posix } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import type { Diagnostic, SourceRange } from '../../model/diagnostics.ts';
import type { Declaration } from '../../providers/pulumi/monitor-protocol.ts';
import { SourceLines } from '../code/source-lines.ts';
import type { TraceReader } from '../roles.ts';
import { unsupportedIn } from '../sdk.ts';

const PREAMBLE = /^Running program '.*' failed with an unhandled exception:\n/;
/**
 * Matches the frames of a trace. The brace is kept, because it opens the error's own properties after the last frame.
 */
const FRAMES = /\n +at .*?( \{)?$/gm;
const OWN_FRAME = /^ +at (?:.*[( ])?\.\/([^()]+):(\d+):(\d+)/;
/**
 * The SDK has no source map for an ES module that it has compiled, so a line number there is of the compiler's output,
 * and would mislead.
 */
const UNMAPPED = /(file:\/\/\S*\.m?tsx?):\d+:\d+/g;
/** The TypeScript compiler names a place as `index.ts(3,5)` or as `index.ts:3:5 -`. */
const COMPILER_PLACE = /^(?:\.\/)?([^\s(:]+\.[cm]?[jt]sx?)[(:](\d+)[,:](\d+)(?:\):| -) error/m;

const NO_LOADER = /Unknown file extension "\.ts"/;
const INSTALL_LOADER = 'For TypeScript in a package of "type": "module", the SDK needs `ts-node`. Install it.';

export class NodeTraces implements TraceReader {
  readonly #root: string;
  readonly #folder: string;
  readonly #source: SourceLines;

  /** `folder` is the program's folder, from `root`. */
  constructor(root: string, folder: string) {
    this.#root = root;
    this.#folder = folder;
    this.#source = new SourceLines(root);
  }

  /** A frame in a `super(...)` call is skipped, because that class only passes the resource on to the SDK. */
  rangeOf({ position, trace }: Pick<Declaration, 'position' | 'trace'>): SourceRange | undefined {
    for (const place of [position, ...(trace?.frames ?? []).map((frame) => frame.position)]) {
      if (!place?.uri.startsWith('file:///') || /\/file:.*\.m?tsx?$/.test(place.uri)) continue;
      // The SDK takes an ES module's URL for a relative path, and makes a URL of that.
      const path = fileURLToPath(place.uri).replace(/^.*\/file:/, '');
      const range = this.#source.range(posix.relative(this.#root, path), place.line, place.column);
      if (range && !/\bsuper\(/.test(range.source ?? '')) return range;
    }
    return undefined;
  }

  placeOf(frame: string): SourceRange | undefined {
    const range = this.#rangeOfFrame(this.#fromRoot(frame));
    return range && { file: range.file, line: range.line, column: range.column };
  }

  explain(diagnostic: Diagnostic): Diagnostic {
    const text = this.#fromRoot(stripVTControlCharacters(diagnostic.summary).replace(PREAMBLE, ''));
    if (diagnostic.severity !== 'error') return { ...diagnostic, summary: text };
    const frames = text.split('\n').flatMap((line) => {
      const range = this.#rangeOfFrame(line);
      return range ? [{ line: line.trim(), range }] : [];
    });
    const summary = text.replace(FRAMES, '$1').replace('`pulumi config set', '`updraft config set');
    const [, file, row, column] = COMPILER_PLACE.exec(summary) ?? [];
    const compiled = file ? this.#source.range(posix.join(this.#folder, file), Number(row), Number(column)) : undefined;
    const range = diagnostic.range ?? compiled ?? frames[0]?.range;
    const refusal = unsupportedIn(summary);
    if (refusal) return { ...diagnostic, ...refusal, range };
    const trace = frames.length > 1 ? frames.map(({ line }) => line).join('\n') : undefined;
    const detail = NO_LOADER.test(summary) ? INSTALL_LOADER : (diagnostic.detail ?? trace);
    return { ...diagnostic, summary: summary.trim() || text, detail, range };
  }

  #fromRoot(text: string): string {
    return text.replace(UNMAPPED, '$1').replaceAll(pathToFileURL(this.#root).href, '.').replaceAll(this.#root, '.');
  }

  #rangeOfFrame(frame: string): SourceRange | undefined {
    const [, file, row, column] = OWN_FRAME.exec(frame) ?? [];
    return file ? this.#source.range(file, Number(row), Number(column)) : undefined;
  }
}
