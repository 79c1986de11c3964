// Converts a stack file from Pulumi's secrets provider to updraft's. Only its ciphertexts and the lines that name the
// provider change.

import { existsSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { z } from 'zod';
import { parseYamlFile } from '../../languages/project/documents.ts';
import { sourceOf, spliceOut } from '../../languages/project/splice.ts';
import {
  parseStackFile,
  readStackBytes,
  type StackFileTarget,
  stackFilePaths,
} from '../../languages/project/stack-file.ts';
import { ciphertextsIn } from '../../languages/project/trees.ts';
import type { Config, ConfigValue } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { mapOf, own } from '../../model/values.ts';
import { askPulumi, type Pulumi } from './cli.ts';
import { parseStateFile } from './state-file.ts';

const PROVIDER_KEYS = ['secretsprovider', 'encryptedkey', 'encryptionsalt'];

/** What `pulumi config --json --show-secrets` prints. */
const ShownConfigSchema = mapOf(z.object({ value: z.string().optional(), objectValue: z.unknown().optional() }));
type ShownConfig = z.infer<typeof ShownConfigSchema>;

interface BareStackFile {
  path: string;
  project: string;
  /** The file's text, without the lines that name a secrets provider. */
  text: string;
  config: Config;
  hadPassphrase: boolean;
}

function withoutProvider(path: string, bytes: Uint8Array, project: string): BareStackFile {
  let yaml = parseYamlFile(basename(path), bytes);
  const hadPassphrase = yaml.root.kind === 'map' && yaml.root.entries.has('encryptionsalt');
  for (const key of PROVIDER_KEYS) yaml = parseYamlFile(basename(path), Buffer.from(spliceOut(sourceOf(yaml), [key])));
  const { text } = yaml.source;
  return { path, project, text, hadPassphrase, config: parseStackFile(path, Buffer.from(text), project).config };
}

export const ciphertextsOf = (config: Config): string[] => Object.values(config).flatMap(ciphertextsIn);

/** Maps each ciphertext in the file to the text that `pulumi config` showed in its place. */
function pairSecrets({ config, path }: BareStackFile, shown: ShownConfig): Map<string, string> {
  const texts = new Map<string, string>();
  const pair = (key: string, value: ConfigValue, open: unknown): void => {
    if (value.kind === 'secure') {
      if (typeof open !== 'string')
        throw new UserError(`pulumi did not show the secret ${key} of ${basename(path)}, so nothing was moved`);
      texts.set(value.ciphertext, open);
    }
    if (value.kind !== 'list' && value.kind !== 'map') return;
    const children = value.kind === 'list' ? value.items : value.entries;
    for (const [name, child] of Object.entries<ConfigValue>(children)) pair(key, child, own(Object(open), name));
  };
  for (const [key, value] of Object.entries(config))
    pair(key, value, value.kind === 'secure' ? own(shown, key)?.value : own(shown, key)?.objectValue);
  return texts;
}

/**
 * Replaces the ciphertexts by searching the text, which also reaches those under YAML anchors. That is safe because a
 * ciphertext is random, and cannot occur by chance.
 */
export function withCiphertexts(file: BareStackFile, replacements: Map<string, string>): Buffer {
  let { text } = file;
  for (const [old, fresh] of replacements) text = text.replaceAll(old, fresh);
  const bytes = Buffer.from(text);
  const expected = ciphertextsOf(file.config).map((old) => replacements.get(old));
  if (String(ciphertextsOf(parseStackFile(file.path, bytes, file.project).config)) === String(expected)) return bytes;
  throw new UserError(
    `A secret in ${basename(file.path)} is folded over several lines or holds escapes, so nothing was moved`,
    'Write each `secure:` value plainly on one line.',
  );
}

export interface StackFileMove {
  original: Buffer;
  bare: BareStackFile;
  /** The path of the file that the stack will have in updraft. */
  path: string;
  /** Where Pulumi's file is kept, if the new file takes its place. */
  keptAs?: string;
  /** True if an earlier migration has already written the file. It may have been edited since, so it is left alone. */
  isDone: boolean;
}

export const lastPart = (stack: string): string => stack.slice(stack.lastIndexOf('/') + 1);

/**
 * Works out how the stack file will move, and writes nothing. `source` is the stack's name in Pulumi, and `otherUsers`
 * lists the other stacks that read a file.
 */
export async function planStackFile(
  source: string,
  { root, project, stack }: StackFileTarget,
  otherUsers: (path: string) => Promise<string[]>,
): Promise<StackFileMove> {
  const [theirs] = stackFilePaths({ root, project, stack: { ...stack, stack: lastPart(source) } });
  const [ours] = stackFilePaths({ root, project, stack });
  const extension = extname(theirs);
  const keptAs = ours === theirs ? `${theirs.slice(0, -extension.length)}.before-migrate${extension}` : undefined;
  const original = readStackBytes(keptAs && existsSync(keptAs) ? keptAs : theirs);
  const isDone = existsSync(ours) && !readStackBytes(ours).equals(original);
  const path = existsSync(ours) ? ours : ours.slice(0, -extname(ours).length) + extension;
  const bare = withoutProvider(theirs, original, project.name);
  // Two stacks can share a file only if it has no secrets, because a secret is encrypted with one stack's key.
  const canBeShared = !isDone && !bare.hadPassphrase && ciphertextsOf(bare.config).length === 0;
  const users = canBeShared || !existsSync(ours) ? [] : await otherUsers(ours);
  if (users.length > 0) {
    throw new UserError(
      `${basename(ours)} is the file of ${users.join(', ')}, so nothing was moved`,
      'Give this stack another name with --stack.',
    );
  }
  return { original, bare, path, keptAs, isDone };
}

export async function showConfigSecrets(
  pulumi: Pulumi,
  options: string[],
  file: StackFileMove,
): Promise<Map<string, string>> {
  if (file.isDone || ciphertextsOf(file.bare.config).length === 0) return new Map();
  const printed = await askPulumi(pulumi, ['config', '--json', ...options]);
  const shown = ShownConfigSchema.safeParse(parseStateFile('What `pulumi config` printed', printed));
  return pairSecrets(file.bare, shown.data ?? {});
}
