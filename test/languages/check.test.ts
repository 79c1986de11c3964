import { expect, test } from 'vitest';
import { loadProgram } from '../../lib/languages/load.ts';
import { hidden, projectOf, refusals, run, succeed } from './driver.ts';

test('all mistakes are reported at once, in order, before any request', () => {
  const body = `
resources:
  fine:
    type: random_pet
  typo:
    type: random_pet
    properties:
      lenght: 2
      protect: true
  options:
    protect: true
  shuffle:
    type: random_shuffle
    properties:
      input: { a: b }
  bare:
    type: random_password
    length: 3
  unknown:
    type: random_pez
    properties: { anything: "\${fnie.id}" }
outputs:
  a: \${fine.prefx}
  b: \${unknown.whatever}`;
  expect(refusals(body)).toEqual([
    '9: random_pet "typo" has no property "lenght". Did you mean "length"?',
    '10: random_pet "typo" has no property "protect". It belongs under "options".',
    '11: "options" is indented as if it were a resource. It belongs under the resource "typo": indent it to the level of its "type".',
    '16: input of random_shuffle "shuffle" must be a list of strings, not an object. Add "- " before it, to make it an item of a list.',
    '17: random_password "bare" is missing the required property "length". Add it, as an integer.',
    '19: The resource "bare" has no key "length". An input belongs under "properties".',
    '21: The type "random_pez" does not exist in the pinned version of random. Did you mean "random_pet"?',
    '22: Nothing is named "fnie". Did you mean "fine"?',
    '24: ${fine.prefx}: random_pet has no output "prefx". Did you mean "prefix"?',
  ]);
  expect(run(body).diagnostics[0].range).toEqual({
    file: 'Pulumi.yaml',
    line: 9,
    column: 7,
    source: '      lenght: 2',
  });
});

const thing = (properties) => `
resources:
  s: { type: random_shuffle, properties: { input: [] } }
  t: { type: "toy:Thing", properties: { ${properties} } }`;

test.each([
  ['rules: { port: 1 }', /rules of toy:Thing "t" must be a list of objects, not an object. Add "- "/],
  ['rules: [{ port: 1 }, { prot: 2 }]', /rules\[1\] of .* no property "prot". Did you mean "port"/],
  ['rules: [{ note: x }]', /rules\[0\] .* missing the required property "port"/],
  ['rules: [{ port: "80" }]', /rules\[0\].port .* must be an integer, not a string/],
  ['rules: [{ port: 1.5 }]', /whole number/],
  ['rules: "${s.result}"', /must be a list of objects, not a list of strings/],
  ['ratio: "${s.id}"', /must be a number, not a string/],
  ['ratio: { fn::toJSON: "${s.id}" }', /must be a number, not a string/],
  ['any: "x${s.result}"', /list of strings, and cannot be part of a string/],
  ['any: "${s.result.first}"', /Pick an item first/],
  ['flag: yes', /true or false/],
  ['size: smal', /Did you mean "small"/],
  ['either: [a]', /must be a string or an integer or an object, not a list/],
  ['either: { children: [{ childs: [] }] }', /either.children\[0\] .* no property "childs"/],
  ['code: ./site', /fn::fileArchive/],
  [
    'any: { fn::invoke: { function: "toy:index:echo", arguments: { text: a }, return: part } }',
    /returns no "part". Did you mean "parts"/,
  ],
  ['any: { fn::toy:index:echo: { txet: a } }', /Did you mean "text"/],
  ['any: { fn::toy:index:echo: {} }', /missing the required property "text"/],
])('%s is refused', (properties, message) => {
  expect(refusals(thing(properties))).toEqual([expect.stringMatching(message)]);
});

test.each([
  ['block: { port: 1 }', { block: [{ port: 1 }] }],
  ['block: [{ port: 1 }]', { block: [{ port: 1 }] }],
  ['either: 3', { either: 3 }],
  ['either: { children: [{ children: [] }] }', { either: { children: [{ children: [] }] } }],
])('%s is accepted', (properties, inputs) => {
  expect(succeed(thing(properties)).goals.t.inputs).toEqual(inputs);
});

