// Which test files a run of Vitest takes.
import { existsSync, readdirSync } from 'node:fs';

/** These two folders take minutes, and installing needs npm's registry, so each has a command of its own. */
export const OWN_COMMANDS = ['install', 'long'];

/** These files start, kill and wait for whole services. They take more time than all the other tests together. */
const SLOW = /^test\/(e2e\/|local\/(lifecycle|durability))/;
/** Even the quick suite deploys through the CLI, and opens what the first release stored. */
const ALWAYS = /^test\/e2e\/(quickstart|cli|stored-formats)\.test\.ts$/;

/** A clone without the tools gets the quick suite, unless its user has named the tests to run. */
const isQuickSuite = (): boolean =>
  !existsSync('.tools') && process.env.CI !== 'true' && !process.argv.some((word) => /^(\.\/)?test\//.test(word));

export function selectTests(mode: string): { files: string[]; leftOut: string[] } {
  const isWanted = (folder = '') => (OWN_COMMANDS.includes(mode) ? folder === mode : !OWN_COMMANDS.includes(folder));
  const all = readdirSync('test', { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.test.ts') && isWanted(path.split('/')[0]))
    .map((path) => `test/${path}`);
  const leftOut = isQuickSuite() ? all.filter((file) => SLOW.test(file) && !ALWAYS.test(file)) : [];
  return { files: all.filter((file) => !leftOut.includes(file)), leftOut };
}
