import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { editedBytes } from '../../lib/languages/project/edit.ts';
import { parseStackFile } from '../../lib/languages/project/stack-file.ts';
import { parseAddress } from '../../lib/languages/project/trees.ts';
import type { ConfigValue } from '../../lib/model/config.ts';

const text = (value: string): ConfigValue => ({ kind: 'string', text: value });
const SECRET: ConfigValue = { kind: 'secure', ciphertext: 'AQID' };

function edit(before: string, key: string, value: ConfigValue | undefined, name = 'Pulumi.dev.yaml') {
  return editedBytes(name, Buffer.from(before), 'p', parseAddress(key, 'p', true), value).toString();
}
const read = (file: string) => parseStackFile('Pulumi.dev.yaml', Buffer.from(file), 'p');

describe('an edit touches only its own value', () => {
  const cases: [string, string, string, ConfigValue | undefined, string][] = [
    ['no file', '', 'a', text('x'), 'config:\n  p:a: x\n'],
    ['only comments', '# top\n', 'a', SECRET, '# top\nconfig:\n  p:a:\n    secure: AQID\n'],
    ['only a marker', '---\n', 'a', text('x'), '---\nconfig:\n  p:a: x\n'],
    ['an empty config', 'config: # none\n', 'a', text('x'), 'config:\n  p:a: x # none\n'],
    ['config: {}', 'config: {}\n', 'a', text('x'), 'config:\n  p:a: x\n'],
    ['no last line break', 'config:\n    p:n: 0.50', 'a', text('1e3'), 'config:\n    p:n: 0.50\n    p:a: "1e3"\n'],
    ['a bare key', 'config:\n  a:   old  # why\n  b: 007\n', 'a', text('x'), 'config:\n  a: x  # why\n  b: 007\n'],
    [
      'an old-style key',
      'config:\n  aws:config:region: a\n',
      'aws:region',
      text('b'),
      'config:\n  aws:config:region: b\n',
    ],
    ['a tagged value', 'config:\n  a: !!str 1\n', 'a', text('x'), 'config:\n  a: x\n'],
    ['a block scalar', 'config:\n  a: |\n    1\n    2\n\n  b: 1\n', 'a', text('x'), 'config:\n  a: x\n\n  b: 1\n'],
    [
      'after a block scalar',
      'config:\n  b: |\n    1\n# end\n',
      'a',
      text('x'),
      'config:\n  b: |\n    1\n  p:a: x\n# end\n',
    ],
    [
      'a comment inside',
      'config:\n  a: # why\n    secure: b2xk\n',
      'a',
      SECRET,
      'config:\n  a: # why\n    secure: AQID\n',
    ],
    [
      'a flush list',
      'config:\n  a:\n  - 1\n  # two\n  - 2\n',
      'a[1]',
      text('x'),
      'config:\n  a:\n  - 1\n  # two\n  - x\n',
    ],
    ['a new item', 'config:\n  a:\n  - 1\n', 'a[1].b', text('x'), 'config:\n  a:\n  - 1\n  - b: x\n'],
    ['a map in a list', 'config:\n  a:\n    - b: 1\n', 'a[0].c', text('x'), 'config:\n  a:\n    - b: 1\n      c: x\n'],
    ['a flow map', 'config: { a: 01 } # c\n', 'b', SECRET, 'config: { a: 01, "p:b": { "secure": "AQID" } } # c\n'],
    ['an alias', 'config:\n  a: &x 1\n  b: *x\n', 'b', text('y2'), 'config:\n  a: &x 1\n  b: y2\n'],
    ['__proto__', 'config:\n  a:\n    b: 1\n', 'a.__proto__', text('x'), 'config:\n  a:\n    b: 1\n    __proto__: x\n'],
    ['rm', 'config:\n  # a\n  a:\n    b: 1\n  # c\n  c: 0x1F\n', 'a', undefined, 'config:\n  # a\n  # c\n  c: 0x1F\n'],
    ['rm of the last key', '# top\nconfig:\n  a: 1\n', 'a', undefined, '# top\nconfig: {}\n'],
    ['rm beside a dash', 'config:\n  a:\n    - b: 1\n      c: 2\n', 'a[0].b', undefined, 'config:\n  a:\n    - c: 2\n'],
    ['rm in a flow list', 'config:\n  a: [1, 2, 3]\n', 'a[2]', undefined, 'config:\n  a: [1, 2]\n'],
  ];

  it.each(cases)('%s', (_title, before, key, value, after) => {
    expect(edit(before, key, value)).toBe(after);
    const windows = (file: string) => `\ufeff${file.replaceAll('\n', '\r\n')}`;
    if (before) expect(edit(windows(before), key, value)).toBe(windows(after));
  });

  it('keeps a JSON file JSON', () => {
    const name = 'Pulumi.dev.json';
    const one = edit('', 'a', text('x'), name);
    expect(one).toBe('{\n  "config": {\n    "p:a": "x"\n  }\n}\n');
    const two = edit(one, 'b[0]', SECRET, name);
    expect(two).toBe(`${JSON.stringify({ config: { 'p:a': 'x', 'p:b': [{ secure: 'AQID' }] } }, null, 2)}\n`);
    expect(edit(two, 'b', undefined, name)).toBe(one);
  });

  it.each([
    ['config:\n  a: &x { b: 1 }\n  c: *x\n', 'a.b', 'by hand'],
    ['config:\n  a: &x 1\n  c: *x\n', 'a', 'by hand'],
    ['', 'cookie.secure', 'marks a secret'],
    ['config:\n  a: 1\n', 'a.b', 'p:a is a single value, not a map'],
    ['config:\n  a: [1]\n', 'a[2]', 'next free index is 1'],
    ['', 'a[*]', 'wildcard'],
    ['', 'foo:config:bar:baz', 'not a config key'],
  ])('in %j, %s is refused', (before, key, message) => {
    expect(() => edit(before, key, text('x'))).toThrow(message);
  });
});