test('constants are filled in, an open type takes anything, and properties may be one reference', () => {
  const { goals } = succeed(`
variables: { all: { prefix: "\${open.whatever}" } }
resources:
  fixed: { type: "toy:index:Fixed" }
  open: { type: "toy:index:Open", properties: { whatever: 1 } }
  pet: { type: random_pet, properties: "\${all}" }`);
  expect([goals.fixed.inputs, goals.pet.inputs]).toEqual([{ kind: 'Fixed' }, { prefix: '1' }]);
});

test.each([
  [
    'variables: { a: "${b}", b: "${c.id}" }\nresources: { c: { type: random_pet, options: { deletedWith: "${a}" } } }',
    /cycle: c -> a -> b -> c/,
  ],
  ['variables: { a: "${a}" }', /cycle: a -> a/],
  ['resources: { a: { type: random_pet }, b: { type: random_pet, name: a } }', /Two resources are both random_pet "a"/],
  ['resources: { a: { type: random_pet, name: x, forEach: [1, 2] } }', /differ for each item/],
  ['resources: { a: { type: "updraft:index:Group", properties: { a: 1 } } }', /has no properties/],
  ['resources: { a: { type: random_pet, get: { id: a }, properties: {} } }', /both get and properties/],
  ['resources: { a: { type: random_pet, properties: [{ length: 1 }] } }', /Remove the "- "/],
  ['resources: { a: { type: random_pet, dependsOn: [] } }', /belongs under "options"/],
  ['resources: { pulumi: { type: random_pet } }', /reserved/],
  ['resource: { a: { type: random_pet } }', /Did you mean "resources"/],
  ['resources: {}\npet: { type: random_pet }', /belongs under "resources"/],
  ['variables: { v: null }\nresources: { a: { type: random_pet, name: "${v}" } }', /name is null/],
  ['protect: true', /belongs inside a resource/],
  ['options: { protect: true }', /belong under a resource/],
  ['outputs: { first: 1, other: "${first}" }', /output cannot be referred to/],
])('%j is refused', (body, message) => {
  expect(refusals(`\n${body}`)).toEqual([expect.stringMatching(message)]);
});

test("a mistake in a long text is shown on its reference's line", () => {
  expect(refusals('\noutputs:\n  a: |\n    one ${pulumi.stack}\n    two\n    ${HOME}')[0]).toMatch(
    /^7: Nothing is named "HOME".*\$\$\{/,
  );
});

test.each([
  'size: { fn::secret: marker }',
  'size: "${s}"',
  'ratio: { fn::secret: marker }',
  'typo: { fn::secret: marker }',
  'any: { fn::secret: "pass${marker}" }',
  'any: { fn::secret: "pass${marker" }',
  'any: { fn::secrte: marker }',
  'any: { fn::secret: marker, other: 1 }',
  'rules: [{ fn::secret: { marker: 1 } }]',
  'rules: "${json}"',
  'token: marker, typo: 1',
  'token: [marker]',
  'tokne: marker',
])('a diagnostic shows no secret: %s', (properties) => {
  const config = { s: hidden('marker'), json: hidden('[{"marker": 1}]') };
  const { diagnostics, end } = run(`\nresources: { t: { type: "toy:Thing", properties: { ${properties} } } }`, {
    config,
  });
  expect(end).toBe('failed');
  expect(JSON.stringify(diagnostics)).not.toContain('marker');
});

test.each([
  'resources: { t: { type: "toy:Thing", properties: { any: { fn::secret: marker } } } }',
  'resources: { t: { type: "toy:Thing", properties: { token: marker } } }',
  'resources: { t: { type: "toy:Thing", properties: { any: { fn::secret: "${v}" } } } }\nvariables: { v: 1 }',
  'resources: { t: { type: "toy:Thing", properties: { any: marker }, options: { additionalSecretOutputs: [any] } } }',
])("a goal's range shows no secret: %s", (body) => {
  expect(JSON.stringify(loadProgram(projectOf(`\n${body}`)).requirements)).not.toContain('marker');
  expect(succeed(`\n${body}`).goals.t.range).toEqual({ file: 'Pulumi.yaml', line: 3, column: 14 });
});
