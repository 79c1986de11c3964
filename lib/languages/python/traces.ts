// Finds the lines of the user's own files in Python's tracebacks.
import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { SITE_PACKAGES } from '../../bundles/paths.ts';
import type { Diagnostic, SourceRange } from '../../model/diagnostics.ts';
import type { Declaration } from '../../providers/pulumi/monitor-protocol.ts';
import { SourceLines } from '../code/source-lines.ts';
import type { TraceReader } from '../roles.ts';
import { EARLY_EXIT, unsupportedIn } from '../sdk.ts';

/** A runaway recursion has a thousand frames. */
const MAX_FRAMES = 20;
/** A frame with the source lines and markers under it. The frames of a group of exceptions have a margin. */
const FRAME = /^[ |]* {2}File "(.+)", line (\d+)(?:, in (.+))?(?:\n[ |]* {4}.*)*\n?/gm;
const HEADING =
  /^[ +|]*(?:Exception Group )?Traceback \(most recent call last\):\n|^ {2}\[Previous line repeated .*\n/gm;
/** What Python writes between an exception and the one that it led to. */
const CHAIN = /\n\n(?:The above exception was the direct cause|During handling of the above exception).*:\n\n/;
/** The class of one of the SDK's own errors says nothing that its message does not. */
const SDK_ERROR = /^(?:Exception|pulumi\.[\w.]+|Unexpected <class 'Exception'>): /;
/** For a callback or a plugin's component, the SDK writes the frames after the message and a colon. */
const BEFORE_FRAMES = /:(?=\n {2}File ")/;
const PLAIN_EXIT = /^SystemExit(?:: (?:0|None|False))?$/;
const NO_MODULE = /^ModuleNotFoundError: No module named '([\w.]+)'/;

const EXIT_HINT =
  'Whatever comes after the exit would look removed. Let the program reach its end, and use `if` to leave resources out.';

function moduleHint(name: string): string {
  const [top = name] = name.split('.');
  if (top !== name) return `Check its spelling, and that your version of ${top} has it.`;
  const wanted = top.startsWith('pulumi_') ? top.replaceAll('_', '-') : 'its package';
  return `The service has only the project's files and the packages that it declares. Add ${wanted} to requirements.txt or pyproject.toml.`;
}

interface Frame {
  range: SourceRange;
  name: string | undefined;
}

export class PythonTraces implements TraceReader {
  readonly #root: string;
  readonly #source: SourceLines;

  constructor(root: string) {
    this.#root = root;
    this.#source = new SourceLines(root);
  }

  /** The launcher has already chosen the frame. */
  rangeOf({ position }: Pick<Declaration, 'position'>): SourceRange | undefined {
    return position?.uri.startsWith('file:///') ? this.#range(fileURLToPath(position.uri), position.line) : undefined;
  }

  placeOf(frame: string): SourceRange | undefined {
    const range = this.#framesIn(frame)[0]?.range;
    return range && { file: range.file, line: range.line, column: range.column };
  }

  explain(diagnostic: Diagnostic): Diagnostic {
    const text = stripVTControlCharacters(diagnostic.summary);
    if (diagnostic.severity !== 'error') return { ...diagnostic, summary: this.#withoutPaths(text) };
    // The last exception comes first, and then its causes.
    const chain = (text.includes('Traceback (') ? text : text.replace(BEFORE_FRAMES, '')).split(CHAIN).reverse();
    const messages = chain.map((part) => this.#withoutPaths(part.replace(FRAME, '').replace(HEADING, '')).trim());
    const [message = '', ...causes] = new Set(messages);
    const frames = chain.map((part) => this.#framesIn(part)).find((found) => found.length > 0) ?? [];
    const range = diagnostic.range ?? frames[0]?.range;
    const refusal = unsupportedIn(message);
    if (refusal) return { ...diagnostic, ...refusal, range };
    if (PLAIN_EXIT.test(message)) return { ...diagnostic, summary: EARLY_EXIT, detail: EXIT_HINT, range };
    const calls = new Set(frames.map(({ name, range: at }) => `at ${name ?? '<module>'} (${at.file}:${at.line})`));
    const missing = NO_MODULE.exec(message)?.[1];
    const details = [
      ...(missing ? [moduleHint(missing)] : []),
      ...causes
        .filter((cause) => !message.includes(cause.replace(/^[\w.]+: /, '')))
        .map((cause) => `It follows from ${cause}`),
      ...(calls.size > (diagnostic.range ? 0 : 1) ? [...calls].slice(0, MAX_FRAMES) : []),
    ];
    const summary = message.replace(SDK_ERROR, '').replace('`pulumi config set', '`updraft config set');
    const detail = diagnostic.detail ?? (details.join('\n') || undefined);
    return { ...diagnostic, summary: summary || this.#withoutPaths(text), detail, range };
  }

  /** Gives the user's frames, the innermost first. */
  #framesIn(text: string): Frame[] {
    const frames = [...text.matchAll(FRAME)].flatMap(([, file = '', line, name]) => {
      const range = this.#range(file, Number(line));
      return range ? [{ range, name }] : [];
    });
    return frames.reverse();
  }

  /** Python gives no column, so a range starts at the line's first word. */
  #range(path: string, line: number): SourceRange | undefined {
    const range = this.#source.range(posix.relative(this.#root, posix.resolve(this.#root, path)), line, 1);
    return range && { ...range, column: Math.max(range.source?.search(/\S/) ?? 0, 0) + 1 };
  }

  /** The standard library and the launcher lie in the worker's folders too. */
  #withoutPaths(text: string): string {
    return text
      .replaceAll(`${this.#root}/${SITE_PACKAGES}/`, '')
      .replaceAll(this.#root, '.')
      .replace(/File "\/[^"\n]*\/(?:lib\/python[\d.]+|[0-9a-f]{64})\//g, 'File "');
  }
}
