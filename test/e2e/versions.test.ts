// Two versions of one Pulumi plugin, and a parameterised package, in YAML and with real processes.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { installToy } from '../support/toy.ts';

const service = useSharedService();

const DECLARATION = `packageDeclarationVersion: 1
name: toy
version: 0.9.0
parameterization: { name: gadget, version: 4.5.0, value: ${btoa('blue')} }
`;

it('checks, makes and deletes each resource with its own version and parameter', async () => {
  const stack = await makeStack(service, { toy: true });
  const { cloud } = stack;
  installToy(join(stack.scratch, 'plugins'), '0.9.0');
  const program = (old: object) => ({
    config: { 'gadget:cloud': { value: cloud.path } },
    packages: {
      toy: 'toy@1.0.0',
      gadget: { source: 'toy', version: '0.9.0', parameters: ['gadget', '4.5.0', 'blue'] },
    },
    resources: {
      main: { type: 'toy:Thing', properties: { name: 'main', public: true } },
      old: { type: 'toy:Thing', properties: { name: 'old', ...old }, options: { version: '0.9.0' } },
      made: { type: 'gadget:Thing', properties: { name: 'made' } },
    },
  });
  stack.program(program({ public: true }));
  expect((await stack.json('validate')).errors).toMatchObject([{ summary: expect.stringContaining('no declaration') }]);
  stack.write({ 'sdks/gadget/gadget-4.5.0.yaml': DECLARATION });
  expect((await stack.json('validate')).errors).toMatchObject([{ summary: expect.stringContaining('public') }]);

  await stack.up(program({}), '--skip-preview');
  const versions = cloud.names().map((name) => `${name} ${cloud.get(name).pluginVersion}`);
  expect(versions).toEqual(['made 0.9.0 as gadget 4.5.0 blue', 'main 1.0.0', 'old 0.9.0']);

  rmSync(join(stack.dir, 'sdks'), { recursive: true });
  stack.program('');
  await stack.ok(['destroy', '--yes', '--skip-preview']);
  const deletes = cloud.calls('delete').map(({ resource, version }) => `${resource} ${version}`);
  expect(deletes.sort()).toEqual(['made 0.9.0', 'main 1.0.0', 'old 0.9.0']);
  stack.remove();
});
