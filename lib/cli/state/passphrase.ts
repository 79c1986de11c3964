// Where Pulumi's passphrase comes from. It never leaves the CLI.
import { readFileSync } from 'node:fs';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { decodeText } from '../../model/encodings.ts';
import type { CliContext } from '../context.ts';
import { askHidden } from '../prompt.ts';

export function passphraseIn(env: NodeJS.ProcessEnv): string | undefined {
  const { PULUMI_CONFIG_PASSPHRASE: given, PULUMI_CONFIG_PASSPHRASE_FILE: path } = env;
  if (given !== undefined || !path) return given;
  try {
    return decodeText(path, readFileSync(path)).trim();
  } catch (error) {
    throw new UserError('Cannot read the file that PULUMI_CONFIG_PASSPHRASE_FILE names', messageOf(error));
  }
}

/** Without a context nobody is asked. */
export async function findPassphrase(context: CliContext | undefined, what: string): Promise<string> {
  const given = passphraseIn(context?.env ?? process.env);
  if (given !== undefined) return given;
  if (context?.interactive) return askHidden(context, `Passphrase for ${what}: `);
  throw new UserError(
    `The secrets in ${what} need a passphrase`,
    'Set PULUMI_CONFIG_PASSPHRASE, or PULUMI_CONFIG_PASSPHRASE_FILE to a file that holds it.',
  );
}
