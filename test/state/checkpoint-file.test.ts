import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseExactJson, toExactJson, withExactIntegers } from '../../lib/encoding/exact-json.ts';
import { exportText } from '../../lib/migrate/pulumi/export.ts';
import { parseStateFile, pulumiDeploymentOf } from '../../lib/migrate/pulumi/state-file.ts';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { bigNumber } from '../../lib/model/values.ts';
import {
  decodeCheckpoint,
  decodeInSlices,
  encodeCheckpoint,
  encodeInSlices,
  withSecretsProvider,
} from '../../lib/state/checkpoint-file.ts';
import { inTurns } from '../../lib/state/slices.ts';
import { sealed, shown, statesOf } from '../stacks/states.ts';

const { thing, deployment } = statesOf('shop', 'dev');
const jsonIn = (bytes) => JSON.parse(gunzipSync(bytes).toString());
const read = (file: string | Buffer) => pulumiDeploymentOf('s.json', parseStateFile('s.json', Buffer.from(file)));

describe('a stored checkpoint', () => {
  it('is plain gzip JSON, and reads back as it was written', () => {
    const awkward = fc.constantFrom('\n]}}', '"resources":[', '\u2028', ',', '__proto__');
    const values = fc.dictionary(fc.oneof(fc.string(), awkward), fc.oneof(fc.jsonValue(), awkward));
    const property = fc.property(fc.array(values, { maxLength: 4 }), values, (inputs, future) => {
      const things = inputs.map((each, index) => thing(`t${index}`, { ...future, inputs: each }));
      const text = JSON.stringify(deployment(things, {}, { future }));
      const { bytes } = encodeCheckpoint(JSON.parse(text));
      expect(jsonIn(bytes)).toEqual({ version: 3, deployment: JSON.parse(text) });
      expect(decodeCheckpoint(bytes)).toEqual(JSON.parse(text));
    });
    fc.assert(property, { seed: 6, numRuns: 60 });
    expect(decodeCheckpoint(encodeCheckpoint(emptyDeployment()).bytes)).toEqual(emptyDeployment());
  });

  it("names a service only for secrets under the stack's key, as release 0.1 wrote it too", () => {
    const provider = { type: 'service', state: { url: 'https://here.test' } };
    const [plain, secret] = [deployment([]), deployment([], { key: sealed('AQID') })];
    const older = (state) => gzipSync(JSON.stringify({ version: 3, deployment: state }));
    for (const write of [older, (state) => encodeCheckpoint(state).bytes]) {
      expect(withSecretsProvider(write(plain), provider)).toBeUndefined();
      const named = withSecretsProvider(write(secret), provider) as Buffer;
      expect(jsonIn(named).deployment).toEqual({ ...secret, secrets_providers: provider });
      expect(decodeCheckpoint(named)).toEqual(secret);
    }
    const theirs = { ...secret, secrets_providers: { type: 'passphrase', state: { salt: 's' } } };
    expect(withSecretsProvider(encodeCheckpoint(theirs).bytes, provider)).toBeUndefined();
    expect(decodeCheckpoint(encodeCheckpoint(theirs).bytes)).toEqual(theirs);
  });

  it('lets timers run while a big one is written and read, so that a lease is renewed', async () => {
    const state = deployment(
      Array.from({ length: 10 }, (_, index) => thing(`t${index}`, { note: 'x'.repeat(2 ** 20) })),
    );
    async function turnsDuring(work) {
      let turned = false;
      setImmediate(() => (turned = true));
      const result = await inTurns(work);
      expect(turned).toBe(true);
      return result;
    }
    const { bytes } = (await turnsDuring(encodeInSlices(state))) as { bytes: Buffer };
    expect(await turnsDuring(decodeInSlices(bytes))).toEqual(state);
  });

  it('is held to a limit once inflated', () => {
    const { bytes } = encodeCheckpoint(deployment([thing('a', { inputs: { text: 'x'.repeat(2 ** 21) } })]));
    expect(() => decodeCheckpoint(bytes, { jsonBytes: 2 ** 20 })).toThrow('inflates to more than the limit of 1 MB');
  });
});