describe('any edit', () => {
  const tricky = fc.constantFrom(
    '012345678901',
    '0.50',
    '1e3',
    'e3',
    'true',
    'no',
    '~',
    '',
    ' a',
    'a: b',
    'a #b',
    '\u2028',
    '\x85',
    '2026-01-01',
    '<<',
  );
  const words = fc.oneof(tricky, fc.string({ unit: 'binary' }), fc.string());

  it('stores text that other parsers read back byte for byte', () => {
    const property = fc.property(
      words,
      words.filter((key) => key !== 'secure'),
      (value, key) => {
        const file = editedBytes(
          'Pulumi.dev.yaml',
          Buffer.alloc(0),
          'p',
          { key: 'p:a', path: [key] },
          text(value),
        ).toString();
        for (const version of ['1.1', '1.2'] as const) {
          expect(Object.entries(parse(file, { version }).config['p:a'])).toEqual([[key, value]]);
        }
      },
    );
    fc.assert(property, { seed: 1, numRuns: 400 });
  });

  it('succeeds at any place in a file of any style', () => {
    const leaf = fc.oneof(tricky, fc.integer(), fc.constantFrom(null, 'two\nlines\n', 'kept\n\n', 'long '.repeat(40)));
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.array(tie('tree'), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom('a', 'b', '1'), tie('tree')),
      ),
    }));
    const style = fc.record({
      indent: fc.constantFrom(2, 4),
      indentSeq: fc.boolean(),
      nullStr: fc.constantFrom('', 'null'),
      collectionStyle: fc.constantFrom('any', 'flow'),
    });
    const paths = (value) =>
      typeof value === 'object' && value
        ? Object.entries(value)
            .flatMap(([key, child]) =>
              [[], ...paths(child)].map((rest) => [Array.isArray(value) ? Number(key) : key, ...rest]),
            )
            .concat([[Array.isArray(value) ? value.length : 'new']])
        : [];
    const property = fc.property(
      tree,
      tree,
      style,
      fc.nat(),
      fc.constantFrom(text('x'), SECRET, undefined),
      (a, b, options, pick, value) => {
        const config = { 'p:a': a, 'p:b': b };
        const before = stringify(
          { config },
          {
            ...options,
            nullStr: options.collectionStyle === 'flow' ? 'null' : options.nullStr,
            aliasDuplicateObjects: false,
          },
        );
        const [key, ...path] = paths(config)[pick % paths(config).length];
        const address = { key: key === 'new' ? 'p:new' : key, path };
        const after = editedBytes('Pulumi.dev.yaml', Buffer.from(before), 'p', address, value).toString();

        const expected = parse(before).config;
        const full = [address.key, ...path];
        const [parent, last] = [full.slice(0, -1).reduce((node, step) => node[step], expected), full.at(-1)];
        if (value) parent[last] = value === SECRET ? { secure: 'AQID' } : 'x';
        else if (Array.isArray(parent)) parent.splice(last, 1);
        else delete parent[last];
        expect(parse(after).config).toEqual(expected);
      },
    );
    fc.assert(property, { seed: 2, numRuns: 600 });
  });
});

describe('reading', () => {
  it("keeps each scalar's own text", () => {
    expect(
      read('config:\n  a: 012345678901\n  p:b: "0.50"\n  x:config:c: [1e3, { secure: AQID }]\n  d: { secure: true }\n')
        .config,
    ).toEqual({
      'p:a': { kind: 'plain', text: '012345678901' },
      'p:b': text('0.50'),
      'x:c': { kind: 'list', items: [{ kind: 'plain', text: '1e3' }, SECRET] },
      'p:d': { kind: 'map', entries: { secure: { kind: 'plain', text: 'true' } } },
    });
  });

  it.each([
    ['config:\n  foo:config:bar:baz: 1\n', 'not a config key'],
    ['config:\n  a: 1\n  p:a: 2\n', 'p:a is set twice'],
    ['config:\np:a: 1\n', 'does not belong at the top level'],
    ['config:\n  p:a:\n  secure: AQID\n', 'not under a key'],
    ['config:\n  p:a:1\n', 'space after the colon'],
    ['config:\n  a:\n    secure:AQID\n', 'space must follow'],
    ['config:\n  a:\n    port:\u00a080\n', 'space must follow'],
    ['environment:\n  - shared\n', 'Pulumi ESC'],
    ['secretsprovider: awskms://alias/key\n', '"awskms" is not supported'],
    ['secretsprovider: passphrase\n', 'encryptionsalt'],
    [`config:\n  a: ${'['.repeat(70)}${']'.repeat(70)}\n`, 'at most 64 levels'],
    ['size: small\n', '"size" does not belong at the top level'],
    ['confg:\n  size: small\n', 'Did you mean "config"?'],
    ['encryptionSalt: v1:a\n', 'Did you mean "encryptionsalt"?'],
    ['config:\n  a: { fn::secret: hunter2 }\n', 'A config value cannot call "fn::secret"'],
  ])('refuses %j', (file, message) => {
    expect(() => read(file)).toThrow(message);
  });

  it('allows a top-level key that is a home for anchors', () => {
    const { config } = read('shared: &size small\nx-notes: 1\nconfig:\n  size: *size\n');
    expect(Object.values(config)).toEqual([{ kind: 'string', text: 'small' }]);
  });
});
