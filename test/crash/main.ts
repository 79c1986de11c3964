// `npm run crash-test -- --runs 100 [--seed N] [--services N]`: deploys with real processes and providers, kills a
// part of the service in every run, and holds the state to what exists. The seed fixes the victims and the
// points of the kills, but not how the processes are scheduled.
import { createHash, randomInt } from 'node:crypto';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import type { Crash, Draw } from './lane.ts';
import { descendantsOf, signal } from './processes.ts';

const RESUME_TARGET_MS = 20_000;

function readFlags() {
  const text = { type: 'string' } as const;
  const count = z.coerce.number().int().positive();
  try {
    return z
      .object({ runs: count.default(100), services: count.default(5), seed: count.default(randomInt(1, 1e6)) })
      .parse(parseArgs({ options: { runs: text, seed: text, services: text } }).values);
  } catch {
    console.error('Usage: npm run crash-test -- [--runs N] [--seed N] [--services N], each a whole number above 0');
    process.exit(1);
  }
}

const { runs, seed, services } = readFlags();
// The helpers read this as they load.
const scratch = mkdtempSync(join(tmpdir(), 'ud-crash-'));
Object.assign(process.env, { UPDRAFT_TEST_SCRATCH: scratch, AWS_EC2_METADATA_DISABLED: 'true' });
const [{ EDITS, Lane, VICTIMS }, { toolPath }] = await Promise.all([
  import('./lane.ts'),
  import('../support/tools.ts'),
]);

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
const crashes: Crash[] = [];
const failures: number[] = [];

function drawsFor(run: number): Draw {
  let drawn = 0;
  return () => createHash('sha256').update(`${seed} ${run} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

function describe({ edit, victim, succeeded, doubts, existed, killToEndMs, errors }: Crash): string {
  const failure = doubts > 0 ? `${doubts} in doubt, of which ${existed} existed` : `failed (${[...new Set(errors)]})`;
  return `${edit}, ${victim} killed: ${succeeded ? 'succeeded' : failure}, ${seconds(killToEndMs)} later`;
}

async function runLane(first: number): Promise<void> {
  let lane = await Lane.open();
  for (let run = first; run <= runs; run += services) {
    const draw = drawsFor(run);
    const victim = VICTIMS[Math.floor(draw() * VICTIMS.length)];
    try {
      let crash: Crash | undefined;
      while (!crash) crash = await lane.crash(victim, draw);
      crashes.push(crash);
      console.log(`run ${run}: ${describe(crash)}`);
    } catch (error) {
      failures.push(run);
      console.log(`run ${run}: BROKEN after killing the ${victim}. Its data is in ${lane.service.data}\n`, error);
      await lane.close();
      lane = await Lane.open();
    }
  }
  await lane.close();
}

function summary(some: Crash[]) {
  const total = (of: (crash: Crash) => number | boolean) => some.reduce((sum, crash) => sum + Number(of(crash)), 0);
  const spread = (times: number[]) =>
    `${seconds(times.sort((a, b) => a - b)[times.length >> 1] ?? 0)}, ${seconds(times.at(-1) ?? 0)}`;
  return {
    runs: some.length,
    succeeded: total((crash) => crash.succeeded),
    'left doubts': total((crash) => crash.doubts > 0),
    doubts: total((crash) => crash.doubts),
    existed: total((crash) => crash.existed),
    'standstill: median, most': spread(some.map((crash) => crash.standstillMs)),
    'kill to end: median, most': spread(some.map((crash) => crash.killToEndMs)),
  };
}

function report(): void {
  const byVictim = VICTIMS.map((victim) => [victim, summary(crashes.filter((crash) => crash.victim === victim))]);
  const byEdit = EDITS.map((edit) => [edit, summary(crashes.filter((crash) => crash.edit === edit))]);
  console.table({ ...Object.fromEntries([...byVictim, ...byEdit]), all: summary(crashes) });
  const prompt = crashes.filter((crash) => crash.standstillMs <= RESUME_TARGET_MS).length;
  console.log(`${prompt} of ${crashes.length} resumed within ${seconds(RESUME_TARGET_MS)}.`);
  console.log(
    `${crashes.length} of ${crashes.length + failures.length} runs forgot nothing, made nothing twice, kept their order, freed the lock and converged.`,
  );
  console.log(
    `That took ${seconds(performance.now())}.${failures.length > 0 ? ` Broken: ${failures.join(', ')}.` : ''}`,
  );
  process.exitCode = Number(crashes.length < runs);
  if (failures.length === 0) rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}

if (!['local', 'random', 'time'].every((name) => existsSync(toolPath(name)))) {
  console.error('The crash test needs real providers. Run "npm run tools".');
  rmSync(scratch, { recursive: true });
  process.exit(1);
}
// A CLI that is left behind would look for its service for ten minutes.
for (const name of ['SIGINT', 'SIGTERM'])
  process.once(name, async () => {
    for (const child of await descendantsOf(process.pid)) signal(child, 'SIGKILL');
    report();
    process.exit();
  });
console.log(`${runs} runs on ${services} services, seed ${seed}`);
await Promise.all(Array.from({ length: Math.min(services, runs) }, (_, index) => runLane(index + 1)));

report();
