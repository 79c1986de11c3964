import { describe, expect, test } from 'vitest';
import { bigNumber, secret } from '../../lib/model/values.ts';
import { evaluate, hidden, instantiate, plain, refusals, succeed, text } from './driver.ts';

const declared = (declaration, value) =>
  succeed(`\nconfig: { x: ${declaration} }\noutputs: { x: "\${x}" }`, { config: value && { x: value } }).outputs.x;

describe.each(['012345678901', '16', '0.50', '1e3', 'true', 'null'])('the text %s', (written) => {
  test('stays that text when declared a string', () => {
    expect([declared('{ type: string }', text(written)), declared('{ type: string }', plain(written))]).toEqual([
      written,
      written,
    ]);
    expect(declared('{ type: string, secret: true }', hidden(written))).toEqual(secret(written));
  });

  test('stays that text when quoted and undeclared', () => {
    expect(evaluate('${x}', { config: { x: text(written) } })).toBe(written);
  });
});

test.each([
  ['16', 16],
  ['true', true],
  ['1.5', 1.5],
  ['0.50', '0.50'],
  ['1e3', '1e3'],
  ['012', '012'],
  ['12345678901234567890', bigNumber('12345678901234567890')],
])('undeclared and unquoted, %s is %j', (written, value) => {
  expect(evaluate('${x}', { config: { x: plain(written) } })).toEqual(value);
});

test.each([
  ['{ type: integer }', text('20250101'), 20250101],
  ['{ type: Int }', plain('2.0'), 2],
  ['{ type: number }', plain('0.50'), 0.5],
  ['{ type: boolean }', text('false'), false],
  ['{ type: array, items: { type: string } }', { kind: 'list', items: [plain('01'), plain('2')] }, ['01', '2']],
  ['{ type: List<integer> }', text('[1, 2]'), [1, 2]],
  ['{ type: object }', { kind: 'map', entries: { a: hidden('s'), b: plain('1') } }, secret({ a: 's', b: 1 })],
  ['{ type: string, default: 0123 }', undefined, '0123'],
  ['{ value: { a: [1] } }', undefined, { a: [1] }],
  ['{ default: s, secret: true }', undefined, secret('s')],
  ['"${literal}"', undefined, '${literal}'],
  ['small', text('large'), 'large'],
])('declared %s, %j is %j', (declaration, given, value) => {
  expect(declared(declaration, given)).toEqual(value);
});

test('an integer is written out in full', () => {
  const body =
    '\nconfig: { n: { type: integer } }\nresources: { p: { type: random_pet, properties: { prefix: "b${n}" } } }';
  expect(succeed(body, { config: { n: plain('20250101') } }).goals.p.inputs).toEqual({ prefix: 'b20250101' });
});

test('undeclared config takes the type of the property that it is given to, and declared config does not', () => {
  const resources = '\nresources: { p: { type: random_pet, properties: { length: "${n}", prefix: "${n}" } } }';
  const config = { n: text('3') };
  expect(succeed(resources, { config }).goals.p.inputs).toEqual({ length: 3, prefix: '3' });
  expect(refusals(`\nconfig: { n: { type: string } }${resources}`, { config })[0]).toMatch(
    /must be an integer, not a string/,
  );
});

test('a key can be called by its full name, and so can another namespace', () => {
  const { outputs } = succeed(
    '\nconfig: { a: 1, "aws:region": north }\noutputs: { all: ["${app:a}", "${app:b}", "${aws:region}", "${aws:profile}"] }',
    {
      config: { b: text('b'), 'aws:profile': text('me') },
    },
  );
  expect(outputs.all).toEqual([1, 'b', 'north', 'me']);
});

test('all that is missing or wrong is reported together, with the command to run', () => {
  const errors = refusals(
    `
config:
  region: { type: string }
  token: { type: string, secret: true }
  zones: { type: array, items: { type: string } }
  count: { type: integer }
  key: { secret: true }`,
    { config: { count: hidden('marker'), key: text('marker') } },
  );
  expect(errors).toEqual([
    '4: Config "region" has no value in this stack. Set it with `updraft config set region VALUE`.',
    '5: Config "token" has no value in this stack. Set it with `updraft config set --secret token`.',
    '6: Config "zones" has no value in this stack. Set it with `updraft config set --path \'zones[0]\' VALUE`.',
    '7: Config "count" must be an integer. Correct it in the stack file, or with `updraft config set count VALUE`.',
    '8: Config "key" is declared secret, and its value is stored in clear. Set it again with `updraft config set --secret key`.',
  ]);
});

test('the deprecated form can rename a key, mark it secret and compute a default', () => {
  const { outputs, warnings } = succeed(
    `
config: { both: new }
configuration:
  both: { default: old }
  pw: { type: String, name: password, secret: true }
  label: { default: "\${pulumi.stack}-x" }
outputs: { all: ["\${both}", "\${pw}", "\${label}"] }`,
    { config: { password: text('p') } },
  );
  expect(outputs.all).toEqual(['new', secret('p'), 'dev-x']);
  expect(warnings).toEqual([expect.stringContaining('deprecated')]);
});

describe("a default provider's config", () => {
  const body =
    '\nconfig: { "random:region": 01, "random:retries": { value: 1 } }\nresources: { p: { type: random_pet } }';

  test('is merged, typed by its schema, and has its secrets marked', () => {
    const config = {
      'random:retries': text('3'),
      'random:insecure': text('true'),
      'random:token': text('t'),
      'random:zones': hidden('["a"]'),
      'other:x': plain('1'),
    };
    const program = instantiate(body, { config });
    expect(program.providerConfig('tf-random')).toEqual({
      region: '01',
      retries: 3,
      insecure: true,
      token: secret('t'),
      zones: secret(['a']),
    });
    expect(program.providerConfig('other')).toEqual({ x: 1 });
    expect(program.providerConfig('constructor')).toEqual({});
  });

  test('may be left unset, and may share its namespace with a Pulumi plugin', () => {
    const both =
      '\nconfig: { "random:region": { description: d } }\nresources: { a: { type: random_pet }, p: { type: "pulumi:providers:random" } }';
    expect(succeed(both, { config: { 'random:camelCase': text('x') } }).diagnostics).toEqual([]);
  });

  test('is checked before anything runs', () => {
    expect(refusals(body, { config: { 'random:regoin': text('x'), 'random:retries': text('many') } })).toEqual([
      '-: Config "random:regoin" is not a setting of random. Did you mean "region"?',
      expect.stringContaining('Config "random:retries" must be an integer, not a string'),
    ]);
  });
});
