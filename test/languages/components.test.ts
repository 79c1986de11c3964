import { expect, test } from 'vitest';
import { loadProgram } from '../../lib/languages/load.ts';
import { componentsIn, instantiateComponent } from '../../lib/languages/yaml/components.ts';
import { makeUrn } from '../../lib/model/names.ts';
import { mapValues, secret, UNKNOWN } from '../../lib/model/values.ts';
import { describePackage, drive, memoryFiles, projectOf, refusals } from './driver.ts';

const STACK = { org: 'acme', project: 'app', stack: 'dev' };
const SELF = makeUrn(STACK, 'kit:index:Pair', 'web');
const OUTSIDE = makeUrn(STACK, 'toy:index/thing:Thing', 'outside');
const HEAD = 'name: kit\nruntime: yaml\ncomponents:\n  Pair:';
const PAIR = `
    inputs:
      prefix: { type: string }
      length: { type: integer, default: 2 }
      key: { type: string, secret: true, default: open }
    resources:
      first: { type: random_pet, properties: { prefix: "\${prefix}", length: "\${length}" } }
      second: { type: random_pet, properties: { keepers: { key: "\${key}" } }, options: { parent: "\${first}" } }
    outputs:
      id: \${first.id}
      given: \${prefix}`;

function construct(body: string, inputs, { changing = [], ...options } = {}) {
  const files = memoryFiles({ 'kit/PulumiPlugin.yaml': HEAD + body });
  const [component] = componentsIn(files, 'kit', 'kit');
  const program = instantiateComponent(component, {
    ...{ stack: STACK, files, urn: SELF, inputs, dependencies: { prefix: [OUTSIDE] }, changing: new Set(changing) },
    packages: mapValues(component.wantedTypes, (wanted, name) => describePackage(name, wanted)),
  });
  return { ...drive(program, { ...options, outside: [SELF, OUTSIDE] }), program, schema: component.schema };
}

test("a component's resources are its children, and bear its name", () => {
  const { goals, outputs, program, schema } = construct(PAIR, { prefix: 'p' });
  const [first, second] = [goals['web-first'], goals['web-second']];
  expect(first).toMatchObject({ parent: SELF, inputs: { prefix: 'p', length: 2 }, dependencies: [OUTSIDE] });
  expect(first.options.aliases).toEqual([makeUrn(STACK, first.type, 'first', SELF)]);
  expect(second).toMatchObject({ parent: first.urn, inputs: { keepers: { key: secret('open') } } });
  expect(outputs).toEqual({ id: 'id-web-first', given: 'p' });
  expect(Object.fromEntries(program.outputDependencies)).toEqual({ id: [first.urn], given: [OUTSIDE] });
  expect(schema).toMatchObject({
    token: 'kit:index:Pair',
    inputs: { prefix: { required: true }, length: { required: false } },
  });
});

test('an input keeps its secrecy, and may be unknown', () => {
  expect(construct(PAIR, { prefix: secret('p') }).outputs.given).toEqual(secret('p'));
  expect(construct(PAIR, { prefix: UNKNOWN }, { preview: true }).goals['web-first'].inputs.prefix).toEqual(UNKNOWN);
});

test('an invoke waits for the apply if an input rests on what the plan changes', () => {
  const body = `
    inputs: { prefix: { type: string } }
    outputs: { parts: { fn::invoke: { function: "toy:index:echo", arguments: { text: "\${prefix}" }, return: parts } } }`;
  expect(construct(body, { prefix: 'a,b' }).outputs).toEqual({ parts: ['a', 'b'] });
  expect(construct(body, { prefix: 'a,b' }, { changing: [OUTSIDE] }).outputs).toEqual({ parts: UNKNOWN });
});

test('no child takes the present name of another for its old one', () => {
  const { goals } = construct('\n    resources: { a: { type: random_pet }, web-a: { type: random_pet } }', {});
  expect(goals['web-web-a'].options.aliases).toBeUndefined();
});

test.each([
  [PAIR, {}, /6: The component needs the input "prefix"/],
  [PAIR, { prefix: 'p', length: 'long' }, /The input "length" must be an integer, not a string/],
  ['\n    outputs: { it: "${region}" }', {}, /Nothing is named "region". Declare it among the inputs/],
  ['\n    outputs: { it: { fn::uuid: [] } }', {}, /5: .*cannot use the time or a random value/],
])('a mistake is shown at its line: %#', (body, inputs, message) => {
  expect(construct(body, inputs).errors.join()).toMatch(message);
});

test('the project needs the plugins and files that its components use, through other plugins too', () => {
  const { requirements, referencedPaths } = loadProgram(
    projectOf('\npackages: { kit: ./kit }', {
      'kit/PulumiPlugin.yaml': `packages: { inner: ../inner }\n${HEAD}${PAIR}`,
      'inner/PulumiPlugin.yaml': 'name: inner\nruntime: yaml',
      'inner/more.yaml':
        'components: { One: { resources: { a: { type: "toy:Thing", properties: { any: { fn::readFile: a.txt } } } } } }',
    }),
  );
  expect(requirements.map((each) => each.package)).toEqual(['kit', 'inner', 'tf-random', 'toy']);
  expect(referencedPaths).toEqual(['Pulumi.yaml', 'a.txt', 'inner', 'kit']);
});

test.each([
  [
    'name: other\nruntime: yaml\ncomponents: { A: {} }',
    /1: The plugin is named "other" here, and "kit" in the project file/,
  ],
  ['name: kit\nruntime: yaml\nresources: {}', /3: A plugin has no "resources" of its own/],
  [`${HEAD}\n    resorces: {}`, /5: The component "Pair" has no key "resorces". Did you mean "resources"/],
])('a broken plugin is refused when the project is loaded: %#', (plugin, message) => {
  const files = { 'kit/PulumiPlugin.yaml': plugin };
  expect(refusals('\npackages: { kit: ./kit }', { files }).join()).toMatch(message);
});
