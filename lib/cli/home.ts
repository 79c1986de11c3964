// The small JSON files that the CLI keeps under UPDRAFT_HOME: how they are read and written, the logins, and the
// selected stacks.

import { readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { makeFolder, saveFile } from '../disk/files.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { type StackName, StackNameSchema } from '../model/names.ts';

export function readHomeFile<T>(file: string, schema: z.ZodType<T>): T | undefined {
  let data: unknown;
  try {
    data = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    // A syntax error's message quotes the text around the fault, which may be a token, so it is not shown.
    const remedy = error instanceof SyntaxError ? 'It is not JSON. Delete it, then try again.' : messageOf(error);
    throw new UserError(`Cannot read ${file}`, remedy);
  }
  return parseVersioned(schema, `file ${file}`, data);
}

/** Replaces the file atomically, and makes it readable by its owner alone. */
export function writeHomeFile(file: string, data: { v: number; [field: string]: unknown }): void {
  makeFolder(dirname(file), 0o700);
  saveFile(file, `${JSON.stringify(data, null, 2)}\n`, 0o600);
}

const CredentialsSchema = z.object({
  v: FormatVersion,
  current: z.string().optional(),
  /** The access token of each service, by the service's URL. */
  tokens: z.record(z.string(), z.string()),
  /**
   * The URLs whose token was obtained in exchange for an OIDC ID token. Nobody else has a copy of such a token, so
   * `logout` revokes it.
   */
  exchanged: z.array(z.string()).optional(),
});
export type Credentials = z.infer<typeof CredentialsSchema>;

const credentialsFile = (home: string): string => join(home, 'credentials.json');

export function readCredentials(home: string): Credentials {
  return readHomeFile(credentialsFile(home), CredentialsSchema) ?? { v: FORMAT_VERSION, tokens: {} };
}

export function writeCredentials(home: string, credentials: Credentials): void {
  writeHomeFile(credentialsFile(home), credentials);
}

const SelectionSchema = z.object({ v: FormatVersion, stack: StackNameSchema });

/** A stack is selected separately for each project folder and each service. */
export function selectionFile(home: string, root: string, service: string): string {
  const key = sha256Of(`${service}\n${realpathSync(root)}`);
  return join(home, 'selections', `${key.slice(0, 32)}.json`);
}

export function readSelection(file: string): StackName | undefined {
  return readHomeFile(file, SelectionSchema)?.stack;
}

export function writeSelection(file: string, stack: StackName): void {
  writeHomeFile(file, { v: FORMAT_VERSION, stack });
}

export function clearSelection(file: string): void {
  rmSync(file, { force: true });
}
