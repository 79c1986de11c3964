// A value to set. It may be left off the command line, so that it stays out of the shell's history.

import { readFileSync } from 'node:fs';
import { decodeText } from '../encoding/text.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { MAX_SECRET_BYTES } from '../model/limits.ts';
import { looksLikeCredential } from '../secrets/credentials.ts';
import { MASK } from '../secrets/secret-texts.ts';
import type { CliContext } from './context.ts';
import { askHidden } from './prompt.ts';

async function readStandardInput(context: CliContext): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of context.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_SECRET_BYTES)
      throw new UserError(`The value is larger than the limit of ${MAX_SECRET_BYTES} bytes`);
  }
  return decodeText('Standard input', Buffer.concat(chunks));
}

/** A single line loses the ending that `echo` adds. Several lines are a file, such as a key, and every byte counts. */
export async function readValue(context: CliContext, name: string): Promise<string> {
  let text = '';
  if (context.interactive) text = await askHidden(context, `Value of ${name}: `);
  else if (!context.stdin.isTTY) text = (await readStandardInput(context)).replace(/^([^\n]*?)\r?\n$/, '$1');
  // Most often an unset shell variable, which must not wipe a value.
  if (text === '')
    throw new UserError(
      `No value was given for ${name}`,
      "Pass it as an argument or on standard input. For an empty one, pass ''.",
    );
  return text;
}

/** A listing shows the mask in place of a secret, and a script may have copied that. */
export function refuseMask(name: string, text: string): void {
  if (text !== MASK && !text.includes(JSON.stringify(MASK))) return;
  throw new UserError(
    `The value for ${name} holds ${MASK}, which only stands for a secret that was not shown`,
    'Get the real value with --show-secrets, and set that.',
  );
}

export interface ClearValue {
  /** As the user wrote it. */
  label: string;
  /** Its last part, which says what the value is. */
  name: string;
  text: string;
  /** The value that it replaces is a secret. */
  wasSecret: boolean;
}

/** Call it when neither --secret nor --plaintext was given. */
export function refuseLikelySecret({ label, name, text, wasSecret }: ClearValue): void {
  const remedy = 'Pass --secret to keep it secret, or --plaintext to store it in clear.';
  if (wasSecret) throw new UserError(`${label} is a secret, and its new value would be in clear`, remedy);
  if (looksLikeCredential(name, text)) throw new UserError(`The value of ${label} looks like a secret`, remedy);
}

export function passphraseIn(env: NodeJS.ProcessEnv): string | undefined {
  const { PULUMI_CONFIG_PASSPHRASE: given, PULUMI_CONFIG_PASSPHRASE_FILE: path } = env;
  if (given !== undefined || !path) return given;
  try {
    return decodeText(path, readFileSync(path)).trim();
  } catch (error) {
    throw new UserError('Cannot read the file that PULUMI_CONFIG_PASSPHRASE_FILE names', messageOf(error));
  }
}

/** The passphrase from the environment, without asking. `what` names the file or state that needs it. */
export function requirePassphrase(env: NodeJS.ProcessEnv, what: string): string {
  const given = passphraseIn(env);
  if (given !== undefined) return given;
  throw new UserError(
    `The secrets in ${what} need a passphrase`,
    'Set PULUMI_CONFIG_PASSPHRASE, or PULUMI_CONFIG_PASSPHRASE_FILE to a file that holds it.',
  );
}

/** The passphrase from the environment, or else from the person at the terminal. */
export async function findPassphrase(context: CliContext, what: string): Promise<string> {
  if (!context.interactive) return requirePassphrase(context.env, what);
  return passphraseIn(context.env) ?? askHidden(context, `Passphrase for ${what}: `);
}
