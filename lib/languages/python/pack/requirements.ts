// Reads a requirements.txt, with the files that it includes, into single lines.
import { existsSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { errorAt } from '../../../plugins/needs.ts';
import { withoutCredentials } from './credentials.ts';
import { readText } from './files.ts';

export interface Requirements {
  packages: string[];
  constraints: string[];
  /** Each in its long form, such as `--index-url`, with its value or ''. */
  options: [name: string, value: string][];
  /** The values of the variables that the lines name. */
  secrets: string[];
  /** The files that were read. */
  files: string[];
}

const OPTION = /^(--[a-z-]+|-[a-z])\s*=?\s*(.*)$/;
const LONG_NAMES: Record<string, string> = {
  '-r': '--requirement',
  '-c': '--constraint',
  '-e': '--editable',
  '-i': '--index-url',
  '-f': '--find-links',
};
const OTHER_OPTIONS =
  /^--(extra-index-url|no-index|only-binary|no-binary|trusted-host|pre|prefer-binary|require-hashes|use-feature)$/;
/** Matches the start of a package's name, path or URL. */
const PACKAGE = /^[\w./~$"']/;
const VARIABLE = /\$\{([A-Z0-9_]+)\}/g;
const MIN_SECRET_LENGTH = 6;

const isUrl = (text: string): boolean => /^[\w+]+:\/\//.test(text);

/** The lines with their numbers, after comments are dropped and continued lines are joined. */
function linesOf(text: string): [number: number, line: string][] {
  const lines: [number, string][] = [];
  let continues = false;
  for (const [index, written] of text.split('\n').entries()) {
    const line = written
      .replace(/\s/g, ' ')
      .replace(/(^| )#.*/, '')
      .trimEnd();
    const last = continues ? lines.at(-1) : undefined;
    continues = line.endsWith('\\');
    const part = continues ? line.slice(0, -1) : line;
    if (last) last[1] += part;
    else lines.push([index + 1, part]);
  }
  return lines.flatMap(([number, line]): [number, string][] => (line.trim() ? [[number, line.trim()]] : []));
}

export function readRequirements(root: string, files: string[], environment: NodeJS.ProcessEnv): Requirements {
  const all: Requirements = { packages: [], constraints: [], options: [], secrets: [], files: [] };
  const seen = new Set<string>();

  function expand(written: string, name: string): string {
    const value = environment[name];
    if (value && value.length >= MIN_SECRET_LENGTH) all.secrets.push(value);
    return value || written;
  }

  function read(file: string, into: string[]): void {
    if (seen.has(`${into === all.packages} ${file}`)) return;
    seen.add(`${into === all.packages} ${file}`);
    all.files.push(file);
    for (const [number, written] of linesOf(readText(file) ?? '')) {
      const range = { file: relative(root, file), line: number, column: 1, source: withoutCredentials(written) };
      const line = written.replace(VARIABLE, expand);
      const [, flag, quoted = ''] = OPTION.exec(line) ?? [];
      const [option, value] = [LONG_NAMES[flag ?? ''] ?? flag, quoted.replace(/^(["'])(.*)\1$/, '$2')];
      const path = resolve(dirname(file), value);
      if (option === '--requirement' || option === '--constraint') {
        if (isUrl(value))
          throw errorAt(range, 'A list of packages must be a file, not a URL', 'Put a copy of it in the project.');
        if (!existsSync(path))
          throw errorAt(
            range,
            `There is no file ${JSON.stringify(value)}`,
            `Its path starts in the folder of ${range.file}.`,
          );
        read(path, option === '--constraint' ? all.constraints : into);
      } else if (option === '--editable') into.push(isUrl(value) && !value.startsWith('file:') ? value : `-e ${value}`);
      else if (option === '--find-links') all.options.push([option, !isUrl(value) && existsSync(path) ? path : value]);
      else if (option === '--index-url' || OTHER_OPTIONS.test(option ?? '')) all.options.push([option ?? '', value]);
      else if (PACKAGE.test(line)) into.push(line);
      else
        throw errorAt(
          range,
          'This is neither a package nor an option of pip',
          'Write a package like `pulumi>=3.0.0,<4.0.0`.',
        );
    }
  }

  for (const file of files) read(file, all.packages);
  return all;
}
