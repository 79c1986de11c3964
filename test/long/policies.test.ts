// Policies over the runs of triggers, and over programs that register a resource where no plan sees it.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { WITH_OPA } from '../support/policies.ts';
import { makePythonProject, PYTHON_TOOLS } from '../support/python.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { toyCloud } from '../support/toy.ts';
import { makeTypeScriptProject } from '../support/typescript.ts';
import { eventually } from '../triggers/chain.ts';

const RULES = `package main
deny contains sprintf("%s is bad", [each.address]) if { some each in input.resource_changes; each.change.after.value == "bad" }`;

const JAVASCRIPT = `const pulumi = require('@pulumi/pulumi');
const thing = (name, value) => new pulumi.CustomResource('toy:index:Thing', name, { name, value });
thing('seen', 'fine').id.apply(() => thing('allowed', 'fine').id).apply(() => { thing('unseen', 'bad'); });`;

const PYTHON = `import pulumi
def thing(name, value): return pulumi.CustomResource('toy:index:Thing', name, {'name': name, 'value': value})
thing('seen', 'fine').id.apply(lambda _: thing('allowed', 'fine').id).apply(lambda _: thing('unseen', 'bad') and None)`;

describeWith(['opa', ...PYTHON_TOOLS], 'policies', () => {
  const service = useSharedService();

  it("judge a trigger's run", async () => {
    const stack = await makeStack(service, { toy: true, name: 'policed-trigger' });
    await stack.up({ resources: { web: { type: 'toy:index:Thing', properties: { name: 'web', value: 'bad' } } } });
    stack.write({
      'rules.rego': RULES,
      'event.json': '{"id": "1", "source": "ours", "detail-type": "go", "detail": {}}',
    });
    await stack.ok(['policy', 'add', 'rules', 'rules.rego', '--scope', 'organization/policed-trigger'], {
      env: WITH_OPA,
    });
    await stack.ok([
      'trigger',
      'add',
      'mend',
      '--on',
      'event',
      '--pattern',
      '{"source": ["ours"]}',
      '--action',
      'repair',
    ]);
    stack.cloud.remove('web');
    await stack.ok(['trigger', 'fire', 'event.json', '--fresh']);
    await eventually(async () => expect(await stack.ok(['trigger', 'ls'])).toContain('failed'));
    const [{ id }] = JSON.parse(await stack.ok(['stack', 'history', '--json']));
    expect((await stack.run(['watch', id])).stderr).toContain('denies: toy:index:Thing.web is bad');
    expect(stack.cloud.names()).toEqual([]);
  });

  it.each([
    ['policed-node', makeTypeScriptProject, { 'index.ts': JAVASCRIPT }, { tour: true }],
    ['policed-python', makePythonProject, { '__main__.py': PYTHON }, undefined],
  ])('judge a resource that is registered inside apply, in %s', async (name, make, files, options) => {
    const project = make(service, name, options);
    const cloud = toyCloud(join(project.scratch, 'cloud'));
    project.write({ ...files, 'rules.rego': RULES });
    await project.ok(['stack', 'init', 'dev']);
    await project.ok(['config', 'set', 'toy:cloud', cloud.path]);
    await project.ok(['policy', 'add', 'rules', 'rules.rego', '--scope', `organization/${name}`], { env: WITH_OPA });
    expect((await project.run(['up', '--skip-preview'])).stderr).toContain('denies: toy:index:Thing.unseen is bad');
    expect(cloud.names()).toEqual(['allowed', 'seen']);
  });
});
