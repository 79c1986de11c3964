// Reads the files of Python's tools on the user's machine.
import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { unlessAbsent } from '../../../bundles/directory.ts';
import { foldersUp } from '../../../bundles/paths.ts';
import { decodeText } from '../../../encoding/text.ts';
import { UserError } from '../../../model/diagnostics.ts';

export const findUp = (folder: string, name: string): string | undefined =>
  foldersUp(folder)
    .map((each) => join(each, name))
    .find(existsSync);

/** The text of a file with Unix line ends, if the file exists. */
export function readText(file: string): string | undefined {
  const bytes = unlessAbsent(file, () => readFileSync(file));
  return bytes && decodeText(file, bytes).replace(/\r\n?/g, '\n');
}

/** A missing file counts as an empty one. Errors name the file from `root`, and quote none of it: it may hold a password. */
export function readToml<T>(root: string, file: string, schema: z.ZodType<T>): T {
  const name = relative(root, file);
  try {
    return schema.parse(parse(readText(file) ?? '', { integersAsBigInt: 'asNeeded' }));
  } catch (error) {
    if (error instanceof z.ZodError) throw new UserError(`Cannot read ${name}`, z.prettifyError(error));
    if (!(error instanceof TomlError)) throw error;
    const detail = error.message.split('\n')[0]?.replace(/^Invalid TOML document: /, '');
    const range = { file: name, line: error.line, column: error.column };
    throw new UserError([{ severity: 'error', summary: `${name} is not valid TOML`, detail, range }]);
  }
}
