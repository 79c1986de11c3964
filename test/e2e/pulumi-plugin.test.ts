import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { jsonLines, makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { installToy, toyCloud } from '../support/toy.ts';

const service = useSharedService();

const program = (key: number) => `
name: demo
runtime: yaml
resources:
  thing:
    type: toy:Thing
    properties:
      key: ${key}
      content: { fn::fileAsset: build/page.txt }
outputs:
  name: \${thing.name}
  apiKey: \${thing.apiKey}
`;

it('deploys with a plugin whose schema is over 40 MB, under the automatic names that it planned', async () => {
  const project = makeProject(service, { 'Pulumi.yaml': program(1), '.gitignore': 'build', 'build/page.txt': 'built' });
  onTestFinished(project.remove);
  installToy(project.environment().UPDRAFT_PLUGIN_DIR, '1.0.0', 'big');
  const cloud = toyCloud(join(project.home, 'cloud'));
  await project.ok(['stack', 'init', 'dev']);
  await project.ok(['config', 'set', 'toy:cloud', cloud.path]);

  async function up() {
    const printed = await project.ok(['up', '--yes', '--json']);
    const { change } = jsonLines(printed).find((line) => line.change?.resource.resource_name === 'thing');
    const plannedName = change.properties.find(({ path }) => path === 'name').after;
    expect(cloud.names()).toEqual([plannedName]);
    expect(cloud.get(plannedName).contentText).toBe('built');
    expect(printed).not.toContain(cloud.get(plannedName).apiKey);
    return plannedName;
  }

  const first = await up();
  project.write({ 'Pulumi.yaml': program(2) });
  expect(await up()).not.toBe(first);
  await project.ok(['destroy', '--yes']);
  expect(cloud.changes()).toEqual(['create thing', 'create thing', 'delete thing', 'delete thing']);
  expect(cloud.names()).toEqual([]);
});

it("tells a plugin the stack's config for its package, without secrets, even for an explicit provider", async () => {
  const stack = await makeStack(service, { toy: true });
  onTestFinished(stack.remove);
  await stack.ok(['config', 'set', '--secret', 'toy:token', 'hunter2-token']);
  const withProvider = (properties: object) => ({
    config: { 'toy:strict': { value: true } },
    resources: {
      own: { type: 'pulumi:providers:toy', properties: { cloud: stack.cloud.path, ...properties } },
      thing: { type: 'toy:Thing', options: { provider: '${own}' } },
    },
  });
  stack.program(withProvider({}));
  expect((await stack.json('preview')).errors).toMatchObject([{ summary: 'region: strict mode needs it' }]);

  await stack.up(withProvider({ region: 'west' }), '--skip-preview');
  const [{ env }] = stack.cloud.calls('configure');
  expect(JSON.parse(env.PULUMI_CONFIG)).toEqual({ cloud: stack.cloud.path, strict: 'true' });
});
