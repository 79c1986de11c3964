// A value to set. It may be left off the command line, so that it stays out of the shell's history.
import { UserError } from '../model/diagnostics.ts';
import { decodeText } from '../model/encodings.ts';
import { MAX_SECRET_BYTES } from '../model/limits.ts';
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
