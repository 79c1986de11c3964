import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeWith, toolPath } from '../support/tools.ts';
import { FAULTS } from './faults.ts';
import { playSeeds, type SeedResult } from './launch.ts';
import { Simulation } from './simulation.ts';
import { randomStory } from './story.ts';
import { FIRST_HCL_SEED } from './world.ts';

/** Lambda's Node, which also takes a third less time than Node 20. */
const node24 = toolPath('node24');

/** Every seed must pass. Returns the kinds of fault that struck. */
async function expectSeedsToPass(from: number, count: number, node?: string) {
  const results: SeedResult[] = [];
  await playSeeds({ from, count, processes: 1, node, onResult: (result) => results.push(result) });
  const failures = results
    .filter(({ failure }) => failure)
    .map(({ seed, failure }) => `npm run simulate -- --from ${seed} --trace: ${failure}`);
  expect(failures).toEqual([]);
  expect(results).toHaveLength(count);
  return new Set(results.flatMap(({ faults }) => faults));
}

const LANGUAGES = [
  { language: 'YAML', from: 0, count: 300, faults: FAULTS },
  // Its programs put nothing in another pool.
  { language: 'HCL', from: FIRST_HCL_SEED, count: 200, faults: FAULTS.filter((fault) => fault !== 'pool failure') },
];

describeWith(['node24'], 'the seeds', () => {
  test.for(LANGUAGES)(
    'of $language keep every invariant and converge, under every kind of fault',
    { timeout: 10 * 60_000 },
    async ({ from, count, faults }) => {
      expect(await expectSeedsToPass(from, count, node24)).toEqual(new Set(faults));
    },
  );
});

if (!existsSync(node24))
  test.for(LANGUAGES)('the first 25 seeds of $language keep every invariant and converge', ({ from }) =>
    expectSeedsToPass(from, 25),
  );

test('a seed plays out the same way every time', async () => {
  const traceOf = async (seed) => {
    const lines: string[] = [];
    await new Simulation(seed, (line) => lines.push(line)).play(randomStory);
    // A checkpoint's key and a request's are hashes of ciphertext, whose nonces are really random.
    return lines.join('\n').replace(/[0-9a-f]{32,64}/g, 'HASH');
  };
  for (const seed of [1, 2, FIRST_HCL_SEED + 3]) expect(await traceOf(seed)).toBe(await traceOf(seed));
  expect(await traceOf(1)).not.toBe(await traceOf(2));
});
