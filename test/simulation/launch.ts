// Plays seeds in processes of their own, from one bundle: under the test runner's loader a seed costs far more.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import type { Fault } from './faults.ts';

export interface SeedResult {
  seed: number;
  failure?: string;
  faults: Fault[];
}

export interface Batch {
  from: number;
  count: number;
  processes: number;
  node?: string;
  onResult(result: SeedResult): void;
  onTrace?(line: string): void;
}

export async function playSeeds({ from, count, processes, node, onResult, onTrace }: Batch): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'updraft-simulation-'));
  const outfile = join(folder, 'seeds.mjs');
  const play = async (_: unknown, index: number) => {
    const share = { from: from + index, count: count - index, stride: processes, trace: Boolean(onTrace) };
    const child = spawn(
      node ?? process.execPath,
      ['--max-semi-space-size=64', '--single-threaded-gc', outfile, JSON.stringify(share)],
      {
        stdio: ['ignore', 'pipe', 'inherit'],
      },
    );
    createInterface(child.stdout).on('line', (text) => {
      const message = JSON.parse(text);
      if ('line' in message) onTrace?.(message.line);
      else onResult(message);
    });
    const [code, signal] = await once(child, 'close');
    if (code !== 0) throw new Error(`the simulator ended with ${signal ?? code}`);
  };
  try {
    await build({
      entryPoints: [fileURLToPath(new URL('seeds.ts', import.meta.url))],
      outfile,
      bundle: true,
      mainFields: ['module', 'main'],
      platform: 'node',
      format: 'esm',
      banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    });
    await Promise.all(Array.from({ length: processes }, play));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
