import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ARCHIVE_TAG, ASSET_TAG, REFERENCE_TAG, SIGNATURE, secret, UNKNOWN } from '../../../lib/model/values.ts';
import { NO_CAPABILITIES } from '../../../lib/providers/pulumi/connection.ts';
import { readDiff } from '../../../lib/providers/pulumi/diff.ts';
import { DIFF_NONE, DIFF_SOME } from '../../../lib/providers/pulumi/protocol.ts';
import { decodeStruct, encodeStruct } from '../../../lib/providers/pulumi/struct.ts';
import { fromWire, toWire } from '../../../lib/providers/pulumi/values.ts';
import { markLike } from '../../../lib/secrets/secret-marks.ts';

const fromSdk = createRequire(createRequire(import.meta.url).resolve('@pulumi/pulumi'));
const { Struct } = fromSdk('google-protobuf/google/protobuf/struct_pb');

it("codes any JSON as Google's own library does", () => {
  const objects = fc
    .dictionary(fc.string(), fc.jsonValue({ stringUnit: 'grapheme' }))
    .map((object) => JSON.stringify(object))
    // That library keeps its maps in plain objects.
    .filter((text) => !Object.getOwnPropertyNames(Object.prototype).some((key) => text.includes(`"${key}"`)))
    .map((text) => JSON.parse(text));
  const agree = (object) => {
    expect(Struct.deserializeBinary(encodeStruct(object)).toJavaScript()).toEqual(object);
    expect(decodeStruct(Buffer.from(Struct.fromJavaScript(object).serializeBinary()))).toEqual(object);
  };
  fc.assert(fc.property(objects, agree), { seed: 1, numRuns: 200 });
});

it('carries deep values and keys such as __proto__', () => {
  const text = `{"__proto__":{"constructor":1},"":${'['.repeat(190)}${']'.repeat(190)}}`;
  const wire = encodeStruct(toWire(JSON.parse(text), NO_CAPABILITIES));
  expect(JSON.stringify(fromWire(decodeStruct(wire)))).toBe(text);
});

it('sends a reference whole only to a plugin that takes references', () => {
  const reference = (more) => ({ [SIGNATURE]: REFERENCE_TAG, urn: 'the-urn', ...more });
  const values = { custom: reference({ id: 'the-id' }), component: reference({}), planned: reference({ id: '' }) };
  expect(fromWire(toWire(values, NO_CAPABILITIES))).toEqual({
    custom: 'the-id',
    component: 'the-urn',
    planned: UNKNOWN,
  });
  expect(fromWire(toWire(values, { ...NO_CAPABILITIES, acceptResources: true }))).toEqual(values);
});

it('reads the special values that other SDKs send', () => {
  const output = 'd0e6a833031e9bbcd3f4e8bde6ca49a4';
  expect(
    fromWire({
      unknownList: '6a19a0b0-7e62-4c92-b797-7f8e31da9cc2',
      output: { [SIGNATURE]: output, value: 1, secret: true },
      pending: { [SIGNATURE]: output },
      file: { [SIGNATURE]: ASSET_TAG, hash: 'h', text: '', path: 'a', uri: '' },
      blank: { [SIGNATURE]: ASSET_TAG, hash: 'h' },
      archive: { [SIGNATURE]: ARCHIVE_TAG, path: '', assets: { a: { [SIGNATURE]: ASSET_TAG, text: 'x', uri: '' } } },
      infinite: Number.POSITIVE_INFINITY,
    }),
  ).toEqual({
    unknownList: UNKNOWN,
    output: secret(1),
    pending: UNKNOWN,
    file: { [SIGNATURE]: ASSET_TAG, hash: 'h', path: 'a' },
    blank: { [SIGNATURE]: ASSET_TAG, hash: 'h', text: '' },
    archive: { [SIGNATURE]: ARCHIVE_TAG, assets: { a: { [SIGNATURE]: ASSET_TAG, text: 'x' } } },
    infinite: 'Infinity',
  });
});

it('marks a whole list that held a secret, unless it came back as it was sent', () => {
  const sent = { list: ['open', secret('closed')] };
  expect(markLike({ list: ['closed', 'open'] }, sent)).toEqual({ list: secret(['closed', 'open']) });
  expect(markLike(sent, sent)).toEqual(sent);
});

it('takes replacements from the detailed diff and from the plain list', () => {
  const diff = {
    changes: DIFF_SOME,
    replaces: ['rules', 'zone', 'odd..name'],
    stables: [],
    deleteBeforeReplace: false,
    detail: [
      { path: 'rules[0].port', change: { kind: 5 } },
      { path: 'tags["a.b"]', change: { kind: 1 } },
      { path: 'size', change: null },
    ],
  };
  expect(readDiff(diff, {}, {}).replacePaths).toEqual([['rules', 0, 'port'], ['tags', 'a.b'], ['zone'], ['odd..name']]);
  expect(readDiff({ ...diff, changes: DIFF_NONE }, {}, { a: 1 }).action).toBe('same');
  expect(readDiff(undefined, { a: 1 }, { a: UNKNOWN }).action).toBe('update');
});