it('keeps the digits of numbers that a double would round, and leaves text that looks like one', () => {
  const text = '{"a":[18446744073709551617,-0.12345678901234567890123,1e400],"b":"x\\":18446744073709551617","c":0.5}';
  expect(toExactJson(parseExactJson(text))).toBe(text);
  expect(toExactJson(parseExactJson('9007199254740993'), 2)).toBe('9007199254740993');
  expect(parseExactJson('[0.30000000000000004,9007199254740992]')).toEqual([0.1 + 0.2, 2 ** 53]);
  expect(withExactIntegers([2 ** 60, 7])).toEqual([bigNumber('1152921504606847000'), 7]);
});

describe('a state file', () => {
  const state = deployment([thing('a', { inputs: { text: 'marker', key: shown(1) } })]);
  const text = JSON.stringify({ version: 3, deployment: state }, null, 4);

  it('reads the same with a BOM and CRLF, as gzip, and as the file of a self-managed backend', () => {
    const backend = JSON.stringify({ version: 3, checkpoint: { stack: 'organization/shop/dev', latest: state } });
    for (const file of [
      `\ufeff${text.replaceAll('\n', '\r\n')}`,
      gzipSync(text),
      backend,
      backend.replace('latest', 'Latest'),
    ])
      expect(read(file)).toEqual(state);
  });

  it.each(['"deployment":null', '"deployment":{}', '"deployment":{"resources":null}', '"checkpoint":{"stack":"dev"}'])(
    'is an empty stack with %s',
    (field) => expect(read(`{"version":3,${field}}`)).toEqual(emptyDeployment()),
  );

  it('of version 4 comes out again with its features, and with fields that nobody knows yet', () => {
    const things = [thing('a', { taint: true, customTimeouts: { read: 5 }, ['__proto__']: { x: 1 } })];
    const file = { version: 4, features: ['taint'], later: 1, deployment: deployment(things, {}, { metadata: {} }) };
    const stored = decodeCheckpoint(encodeCheckpoint(read(JSON.stringify(file))).bytes);
    expect(exportText(stored).join('')).toBe(`${JSON.stringify(file, null, 2)}\n`);
  });

  it.each([
    ['s.json is empty', ' \n'],
    ['truncated: its JSON ends early', text.slice(0, text.indexOf('marker') + 3)],
    ['truncated: its JSON ends early', text.slice(0, -2)],
    ['truncated: its gzip data ends early', gzipSync(text).subarray(0, -20)],
    ['not valid JSON at line 3', text.replace('3,', '3')],
    [/not valid JSON at line \d\d/, text.replace('"marker"', 'marker')],
    ['not UTF-8', Buffer.from(text.replace('marker', 'marqué'), 'latin1')],
    ['is not a state', '[]'],
    ['of version 2, and updraft reads versions 3 and 4', '{"version":2,"deployment":{}}'],
    ['of version 5', '{"version":5,"deployment":{}}'],
    ['resources[2].urn: expected a URN', text.replace(thing('a').urn, 'marker')],
    ['has a secret that is not just', text.replace('"marker"', JSON.stringify({ ...sealed('AQID'), value: 'marker' }))],
    ['holds the mask [secret]', text.replace('"marker"', JSON.stringify(sealed('[secret]')))],
    [
      '`plaintext` is not JSON',
      text.replace('"marker"', JSON.stringify({ ...sealed(undefined), plaintext: 'marker' })),
    ],
    ['nested more than 200', `{"version":3,"deployment":{"later":${'['.repeat(5000)}${']'.repeat(5000)}}}`],
    ['nested at most 200', text.replace('"marker"', '['.repeat(5000) + ']'.repeat(5000))],
  ])('is refused with the cause, and none of its content: %s', (cause, file) => {
    expect(() => read(file)).toThrow(cause);
    expect(() => read(file)).not.toThrow(/mar/);
  });
});
