import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { renderDiagnostic } from '../../../lib/display/terminal/diagnostics.ts';
import { withoutColor } from '../../../lib/display/text.ts';
import { NodeTraces } from '../../../lib/languages/nodejs/traces.ts';

const here = fileURLToPath(import.meta.url);
const sources = new NodeTraces(dirname(here), '.');
const explained = (summary: string) => sources.explain({ severity: 'error', summary });

it('shows what was printed after its file and line', () => {
  const range = sources.placeOf(`    at Object.<anonymous> (${here}:3:9)`);
  expect(renderDiagnostic({ severity: 'info', summary: 'hello', range }, withoutColor)).toEqual([
    'info: traces.test.ts:3: hello',
  ]);
});

it('names no line of an ES module that was compiled, where it would be the wrong one', () => {
  const frame = `    at ${import.meta.url}:3:9`;
  expect(sources.placeOf(frame)).toBeUndefined();
  expect(explained(`Error: no\n${frame}`)).toMatchObject({ summary: 'Error: no', range: undefined });
});

it("says what to do about the SDK's own complaints", () => {
  expect(explained('set a value using the command `pulumi config set a:b <value>`').summary).toContain(
    '`updraft config',
  );
  expect(explained('TypeError: Unknown file extension ".ts" for ./index.ts').detail).toContain('`ts-node`');
});
