// Reads what users give to the `trigger` and `webhook` commands: names, JSON and signing secrets.
import { randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { parseYamlFile } from '../../../languages/project/documents.ts';
import { messageOf, UserError } from '../../../model/diagnostics.ts';
import { MAX_DOCUMENT_BYTES } from '../../../model/limits.ts';
import { NAME_RULE, NameSchema } from '../../../model/names.ts';
import { SigningSecretSchema } from '../../../model/triggers.ts';
import type { CliContext } from '../../context.ts';
import { readValue } from '../../input.ts';

export function checkName(name: string): string {
  if (NameSchema.safeParse(name).success) return name;
  throw new UserError(`${JSON.stringify(name)} cannot be a name`, `Use ${NAME_RULE}.`);
}

/**
 * Parses JSON or YAML. The limit on aliases is turned off because `parseYamlFile` has already bounded how much they
 * add.
 */
export const parseData = (name: string, bytes: Uint8Array): unknown =>
  parseYamlFile(name, bytes).document.toJS({ maxAliasCount: -1 });

/** Reads and parses a file, or standard input for `-`. */
export async function readData(context: CliContext, file: string): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of file === '-' ? context.stdin : createReadStream(resolve(context.cwd, file))) {
      chunks.push(chunk);
      bytes += chunk.length;
      // There is no need to read on, since the parser refuses a document of this size.
      if (bytes > MAX_DOCUMENT_BYTES) break;
    }
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  }
  return parseData(file === '-' ? 'Standard input' : file, Buffer.concat(chunks));
}

export async function signingSecret(context: CliContext, fromInput: boolean | undefined): Promise<string> {
  if (!fromInput) return `whsec_${randomBytes(32).toString('base64')}`;
  const secret = (await readValue(context, 'the signing secret')).trim();
  if (SigningSecretSchema.safeParse(secret).success) return secret;
  throw new UserError(
    'A signing secret is "whsec_" and then 24 to 64 bytes in base64',
    'Leave out --secret-stdin to have one made.',
  );
}
