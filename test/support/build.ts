// Vitest's global setup: brings dist/ up to date, unless none of the chosen tests runs the built programs.
// It also makes the folder that the tests' services keep their data in, and removes it afterwards.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestProject } from 'vitest/node';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Whether a test, or a helper under test/ that it imports, names the dist folder. */
function usesDist(file: string, seen: Set<string>): boolean {
  if (seen.has(file) || !file.startsWith(resolve(root, 'test')) || !existsSync(file)) return false;
  seen.add(file);
  const text = readFileSync(file, 'utf8');
  const imports = [...text.matchAll(/from '(\.[^']+)'/g)].map((match) => resolve(dirname(file), match[1]));
  return /\bdist['/]/.test(text) || imports.some((path) => usesDist(path, seen));
}

function build(project: TestProject) {
  const seen = new Set<string>();
  if (!project.vitest.state.getPaths().some((file) => usesDist(file, seen))) return;
  const { status } = spawnSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], {
    cwd: root,
    stdio: 'inherit',
  });
  // The run has failed, but tests of the entries that did build still have something to say.
  if (status !== 0) process.exitCode = 1;
}

export default function setup(project: TestProject) {
  build(project);
  const scratch = mkdtempSync(join(tmpdir(), 'ud-'));
  process.env.UPDRAFT_TEST_SCRATCH = scratch;
  // Vitest is still ending its last worker, and so that worker's service, which a synchronous removal would hold up.
  return () => rm(scratch, { recursive: true, force: true, maxRetries: 5 });
}
