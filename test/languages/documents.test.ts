import { expect, test } from 'vitest';
import { parseYamlFile } from '../../lib/languages/project/documents.ts';
import { loadProject } from '../../lib/languages/project/project.ts';
import { MAX_DOCUMENT_BYTES } from '../../lib/model/limits.ts';
import { memoryFiles, show } from './driver.ts';

const simplify = (node) => {
  if (node.kind === 'scalar') return node.text;
  if (node.kind === 'list') return node.items.map(simplify);
  return Object.fromEntries([...node.entries].map(([key, { value }]) => [key, simplify(value)]));
};
const read = (content) => simplify(parseYamlFile('f.yaml', Buffer.from(content)).root);
function refusal(action) {
  try {
    action();
  } catch (error) {
    return error.diagnostics;
  }
  throw new Error('It was not refused');
}

test.each([
  ['a byte order mark', '\ufeffa: 1\nb: [x]\n'],
  ['CRLF', 'a: 1\r\nb:\r\n  - x\r\n'],
  ['CR alone', 'a: 1\rb:\r  - x\r'],
  ['comments and document marks', '# hi\n---\na: 1 # one\nb: [x]\n...\n'],
  ['an empty document after it', 'a: 1\nb: [x]\n---\n'],
  ['JSON indented with tabs', '{\n\t"a": 1,\n\t"b": [\n\t\t"x"\n\t]\n}'],
  ['a version directive', '%YAML 1.1\n---\na: 1\nb: [x]'],
])('a file with %s reads like a clean one', (_, content) => {
  expect(read(content)).toEqual({ a: '1', b: ['x'] });
});

test('scalars and keys keep their text', () => {
  expect(read('a: 012345678901\n0.50: 1e3\nyes: 2025-01-01\nb: !!str 5')).toEqual({
    a: '012345678901',
    '0.50': '1e3',
    yes: '2025-01-01',
    b: '5',
  });
});

test("a map's own keys win over merged ones, and earlier merges over later", () => {
  expect(read('x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {a: 0, <<: [*x, *y]}\nq: {"<<": *y}')).toMatchObject({
    z: { a: '0', b: '1', c: '2' },
    q: { '<<': { b: '2' } },
  });
});

const laughs = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join('\n');
const tower = Array.from({ length: 200 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}]`).join('\n');

test.each([
  ['UTF-16 that is cut short', Buffer.from('\ufeffa: 12', 'utf16le').subarray(0, -1), /not UTF-8.*Save it as UTF-8/],
  ['UTF-16 with no mark', Buffer.from('a: 1', 'utf16le'), /not UTF-8/],
  ['Latin-1', Buffer.from('a: café', 'latin1'), /not UTF-8/],
  ['a repeated key', 'a: 1\nb: 2\na: 3', /^3: The key "a" is given twice.*line 1/],
  ['tabs', 'a:\n\tb: 1', /^2: .*Indent with spaces/],
  ['tabs below a key', 'a: 1\nb:\n\tc: 3\n\td:\n\t\te: 1', /Indent with spaces/],
  ['a non-breaking space after a colon', 'a:\u00a0x\nb: 1', /^1: .*non-breaking space/],
  ['non-breaking indentation', 'a:\n\u00a0\u00a0b: 1', /^2: .*non-breaking/],
  ['a Markdown fence', '```yaml\na: 1\n```', /Markdown/],
  ['a merge conflict', 'a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x', /merge conflict/],
  ['two documents', 'a: 1\n---\nb: 2', /^3: .*more than one YAML document/],
  ['a tag', 'a: !Ref b', /^1: .*Tags have no meaning/],
  ['an alias with no anchor', 'a: *.txt', /^1: This alias has no anchor/],
  ['an alias inside its anchor', 'a: &a [*a]', /no anchor/],
  ['a merged scalar', 'a: {<<: 1}', /merges maps/],
  ['a bare reference in brackets', 'a: [${b}]', /put quotes around/],
  ['too many bytes', Buffer.alloc(MAX_DOCUMENT_BYTES + 1, 'a'), /limit of 8 MB/],
  ['too many brackets', '['.repeat(2_000_000), /more than 100 levels/],
  ['too many dashes', '- '.repeat(1_000_000), /more than 100 levels/],
  ['exploding aliases', `a0: &a0 x\n${laughs}`, /expand to more than 1000000 values/],
  ['aliases that nest too deep', `a0: &a0 x\n${tower}`, /more than 100 levels/],
])('a file with %s is refused by name', (_, content, message) => {
  expect(show(refusal(() => read(content))[0])).toMatch(message);
});

test.each([
  'a:\n  fn::secret: "marker\\q"',
  'a:\n  fn::secret: !marker',
  'a:\n  fn::secret: *marker',
  'a:\n  fn::secret: |marker\n    x',
  'a:\n  fn::secret:\n    marker: a: b',
  'a: {fn::secret: marker, fn::secret: marker}',
  'a:\n  default: marker: x\n  secret: true',
])('a syntax error does not show a secret: %j', (content) => {
  expect(JSON.stringify(refusal(() => read(content)))).not.toContain('marker');
});

test("a project's own keys are read even when its program is broken", () => {
  const files = memoryFiles({
    'Pulumi.yml': 'name: 007\nruntime: {name: yaml}\nconfig: stacks\nresources: 3\noptions: {refresh: always}',
  });
  expect(loadProject(files)).toMatchObject({
    name: '007',
    file: 'Pulumi.yml',
    stackConfigDir: 'stacks',
    alwaysRefresh: true,
  });
});

test.each([
  [{}, /updraft new/],
  [{ 'Pulumi.yaml': '' }, /has no name/],
  [{ 'Pulumi.yaml': 'name:app' }, /must hold a map.*space after the colon/],
  [{ 'Pulumi.yaml': 'name: my app' }, /not a project name/],
])('a bad project is refused: %j', (files, message) => {
  expect(() => loadProject(memoryFiles(files))).toThrow(message);
});
