// The CLI's own small files under UPDRAFT_HOME.

import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { z } from 'zod';
import { makeFolder, saveFile } from '../disk/files.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { parseVersioned } from '../model/formats.ts';

export function readRecord<T>(file: string, schema: z.ZodType<T>): T | undefined {
  let data: unknown;
  try {
    data = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    // A syntax error quotes the text around it, which may be a token.
    const remedy = error instanceof SyntaxError ? 'It is not JSON. Delete it, then try again.' : messageOf(error);
    throw new UserError(`Cannot read ${file}`, remedy);
  }
  return parseVersioned(schema, `file ${file}`, data);
}

/** Replaces the file in one step, readable by its owner alone. */
export function writeRecord(file: string, record: { v: number }): void {
  makeFolder(dirname(file), 0o700);
  saveFile(file, `${JSON.stringify(record, null, 2)}\n`, 0o600);
}
