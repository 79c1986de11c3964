// Reads the lines of the user's own files in a copy of the project, to show them beside a message.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isInPackages, leadsOut } from '../../bundles/paths.ts';
import type { SourceRange } from '../../model/diagnostics.ts';

const MAX_SOURCE_LENGTH = 500;

export class SourceLines {
  readonly #root: string;
  readonly #lines = new Map<string, string[]>();

  constructor(root: string) {
    this.#root = root;
  }

  /** `file` is from the project's root. Gives undefined for a file that is outside it or belongs to a package. */
  range(file: string, line: number, column: number): SourceRange | undefined {
    if (leadsOut(posix.normalize(file)) || isInPackages(file)) return undefined;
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
