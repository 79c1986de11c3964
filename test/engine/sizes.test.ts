import { expect, it } from 'vitest';
import { Engine } from '../../lib/engine/engine.ts';
import { Ledger } from '../../lib/engine/ledger.ts';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { STACK } from '../simulation/world.ts';
import { GROUP, programOf } from './goals.ts';

const text = (megabytes: number) => 'x'.repeat(megabytes * 2 ** 20);

/** The harness would copy these values at every entry, so this drives the engine itself. */
function errorsOf(inputs: { value: string }[]) {
  const source = programOf({ goals: Object.fromEntries(inputs.map((_, index) => [`r${index}`, { type: GROUP }])) });
  const instantiate = (context) => {
    const program = source.instantiate(context);
    const start = () =>
      program.start().map((request, at) => ({ ...request, goal: { ...request.goal, inputs: inputs[at] } }));
    return { ...program, start };
  };
  const work = { kind: 'up', mode: 'apply', options: {} } as const;
  const pools = { available: [], routes: {}, workerSeconds: 900 };
  const program = { source: { ...source, instantiate }, config: {} };
  const engine = new Engine(
    { runId: 'run', stack: STACK, work, base: emptyDeployment(), pins: [], seed: '', pools, program },
    new Ledger(),
  );
  const { events } = engine.advance({ nowMs: 0 });
  return events.flatMap((event) => (event.type === 'diagnostic' ? [event.diagnostic.summary] : []));
}

it('refuses, before any step, resources that would not fit in the state', () => {
  const value = text(5);
  expect(errorsOf(Array(25).fill({ value }))).toEqual([]);
  expect(errorsOf(Array(38).fill({ value }))).toEqual(['The state would pass the limit of 256 MB']);
});

it('refuses one resource with too large inputs', () => {
  expect(errorsOf([{ value: text(65) }])).toEqual(['Its inputs take 66 MB, over the limit of 64 MB for one resource']);
  expect(errorsOf([{ value: '\0'.repeat(11 * 2 ** 20) }])).toEqual([expect.stringContaining('take 67 MB')]);
});
