import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeWith, toolPath } from '../support/tools.ts';
import { FAULTS } from './faults.ts';
import { playSeeds, type SeedResult } from './launch.ts';
import { Simulation } from './simulation.ts';
import { randomStory } from './story.ts';

/** Lambda's Node, which also takes a third less time than Node 20. */
const node24 = toolPath('node24');

/** Every seed must pass. Returns the kinds of fault that struck. */
async function expectSeedsToPass(count: number, processes: number, node?: string) {
  const results: SeedResult[] = [];
  await playSeeds({ from: 0, count, processes, node, onResult: (result) => results.push(result) });
  const failures = results
    .filter(({ failure }) => failure)
    .map(({ seed, failure }) => `npm run simulate -- --from ${seed} --trace: ${failure}`);
  expect(failures).toEqual([]);
  expect(results).toHaveLength(count);
  return new Set(results.flatMap(({ faults }) => faults));
}

describeWith(['node24'], '2000 seeds', () => {
  test('keep every invariant and converge, under every kind of fault', { timeout: 15 * 60_000 }, async () => {
    expect(await expectSeedsToPass(2_000, 2, node24)).toEqual(new Set(FAULTS));
  });
});

if (!existsSync(node24)) test('the first 50 seeds keep every invariant and converge', () => expectSeedsToPass(50, 1));

test('a seed plays out the same way every time', async () => {
  const traceOf = async (seed) => {
    const lines: string[] = [];
    await new Simulation(seed, (line) => lines.push(line)).play(randomStory);
    // A checkpoint's key and a request's are hashes of ciphertext, whose nonces are really random.
    return lines.join('\n').replace(/[0-9a-f]{32,64}/g, 'HASH');
  };
  for (const seed of [1, 2, 3]) expect(await traceOf(seed)).toBe(await traceOf(seed));
  expect(await traceOf(1)).not.toBe(await traceOf(2));
});
