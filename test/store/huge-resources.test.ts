import { expect, it } from 'vitest';
import { exportText } from '../../lib/migrate/pulumi/export.ts';
import { parseStateFile } from '../../lib/migrate/pulumi/state-file.ts';
import { outlineOf, shownRecords } from '../../lib/stacks/outline.ts';
import { checkpointText, encodeCheckpoint } from '../../lib/state/checkpoint-file.ts';
import { Store } from '../../lib/store/store.ts';
import { statesOf } from '../stacks/states.ts';

const { thing, deployment } = statesOf('shop', 'dev');

it('the console shows all of a huge resource but its large values', async () => {
  const small = { 'a"}': ['"inputs":{,}\\', { outputs: { b: 1 } }] };
  const huge = thing('huge', {
    inputs: {},
    outputs: { small, text: '{"x'.repeat(9 * 2 ** 20), last: 1 },
    protect: true,
  });
  const { bytes } = encodeCheckpoint(deployment([huge, thing('next', { dependencies: [huge.urn] })]));
  const store = new Store({ blobs: { stream: async () => [bytes] } } as never);
  expect((await outlineOf(store, 'key')).slice(-2)).toMatchObject([
    { urn: huge.urn, flags: ['protected'] },
    { urn: thing('next').urn },
  ]);
  const { records } = await shownRecords(store, 'key', huge.urn);
  expect(records[0].outputs).toEqual({ values: { small, last: 1 }, omitted: ['text'] });
});

it('a file that is too long for one text is read by its lines', () => {
  const state = deployment([thing('a'), thing('b')]);
  const inLines = Buffer.from(`${[...checkpointText({ version: 3 }, state)].join('')}}}\n`);
  expect(parseStateFile('big', inLines, 10)).toEqual({ version: 3, deployment: state });
  expect(() => parseStateFile('big', Buffer.from(exportText(state).join('')), 10)).toThrow('one line for each');
});

it('an export is not indented if that would make it huge', () => {
  const nested = (items) => Array.from({ length: 190 }).reduce((inner) => [inner], Array(items).fill(0));
  const textOf = (items) => exportText(deployment([thing('deep', { inputs: { value: nested(items) } })])).join('');
  expect(textOf(1)).toContain('\n  "deployment": {\n');
  expect(textOf(1_500_000).length).toBeLessThan(4 * 2 ** 20);
});
