import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { bigNumber, UNKNOWN } from '../../../lib/model/values.ts';
import { withDeleteTimeout } from '../../../lib/providers/terraform/apply.ts';
import { inconsistentPaths } from '../../../lib/providers/terraform/checks.ts';
import { convertInputs } from '../../../lib/providers/terraform/convert.ts';
import { pack, unpack } from '../../../lib/providers/terraform/msgpack.ts';
import { typeSchemaOf } from '../../../lib/providers/terraform/schemas.ts';
import { parseType, untyped } from '../../../lib/providers/terraform/types.ts';

const holder = (notation) => parseType(JSON.stringify(['object', { x: notation }]));
const convert = async (notation, x) => (await convertInputs(holder(notation), { x }, async () => '')).x;

describe('conversion', () => {
  it.each([
    ['string', 1e21, '1000000000000000000000'],
    ['string', 1e-7, '0.0000001'],
    ['string', true, 'true'],
    ['string', '012345678901', '012345678901'],
    ['string', bigNumber('9007199254740993'), '9007199254740993'],
    ['number', '1e3', 1000],
    ['number', '-0.50', -0.5],
    ['number', '-0', 0],
    ['number', '9007199254740993', bigNumber('9007199254740993')],
    ['number', '0.10000000000000000001', bigNumber('0.10000000000000000001')],
    ['bool', 'false', false],
    [
      ['set', 'number'],
      [10, '9', 10],
      [9, 10],
    ],
    [
      ['set', 'string'],
      [UNKNOWN, UNKNOWN],
      [UNKNOWN, UNKNOWN],
    ],
    [
      ['tuple', ['string', 'bool']],
      [1, 'true'],
      ['1', true],
    ],
  ])('to %j turns %j into %j', async (notation, value, expected) => {
    expect(await convert(notation, value)).toEqual(expected);
  });

  it.each([
    ['number', ''],
    ['number', '0x10'],
    ['number', ' 1'],
    ['number', '1e999999999'],
    ['number', true],
    ['bool', 'yes'],
    ['bool', 'constructor'],
    ['bool', 1],
    ['string', {}],
    [['map', 'string'], []],
    [['tuple', ['string']], []],
  ])('to %j refuses %j', async (notation, value) => {
    await expect(convert(notation, value)).rejects.toThrow(/^x: expected /);
  });

  it('carries any JSON through a dynamic attribute and the wire unchanged', async () => {
    const type = holder('dynamic');
    const number = fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((each) => each || 0);
    const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('__proto__', 'constructor'));
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(fc.constant(null), fc.boolean(), number, text),
        fc.array(tie('json'), { maxLength: 4 }),
        fc.dictionary(text, tie('json'), { maxKeys: 4, noNullPrototype: true }),
      ),
    }));
    const property = fc.asyncProperty(json, async (x) => {
      const sent = pack(type, { x: await convert('dynamic', x) });
      expect(JSON.stringify(untyped(type, unpack(type, sent)))).toBe(JSON.stringify({ x }));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe('a result', () => {
  it.each([
    [['set', 'string'], ['a', UNKNOWN], ['0', 'a'], []],
    [['set', 'string'], ['a', UNKNOWN], ['a'], []],
    [['set', 'string'], ['a', UNKNOWN], ['b'], [[]]],
    [['list', 'string'], ['a', UNKNOWN], ['b', 'c'], [[0]]],
    [['map', 'string'], { a: UNKNOWN }, { a: '1', b: '2' }, [[]]],
  ])('of type %j, planned as %j and made as %j, is at fault at %j', (notation, planned, actual, paths) => {
    expect(inconsistentPaths(parseType(JSON.stringify(notation)), planned, actual)).toEqual(paths);
  });
});

it("puts a delete's timeout where the older SDK looks, and leaves other private bytes alone", () => {
  const key = 'e2bfb730-ecaa-11e6-8f88-34363bc7c4c0';
  const timed = withDeleteTimeout(Buffer.from(JSON.stringify({ [key]: { create: 1, delete: 2 }, other: 3 })), 30);
  expect(JSON.parse(timed)).toEqual({ [key]: { create: 1, delete: 30e9 }, other: 3 });
  expect(withDeleteTimeout(Buffer.of(255), 30)).toEqual(Buffer.of(255));
});

it('describes a big object once, however often a schema repeats it', () => {
  const big = ['object', Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`flag${at}`, 'bool']))];
  const type = parseType(JSON.stringify(['object', { a: big, b: ['list', big] }]));
  const { inputs, outputs, definitions } = typeSchemaOf('resource', 'tf-x:index:x_y', type);
  expect(Object.keys(definitions)).toEqual([inputs.a.shape.name]);
  expect(outputs.b.shape).toEqual({ kind: 'list', item: inputs.a.shape });
  expect(definitions[inputs.a.shape.name].properties.flag19).toEqual({ shape: { kind: 'boolean' } });
});
