// A component plugin in YAML, used from YAML and from JavaScript.
import { expect, it } from 'vitest';
import { namesIn, useTrial } from '../sessions/trial.ts';

const PLUGIN = `name: kit
version: 1.2.0
runtime: yaml
components:
  Pair:
    inputs:
      value: { type: string }
    resources:
      first: { type: "toy:Thing", properties: { name: "\${value}-1" } }
      inner: { type: "kit:One", properties: { name: "\${value}-2", value: "\${first.url}" } }
    outputs:
      url: \${inner.url}
      key: \${first.apiKey}
  One:
    inputs: { name: { type: string }, value: { type: string } }
    variables:
      echoed: { fn::invoke: { function: "toy:index:echo", arguments: { value: "\${value}" }, return: value } }
    resources:
      only: { type: "toy:Thing", properties: { name: "\${name}", value: "\${echoed}" } }
    outputs:
      url: \${only.url}
`;
const packages = { toy: 'toy@1.0.0', kit: './kit' };
const trial = useTrial();
const recordOf = ({ resources }, name: string) => resources.find(({ urn }) => urn.endsWith(`::${name}`));

it('serves a YAML program, shows a mistake at its line, and does not stand in the way of a destroy', async () => {
  const { project } = trial;
  const stack = await project.stack('yaml');
  const pair = (value: string) => ({ type: 'kit:Pair', properties: { value } });
  project.write({ 'kit/PulumiPlugin.yaml': PLUGIN });
  project.settings({
    runtime: 'yaml',
    packages,
    resources: { a: pair('a'), b: pair('b') },
    outputs: { url: '${a.url}', key: '${a.key}' },
  });
  const first = await stack.json('up', '--yes');
  expect(first.code, first.text).toBe(0);
  expect(first.planned).toEqual(expect.arrayContaining(['create a-first', 'create b-inner-only']));
  expect(first.text).not.toMatch(/key-[0-9a-f]{24}/);
  const state = await stack.state();
  expect(namesIn(state)).toEqual(['a-1', 'a-2', 'b-1', 'b-2']);
  expect(stack.cloud.get('a-2').value).toBe('toy://north/a-1');
  expect(recordOf(state, 'a-inner-only').dependencies).toContain(recordOf(state, 'a-first').urn);
  expect(state.resources.find(({ type }) => type === 'pulumi:pulumi:Stack').outputs).toMatchObject({
    url: 'toy://north/a-2',
    key: { plaintext: expect.any(String) },
  });

  project.write({ 'kit/PulumiPlugin.yaml': PLUGIN.replace('first.apiKey', 'first.apiKy') });
  const broken = await stack.json('preview');
  expect(broken.errors[0]).toMatchObject({
    summary: expect.stringContaining('has no output "apiKy"'),
    range: { filename: 'kit/PulumiPlugin.yaml', start: { line: 13 } },
  });

  project.write({ 'kit/PulumiPlugin.yaml': `${PLUGIN}    resorces: {}` });
  await stack.ok('destroy', '--yes', '--skip-preview');
  expect(stack.cloud.names()).toEqual([]);
});

it("serves a JavaScript program, whose transforms reach the component's resources", async () => {
  const { project } = trial;
  const stack = await project.stack('node');
  trial.program(`
    pulumi.runtime.registerResourceTransform(({ type, props, opts }) =>
      type === 'toy:index:Thing' ? { props: { ...props, tags: { team: 'core' } }, opts } : undefined);
    const before = thing('before');
    const pair = new pulumi.ComponentResource('kit:index:Pair', 'c', { value: before.id, url: undefined }, {}, true);
    thing('after', { value: pair.url });`);
  project.settings({ main: 'program.js', runtime: { name: 'nodejs', options: { typescript: false } }, packages });
  project.write({ 'kit/PulumiPlugin.yaml': PLUGIN });
  await stack.ok('up', '--yes');
  const state = await stack.state();
  expect(stack.cloud.get('before-2').tags).toEqual({ team: 'core' });
  expect(recordOf(state, 'c-first').dependencies).toContain(recordOf(state, 'before').urn);
  expect(recordOf(state, 'after').dependencies).toContain(recordOf(state, 'c-inner-only').urn);
  expect(stack.cloud.get('after').value).toBe('toy://north/before-2');
});
