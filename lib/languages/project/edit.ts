// Changes one value of a stack file at a time. Each change is checked by parsing the result, and is written atomically.

import { openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { makeFolder, publishDraft, targetOf, WriteError } from '../../disk/files.ts';
import { encodeLike } from '../../encoding/text.ts';
import type { ConfigValue } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { sourceOf, spliceIn, spliceOut } from './splice.ts';
import { parseStackFile, readStackBytes } from './stack-file.ts';
import { type Address, changeAt, configAt, describePath } from './trees.ts';

const LOCK_PATIENCE_MS = 5_000;
const LOCK_POLL_MS = 25;

function readsAs(path: string, bytes: Buffer, project: string, expected: ConfigValue | undefined): boolean {
  try {
    return isDeepStrictEqual({ kind: 'map', entries: parseStackFile(path, bytes, project).config }, expected);
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}

/** Gives the file with `value` at `address`, or without that member if `value` is undefined. */
export function editedBytes(
  path: string,
  bytes: Buffer,
  project: string,
  address: Address,
  value: ConfigValue | undefined,
): Buffer {
  const file = parseStackFile(path, bytes, project);
  const before: ConfigValue = { kind: 'map', entries: file.config };
  const inConfig = [address.key, ...address.path];
  if (!value && !configAt(before, inConfig)) return bytes;
  const expected = changeAt(before, inConfig, value);
  const inFile = ['config', file.spellings.get(address.key) ?? address.key, ...address.path];
  const source = sourceOf(file.yaml);
  const edited = encodeLike(bytes, value ? spliceIn(source, inFile, value) : spliceOut(source, inFile));
  if (readsAs(path, edited, project, expected)) return edited;
  throw new UserError(
    `Changing ${describePath(inConfig)} would change what else ${file.name} says`,
    'A YAML anchor or alias may share the value, or a map may be left with `secure` as its only key, which marks a secret. Edit the file by hand.',
  );
}

/** The draft file is also the lock, so that commands which run side by side do not lose each other's values. */
async function openDraft(draft: string): Promise<number> {
  for (const giveUpAtMs = Date.now() + LOCK_PATIENCE_MS; Date.now() < giveUpAtMs; await sleep(LOCK_POLL_MS)) {
    try {
      return openSync(draft, 'wx');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw new WriteError(draft, error);
    }
  }
  throw new UserError('Another command is changing the stack file', `If none is running, delete ${draft}.`);
}

/**
 * Replaces a file atomically, so that readers see the old file or the new one. A link is followed, and the file's mode
 * is kept.
 */
export async function rewriteFile(path: string, change: (bytes: Buffer) => Buffer): Promise<void> {
  makeFolder(dirname(path));
  const target = targetOf(path);
  const draft = `${target}.lock`;
  publishDraft({ path: draft, descriptor: await openDraft(draft) }, target, () => change(readStackBytes(target)));
}
