import { expect, test } from 'vitest';
import {
  ARCHIVE_TAG,
  ASSET_TAG,
  bigNumber,
  REFERENCE_TAG,
  SIGNATURE,
  secret,
  UNKNOWN,
} from '../../lib/model/values.ts';
import { evaluate, hidden, refusals, succeed } from './driver.ts';

const files = { 'a.txt': 'hello\r\n', 'bin.dat': Buffer.from([0xff, 0]), 'site/index.html': '<p>' };
const config = { s: hidden('marker') };
const VARIABLES =
  '\nvariables: { m: { "a.b": [x, { \'q"\': y }], "with space": 1 }, v: 1.10, big: 12345678901234567890123, none: null }';
const valueIn = (expression) => succeed(`${VARIABLES}\noutputs:\n  it: ${expression}`, { files, config }).outputs.it;

test.each([
  ['\'${m["a.b"][1]["q\\""]}\'', 'y'],
  ['\'<${["m"].with space}>\'', '<1>'],
  ['$$ $x $${HOME} $$${v} $', '$ $x ${HOME} $1.10 $'],
  ['${v}', 1.1],
  ['${big}', bigNumber('12345678901234567890123')],
  ['n${big}', 'n12345678901234567890123'],
  ['012345678901', '012345678901'],
  ['{ "k-${pulumi.stack}": "${pulumi.organization}/${pulumi.project}" }', { 'k-dev': 'acme/app' }],
  ['x${s}', secret('xmarker')],
  ['["${s}", 1]', [secret('marker'), 1]],
  ['{ fn::join: ["-", [a, 1.50, true]] }', 'a-1.50-true'],
  ['{ fn::join: [null, [a, "${s}"]] }', secret('amarker')],
  ['{ fn::split: [",", ",a,"] }', ['', 'a', '']],
  ['{ fn::split: [",", ""] }', ['']],
  ['{ fn::split: ["", "a😀"] }', ['a', '😀']],
  ['{ fn::select: [1, ["${s}", b]] }', 'b'],
  ['{ fn::select: [with space, "${m}"] }', 1],
  [
    '{ fn::toJSON: { b: ["<&>", null], 10: "${big}", 9: 0.50 } }',
    '{"10":12345678901234567890123,"9":0.5,"b":["\\u003c\\u0026\\u003e",null]}',
  ],
  ['{ fn::toBase64: é }', 'w6k='],
  ['{ fn::fromBase64: w6k= }', 'é'],
  ['{ fn::secret: { a: 0.50 } }', secret({ a: 0.5 })],
  ['{ fn::unsecret: { a: ["x${s}"] } }', { a: ['xmarker'] }],
  ['{ fn::readFile: ./site/../a.txt }', 'hello\r\n'],
  ['{ fn::filebase64: bin.dat }', '/wA='],
  ['{ fn::filebase64sha256: a.txt }', 'zS7KNTV0HyeorkDDGwxB1AV6enuRKzO5rthkhdHIRnY='],
  ['{ fn::sha1: abc }', 'a9993e364706816aba3e25717850c26c9cd0d89d'],
  ['{ fn::length: "ab👨‍👩‍👧e\\u0301\\r\\nz" }', 6],
  ['[{ fn::length: "${m}" }, { fn::length: [] }]', [2, 0]],
  ['[{ fn::singleOrNone: [] }, { fn::singleOrNone: [a] }]', [null, 'a']],
  ['[{ fn::equals: [3, "3"] }, { fn::equals: [[a], [b]] }, { fn::equals: ["${none}", null] }]', [true, false, true]],
  ['{ Fn::GetAtt: [a, b] }', { 'Fn::GetAtt': ['a', 'b'] }],
  ['{ Fn::ToBase64: a }', 'YQ=='],
])('%s is %j', (expression, value) => {
  expect(valueIn(expression)).toEqual(value);
});

