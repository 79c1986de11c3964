// Questions for the person at the terminal. They are asked on standard error, so that results can be redirected.
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { UserError } from '../model/diagnostics.ts';
import type { CliContext } from './context.ts';

/** Returns the answer, or undefined if the person gives up with Ctrl-C or Ctrl-D. */
export function ask(context: CliContext, question: string, hidden = false): Promise<string | undefined> {
  const { stderr } = context.output;
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : stderr;
  const terminal = hidden || context.env.TERM !== 'dumb';
  const reader = createInterface({ input: context.stdin, output, terminal, historySize: 0 });
  if (hidden) stderr.write(question);
  return new Promise((resolve) => {
    let answer: string | undefined;
    reader.on('SIGINT', () => reader.close());
    reader.on('close', () => {
      if (hidden || answer === undefined) stderr.write('\n');
      resolve(answer);
    });
    reader.question(question, (line) => {
      answer = line;
      reader.close();
    });
  });
}

export async function askHidden(context: CliContext, question: string): Promise<string> {
  const answer = await ask(context, question, true);
  if (answer === undefined) throw new UserError('No answer was given');
  return answer;
}

export async function confirm(context: CliContext, question: string): Promise<boolean> {
  const answer = await ask(context, `\n${question} [y/N] `, false);
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}

/** Throws unless the person agrees to a loss that cannot be undone. */
export async function confirmLoss(
  context: CliContext,
  { yes, json }: { yes?: boolean; json?: boolean },
  loss: string,
): Promise<void> {
  if (yes) return;
  if (json || !context.interactive) throw new UserError(`${loss}, and cannot be undone`, 'Pass --yes to go ahead.');
  if (!(await confirm(context, `${loss}, and cannot be undone. Go ahead?`))) throw new UserError('Nothing was changed');
}
