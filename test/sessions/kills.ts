// Deploys a long program on a trial's own service, and kills it at random moments.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { namesIn } from './trial.ts';

/** The programs that this service is running: each works in a folder of its own data. */
function runningPrograms(service, command: RegExp): number[] {
  return readdirSync('/proc')
    .filter((pid) => {
      try {
        const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
        // The shell that watches a program has its words too.
        const isProgram = !words.startsWith('/bin/sh') && command.test(words);
        return isProgram && readlinkSync(`/proc/${pid}/cwd`).includes(service.data);
      } catch {
        return false;
      }
    })
    .map(Number);
}

/** The command must succeed, though its program is killed again and again. `command` matches the program's process. */
export async function killUntilDone(service, command: RegExp, running, leastGapMs = 3000) {
  let kills = 0;
  for (
    let seed = 7;
    (await Promise.race([running, sleep(leastGapMs + (seed % 7000))])) === undefined;
    seed = (seed * 48271) % 2147483647
  ) {
    for (const pid of runningPrograms(service, command)) kills += Number(process.kill(pid, 'SIGKILL'));
  }
  const { code, text } = await running;
  expect(code, text).toBe(0);
  expect(kills).toBeGreaterThan(1);
}

/** The program must make 30 things, and export the URL of the one named "inside". */
export async function expectToSurviveKills({ service, project }, command: RegExp) {
  const stack = await project.stack('long');
  await killUntilDone(service, command, stack.json('up', '--yes', '--skip-preview', '--parallel', '1'));
  expect(stack.cloud.changes().sort()).toEqual(stack.cloud.names().map((name) => `create ${name}`));
  expect(stack.cloud.names()).toHaveLength(30);
  expect(namesIn(await stack.state())).toEqual(stack.cloud.names());
  expect(await stack.ok('stack', 'output', 'url')).toBe('toy://north/inside\n');
}
