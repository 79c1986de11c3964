// What the comparison with pulumi cannot show of transforms, because its engine or its SDK loses something there.
import { expect, it } from 'vitest';
import { FIRST_LINE, useTrial } from './trial.ts';

const trial = useTrial();

it('keeps secrets, assets, dependencies and the order of a replacement through every transform', async () => {
  const stack = await trial.project.stack('tagged');
  trial.program(`const tag = (name) => ({ type, props, opts }) =>
  type === 'toy:index:Thing' ? { props: { ...props, tags: { ...props.tags, [name]: 'yes' } }, opts } : undefined;
for (const label of ['a', 'b', 'c'])
  pulumi.runtime.registerResourceTransform(({ name, props, opts }) =>
    name === 'first' ? { props: { ...props, value: (props.value ?? '') + label }, opts } : undefined);
const [first, second] = [thing('first'), thing('second')];
const group = new pulumi.ComponentResource('a:b:Group', 'group', {}, {
  protect: true,
  transforms: [tag('group'), ({ custom, props, opts }) => {
    if (!custom) return undefined;
    console.log('order: ' + opts.deleteBeforeReplace + ', protect: ' + opts.protect);
    props.tags.password.apply((text) => console.log('password: ' + text));
    return { props, opts: { ...opts, protect: false, dependsOn: [second] } };
  }],
});
const value = { url: first.url, file: new pulumi.asset.FileAsset('site/index.html') };
const options = { parent: group, transforms: [tag('own')], replaceWith: [first], replacementTrigger: 'v1' };
thing('child', { value, tags: { password: pulumi.secret('hunter2-tag') } }, options);`);
  const { code, text, printed } = await stack.json('up', '--yes');
  expect(code, text).toBe(0);
  expect(new Set(printed)).toEqual(new Set(['order: undefined, protect: true', 'password: [secret]']));
  expect(text + (await stack.ok('stack', 'export'))).not.toContain('hunter2');

  const { resources } = await stack.state();
  const [first, second, child] = ['first', 'second', 'child'].map((name) => resources.find(({ id }) => id === name));
  expect(stack.cloud.get('child').tags).toEqual({ password: 'hunter2-tag', own: 'yes', group: 'yes' });
  expect(first.inputs.value).toBe('abc');
  expect(child.inputs.value).toMatchObject({ url: first.outputs.url, file: { hash: expect.any(String) } });
  expect(child.propertyDependencies.value).toEqual([first.urn]);
  expect(child.dependencies.toSorted()).toEqual([first.urn, second.urn]);
  expect(child).toMatchObject({ replaceWith: [first.urn], replacementTrigger: 'v1' });
  expect(child.protect).toBeUndefined();
});

it('fails at the resource whose transform throws, with no secret shown', async () => {
  const { errors } =
    await trial.failing(`(function declare() { thing('new', { value: pulumi.secret('hunter2-value') }, {
    transforms: [({ props }) => props.value.promise().then((text) => { throw new Error('no ' + text); })] }) })()`);
  expect(errors).toMatchObject([
    { summary: 'A transform failed: Error: no [secret]', range: { start: { line: FIRST_LINE } } },
  ]);
});

it('masks a secret replacementTrigger that a transform prints', async () => {
  const { text } = await trial.failing(`thing('new', {}, {
    replacementTrigger: pulumi.secret(['hunter2', 'trigger'].join('-')),
    transforms: [({ opts }) => { throw new Error('no ' + JSON.stringify(opts.replacementTrigger)); }] })`);
  expect(text).toContain('[secret]');
  expect(text).not.toContain('hunter2-trigger');
});
