// How a program's process is judged to have ended. The processes are real, and run without the SDK or a service.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runner } from '../../lib/languages/nodejs/runner.ts';
import { ProgramOutput } from '../../lib/sessions/output.ts';
import { runProgram } from '../../lib/sessions/process.ts';

async function run(code: string) {
  const directory = mkdtempSync(join(tmpdir(), 'updraft-process-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const stop = new AbortController();
  const shown: string[] = [];
  const channel = {
    signal: stop.signal,
    end: (ending) => stop.abort(ending),
    note: ({ diagnostic }) => shown.push(diagnostic.summary),
  };
  const output = new ProgramOutput(channel, runner.traceReader(directory, '.'));
  const args = ['--max-old-space-size=32', '-e', code];
  const ending = await runProgram({
    session: { channel, step: {} },
    workload: { kind: 'nodejs', folder: '.' },
    runner: { ...runner, command: () => ({ command: process.execPath, args, environment: {} }) },
    place: { directory, environment: {} },
    monitor: { registry: { stackOutputs: {} }, busy: 0 },
    output,
  });
  output.flush();
  const { outcome, diagnostics } = stop.signal.reason ?? ending;
  return { status: outcome.status, errors: diagnostics.map(({ summary }) => summary), shown };
}

it('lets a program go on that merely prints what V8 would, and shows all that it prints', async () => {
  const code = `console.error('the last build said: heap out of memory'); setTimeout(console.error, 50, 'done')`;
  expect(await run(code)).toEqual({
    status: 'answered',
    errors: [],
    shown: ['the last build said: heap out of memory', 'done'],
  });
});

it('does not blame memory when such a program fails for another reason', async () => {
  const { errors } = await run(`console.error('<--- Last few GCs --->'); process.exitCode = 3`);
  expect(errors).toEqual(['The program failed (exit status 3)']);
});

it("says that a program ran out of memory, and leaves out V8's own report", async () => {
  expect(await run(`console.log('start'); for (const all = []; ; ) all.push(new Array(1e5).fill(0))`)).toEqual({
    status: 'failed',
    errors: ['The program ran out of memory'],
    shown: ['start'],
  });
});
