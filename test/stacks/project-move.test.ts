import { expect, it } from 'vitest';
import { followProject } from '../../lib/triggers/demands.ts';

const automationOf = (project: string) => ({
  triggers: [
    { spec: { on: 'webhook', set: { [`${project}:image`]: 'tag', 'aws:region': 'r' } } },
    { spec: { on: 'upstream' } },
  ],
  values: [{ key: `${project}:image` }, { key: 'shopping:size' }],
});

it("moves the keys that triggers set along with the stack's project", () => {
  const first = followProject(automationOf('shop') as never, 'shop');
  expect(first).toEqual({ ...automationOf('shop'), project: 'shop' });
  expect(followProject(first, 'store')).toEqual({ ...automationOf('store'), project: 'store' });
});
