import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { PythonTraces } from '../../../lib/languages/python/traces.ts';

const root = fileURLToPath(new URL('../../fixtures/programs/python-tour', import.meta.url));
const traces = new PythonTraces(root);
const explained = (summary: string) => traces.explain({ severity: 'error', summary });

const frame = (file: string, line: number, name = '<module>') =>
  `  File "${file}", line ${line}, in ${name}\n    some(code)\n    ^^^^^^^^^^\n`;
const traceback = (message: string, ...frames: string[]) =>
  `Traceback (most recent call last):\n${frames.join('')}${message}`;
const MAIN = frame(`${root}/__main__.py`, 8);
const SDK = frame(`${root}/.updraft/site-packages/pulumi/config.py`, 1, 'require');

it("shows an exception at the user's innermost line, with only the user's calls", () => {
  const standard = frame('/tmp/plugins/lib/python3.12/runpy.py', 3);
  const frames = [standard, MAIN, frame(`${root}/notes.py`, 9, 'create'), SDK];
  expect(explained(traceback(`OSError: no\n  file ${root}/a.txt`, ...frames))).toEqual({
    severity: 'error',
    summary: 'OSError: no\n  file ./a.txt',
    detail: 'at create (notes.py:9)\nat <module> (__main__.py:8)',
    range: { file: 'notes.py', line: 9, column: 9, source: expect.stringContaining('print(f"writing') },
  });
});

it('names the cause of an exception, and takes its line if the last has none', () => {
  const chain = 'The above exception was the direct cause of the following exception:';
  const text = `${traceback("KeyError: 'zone'", MAIN)}\n\n${chain}\n\n${traceback('Exception: no network', SDK)}`;
  expect(explained(text)).toMatchObject({
    summary: 'no network',
    detail: "It follows from KeyError: 'zone'",
    range: { file: '__main__.py', line: 8 },
  });
});

it("keeps a resource's line for the fault of its transform, and names the transform's own", () => {
  const range = { file: '__main__.py', line: 1, column: 1 };
  const summary = `A transform failed: KeyError: 'tags':\n${frame(`${root}/notes.py`, 9, 'tag')}`;
  expect(traces.explain({ severity: 'error', summary, range })).toMatchObject({
    summary: "A transform failed: KeyError: 'tags'",
    detail: 'at tag (notes.py:9)',
    range,
  });
});

it.each([
  ["ModuleNotFoundError: No module named 'pulumi_azure_native'", /Add pulumi-azure-native to requirements\.txt/],
  ["ModuleNotFoundError: No module named 'pulumi_aws.s4'", /your version of pulumi_aws/],
  ['SystemExit: 0', /^The program exited before.*would look removed/],
  ['pulumi.config.ConfigMissingError: Missing. Run `pulumi config set a`', /^Missing\. Run `updraft config set a`/],
  [
    'Exception: The Pulumi CLI does not support magic. Please update the Pulumi CLI.',
    /^updraft does not support magic/,
  ],
])('says what to do about %s', (message, advice) => {
  const { summary, detail, range } = explained(traceback(message, MAIN, SDK));
  expect([`${summary} ${detail}`, range?.line]).toEqual([expect.stringMatching(advice), 8]);
});

it("gives a declaration or a printed line a place only in the user's code", () => {
  const declared = (path: string) => traces.rangeOf({ position: { uri: pathToFileURL(path).href, line: 8 } });
  expect(declared(`${root}/__main__.py`)).toMatchObject({ file: '__main__.py', line: 8, column: 5 });
  expect(declared(fileURLToPath(import.meta.url))).toBeUndefined();
  expect([traces.placeOf(MAIN), traces.placeOf(SDK)]).toEqual([{ file: '__main__.py', line: 8, column: 5 }, undefined]);
});

it('shows no path of the worker in a traceback that the program prints', () => {
  const standard = frame(`/tmp/updraft-0/plugins/${'a'.repeat(64)}/lib/python3.12/json/decoder.py`, 3);
  const { summary } = traces.explain({ severity: 'info', summary: MAIN + SDK + standard });
  expect(summary.match(/File ".*"/g)).toEqual([
    'File "./__main__.py"',
    'File "pulumi/config.py"',
    'File "json/decoder.py"',
  ]);
});
