import { expect, it } from 'vitest';
import { openBundle } from '../../lib/bundles/open.ts';
import { packBundle } from '../../lib/bundles/pack.ts';
import { loadProgram } from '../../lib/languages/load.ts';
import { compilePattern } from '../../lib/triggers/sources/patterns.ts';
import { folderWith } from '../bundles/project.ts';

// What a field must be; values that match; values that do not. Undefined leaves the field out.
it.each([
  [
    ['a', 1, null, true],
    ['a', 1, null, true, ['z', ['a']]],
    ['A', '1', false, undefined, {}, []],
  ],
  [
    [{ prefix: 'ab' }, { suffix: '.png' }],
    ['abc', 'x.png'],
    ['Abc', 5],
  ],
  [[{ prefix: { 'equals-ignore-case': 'AB' } }, { 'equals-ignore-case': 'Zed' }], ['aBc', 'zED'], ['zeds']],
  [[{ wildcard: 'a*b*b' }], ['abb', 'a-b-b'], ['ab', 'xabb']],
  [[{ wildcard: 'a\\*' }], ['a*'], ['ab']],
  [[{ 'anything-but': ['a', 'b'] }], ['c', ['a', 'c']], ['a', undefined]],
  [[{ 'anything-but': { suffix: ['.md', '.txt'] } }], ['a.ts'], ['a.md', 'a.txt']],
  [[{ numeric: ['>', 0, '<=', 5] }], [5, 0.5], [0, 6, '3']],
  [
    [{ cidr: '10.0.0.0/24' }, { cidr: '2001:db8::/32' }],
    ['10.0.0.9', '2001:db8::1'],
    ['10.0.1.9', 'ten'],
  ],
  [[{ exists: false }], [undefined, { leaf: 1 }], [null, '']],
  [{ a: [1], b: [2] }, [{ a: 1, b: 2 }, [{ a: 1, b: 2 }]], [{ a: 1 }, [{ a: 1 }, { b: 2 }], 'text']],
  [{ $or: [{ a: [1] }, { 'b.c': [2] }] }, [{ a: 1 }, { b: { c: 2 } }], [{ a: 2 }, undefined]],
  [{ constructor: [{ exists: true }] }, [{ constructor: 1 }], [{}]],
])('matches as EventBridge does: %j', (field, matching, others) => {
  const matches = compilePattern({ field });
  expect(matching.filter((value) => !matches({ field: value }))).toEqual([]);
  expect(others.filter((value) => matches({ field: value }))).toEqual([]);
});

it.each([
  [[], 'expected an object'],
  [{}, 'at least one field'],
  [{ a: { b: [] } }, 'at a.b: a list of values cannot be empty'],
  [{ a: [{ regex: 'x' }] }, '"regex" is not an operator'],
  [{ a: [{ numeric: ['!=', 1] }] }, 'numeric takes'],
  [{ a: [{ wildcard: 'a**' }] }, '"**"'],
  [{ a: [{ cidr: '10.0.0.0/33' }] }, 'cidr takes'],
  [{ $or: [{ a: [1] }] }, 'two or more'],
  [{ a: ['x'.repeat(5000)] }, 'at most 4096'],
])('says what is wrong with a pattern: %#', (pattern, message) => {
  expect(() => compilePattern(pattern)).toThrow(message);
});

it.each([
  [{ outputs: { x: '${ref.outputs.a}-${ref.outputs["b.c"][0]}', y: '${ref.name}' } }, [['a'], ['b.c']]],
  [{ outputs: { x: '${ref.outputs.a.b[*].c}' } }, [['a', 'b']]],
  [{ variables: { x: { 'fn::select': ['a', '${ref.outputs}'] } } }, [['a']]],
  [
    { resources: { x: { type: 'terraform_data', when: '${ref.outputs.a}', options: { dependsOn: ['${ref}'] } } } },
    [['a']],
  ],
  [{ variables: { alias: '${ref}' } }, undefined],
  [{ variables: { x: { 'fn::select': ['${key}', '${ref.outputs}'] }, key: 'a' } }, undefined],
  [{ outputs: { x: '${ref.secretOutputNames}' } }, undefined],
])('tells which outputs a program reads: %j', async (program, names) => {
  const ref = { type: 'pulumi:pulumi:StackReference', name: 'acme/network/dev' };
  const text = JSON.stringify({ name: 'app', runtime: 'yaml', ...program, resources: { ref, ...program.resources } });
  const { bytes } = await packBundle(folderWith({ 'Pulumi.yaml': text }), []);
  expect(loadProgram(openBundle(bytes)).outputsRead().get(ref.name)).toEqual(names);
});