test.each([
  ['${}', /must start with a name/],
  ['${[0]}', /must start with a name/],
  ['a ${m', /never closed.*\$\$\{/],
  ['${m[x]}', /malformed/],
  ['${m.wit space}', /Did you mean "with space"/],
  ['${v.x}', /a number has no key "x"/],
  ['a${m}', /is an object, and cannot be part of a string/],
  ['a${none}', /is null/],
  ['${each.key}', /only inside a resource that has forEach/],
  ['{ fn::joim: [a, []] }', /Did you mean "fn::join"/],
  ['{ fn::join: [a] }', /list of two items/],
  ['{ fn::join: [a, [[b]]] }', /must be a string, not a list/],
  ['{ fn::select: [-1, [a]] }', /no item -1/],
  ['{ fn::select: [0.5, [a]] }', /no item 0.5/],
  ['{ fn::fromBase64: "${s}" }', /not base64/],
  ['{ fn::fromBase64: /wA= }', /not UTF-8/],
  ['{ fn::readFile: bin.dat }', /not UTF-8/],
  ['{ fn::readFile: gone }', /no file "gone"/],
  ['{ fn::readFile: "${s}" }', /secret path/],
  ['{ fn::readFile: /etc/hostname }', /outside the project/],
  ['{ fn::fileAsset: ../x }', /outside the project/],
  ['{ fn::fileAsset: a.txt, other: 1 }', /only key/],
  ['{ fn::assetArchive: { a: text } }', /must be an asset, not a string/],
  ['{ fn::singleOrNone: [a, b] }', /more than one/],
  [`{ ${SIGNATURE}: unknown }`, /reserved/],
  [`{ "${SIGNATURE.slice(0, -1)}\${d}": unknown }`, /reserved/],
])('%s is refused', (expression, message) => {
  const errors = refusals(`${VARIABLES}\noutputs:\n  it: ${expression}`, {
    files,
    config: { ...config, d: { kind: 'string', text: 'd' } },
  });
  expect(errors).toEqual([expect.stringMatching(message)]);
  expect(errors[0]).toMatch(/^5: /);
  expect(errors[0]).not.toContain('marker');
});

test('an escape survives beside a reference, and makes no dependency', () => {
  const { goals } = succeed(`
resources:
  pet: { type: random_pet }
  alone: { type: local_file, properties: { content: "echo $\${HOME}" } }
  beside: { type: local_file, properties: { content: "echo $\${HOME} \${pet.id}" } }`);
  expect([goals.alone.inputs.content, goals.beside.inputs.content]).toEqual(['echo ${HOME}', 'echo ${HOME} id-pet']);
  expect(goals.alone.dependencies).toEqual([]);
});

test('a literal takes the type that the schema wants, through variables too', () => {
  const { goals } = succeed(`
variables: { half: 0.50 }
resources:
  a: { type: random_pet, properties: { prefix: 012345678901, length: 0644, keepers: { h: "\${half}", e: 1e3, t: True, n: 16 } } }
  b: { type: "toy:Thing", properties: { ratio: "\${half}", either: 0.50, token: 0x1F, flag: null } }`);
  expect(goals.a.inputs).toEqual({
    prefix: '012345678901',
    length: 0o644,
    keepers: { h: '0.50', e: '1e3', t: 'True', n: '16' },
  });
  expect(goals.b.inputs).toEqual({ ratio: 0.5, either: '0.50', token: secret('0x1F') });
});

test("assets and archives have a hash and a path from the project's root", () => {
  const hash = expect.stringMatching(/^[0-9a-f]{64}$/);
  const archive =
    '{ fn::assetArchive: { a: { fn::fileAsset: ./a.txt }, s: { fn::fileArchive: site/ }, t: { fn::stringAsset: t } } }';
  expect(evaluate(archive, { files })).toEqual({
    [SIGNATURE]: ARCHIVE_TAG,
    hash,
    assets: {
      a: { [SIGNATURE]: ASSET_TAG, hash, path: 'a.txt' },
      s: { [SIGNATURE]: ARCHIVE_TAG, hash, path: 'site' },
      t: { [SIGNATURE]: ASSET_TAG, hash, text: 't' },
    },
  });
  expect(evaluate('{ fn::stringAsset: "${s}" }', { config })).toEqual(
    secret({ [SIGNATURE]: ASSET_TAG, hash, text: 'marker' }),
  );
});

test('an unknown or secret part carries through every function', () => {
  const { outputs } = succeed(
    `
resources: { a: { type: random_password, properties: { length: 1 } } }
outputs:
  joined: { fn::join: ["", ["\${a.id}"]] }
  json: { fn::toJSON: { k: "\${a.result}" } }
  counted: { fn::length: ["\${a.id}"] }
  keyed: { "\${a.id}": 1 }
  name: { fn::pulumiResourceName: "\${a}" }
  type: { fn::pulumiResourceType: "\${a}" }`,
    { preview: true },
  );
  expect(outputs).toEqual({
    joined: UNKNOWN,
    json: secret(UNKNOWN),
    counted: 1,
    keyed: UNKNOWN,
    name: 'a',
    type: 'tf-random:index:random_password',
  });
});

test('a whole resource is its id to a string, and a reference to a Pulumi plugin', () => {
  const { goals } = succeed(`
resources:
  a: { type: random_pet }
  b: { type: random_pet, properties: { prefix: "\${a}" } }
  c: { type: "toy:Thing", properties: { any: "\${a}" } }`);
  expect(goals.b.inputs).toEqual({ prefix: 'id-a' });
  expect(goals.c).toMatchObject({
    inputs: { any: { [SIGNATURE]: REFERENCE_TAG, urn: goals.a.urn, id: 'id-a' } },
    dependencies: [goals.a.urn],
  });
});

test.each([
  ['lists', (name) => `["\${${name}}", "\${${name}}"]`],
  ['strings', (name) => `"\${${name}}\${${name}}"`],
  ['depth', (name) => `["\${${name}}"]`],
])('variables that explode in %s are refused', (_, double) => {
  const lines = Array.from({ length: 201 }, (_, i) => `  v${i + 1}: ${double(`v${i}`)}`);
  expect(refusals(`\nvariables:\n  v0: x\n${lines.join('\n')}\noutputs: { a: "\${v201}" }`)[0]).toMatch(/too large/);
});
