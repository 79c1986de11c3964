// Gives the same programs and edits to the real pulumi engine and to ours. They must agree, apart from what
// docs/move/pulumi-differences.md lists. DIFFERENTIAL_SEEDS says how many seeds run, and DIFFERENTIAL_FIRST_SEED from which.
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { describeWith } from '../support/tools.ts';
import { CASES } from './cases.ts';
import { compare } from './compare.ts';
import { DIFFERENCES, explain } from './differences.ts';
import { Author } from './draw.ts';
import { enginesOn } from './engines.ts';
import type { Step } from './program.ts';

const { DIFFERENTIAL_SEEDS = 1, DIFFERENTIAL_FIRST_SEED = 1 } = process.env;
const SEEDS = Array.from({ length: Number(DIFFERENTIAL_SEEDS) }, (_, index) => Number(DIFFERENTIAL_FIRST_SEED) + index);
const EDITS = 4;
const TIMEOUT_MS = 600_000;

it('excuses exactly the differences that the docs list', () => {
  const page = readFileSync(new URL('../../docs/move/pulumi-differences.md', import.meta.url), 'utf8');
  const listed = [...page.matchAll(/^\| \*\*(.+?)\*\*/gm)].map(([, name]) => name);
  expect(listed.sort()).toEqual(DIFFERENCES.toSorted());
});

describeWith(['pulumi'], 'the pulumi engine and ours', () => {
  const engines = enginesOn(useSharedService());

  /** Gives a function that takes a step on both sides, and fails on a mismatch that is not listed. */
  async function comparer() {
    const pair = await engines.makePair();
    onTestFinished(pair.remove);
    return async (step: Step) => {
      const trial = await pair.run(step);
      const { unexplained, known } = explain(trial, compare(trial));
      const story = `${JSON.stringify(step)}\n\nupdraft:\n${trial.ours.text}\npulumi:\n${trial.theirs.text}\n`;
      expect(unexplained, story).toEqual([]);
      return { succeeded: trial.ours.succeeded, known: [...known].sort() };
    };
  }

  it.for(Object.keys(CASES))('differ only as listed on %s', { timeout: TIMEOUT_MS }, async (name) => {
    const take = await comparer();
    for (const [step, ...differences] of CASES[name]) expect((await take(step)).known).toEqual(differences.sort());
  });

  it.for(SEEDS)('agree on the edits of seed %i', { timeout: TIMEOUT_MS }, async (seed) => {
    const take = await comparer();
    const author = new Author(seed);
    const first = author.first();
    expect(await take(first)).toMatchObject({ succeeded: true });
    let { program } = first;
    for (let edit = 0; edit < EDITS; edit++) {
      const step = author.next(program);
      // A refused edit is taken back, or it would be all that the later steps showed.
      if ((await take(step)).succeeded) program = step.program;
    }
    for (const step of author.last(program)) await take(step);
  });
});
