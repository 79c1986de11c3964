// Runs the user's own `pulumi` to read a stack. What it prints holds secrets in clear, and so is kept only in memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { UserError } from '../../model/diagnostics.ts';
import { collectState } from './state-file.ts';

const MAX_COMPLAINT_CHARACTERS = 2000;

export interface Pulumi {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export async function askPulumi({ cwd, env }: Pulumi, args: string[]): Promise<Buffer> {
  const command = `\`pulumi ${args.join(' ')}\``;
  const child = spawn('pulumi', [...args, '--non-interactive'], {
    cwd,
    env: { PULUMI_SKIP_UPDATE_CHECK: 'true', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  try {
    const [[code], printed, complaint] = await Promise.all([
      once(child, 'close'),
      collectState(`What ${command} prints`, child.stdout),
      text(child.stderr),
    ]);
    if (code === 0) return printed;
    throw new UserError(`${command} failed, so nothing was moved`, complaint.trim().slice(-MAX_COMPLAINT_CHARACTERS));
  } catch (error) {
    child.kill();
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw new UserError(
      'There is no `pulumi` on the PATH',
      'Install it and log in to the backend that holds the stack. Or give an export to `updraft stack import`.',
    );
  }
}
