// Managing stacks through the built CLI: a few stories on one service.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';

const service = useSharedService();

const CI = { CIRCLECI: 'true', CIRCLE_BUILD_NUM: '7', CIRCLE_SHA1: 'abc', CIRCLE_BRANCH: 'main' };
const NO_CI = { GITHUB_ACTIONS: undefined, GITLAB_CI: undefined, CIRCLECI: undefined };
const refused = (pattern: RegExp) => ({ code: 1, stderr: expect.stringMatching(pattern) });
const data = (input) => ({ type: 'terraform_data', properties: { input } });

it('renames a stack and its project, removes it and restores it, and the next preview is empty', async () => {
  const stack = await makeStack(service, { toy: true, name: 'mall' });
  const exists = (file: string) => existsSync(join(stack.dir, file));
  await stack.ok(['config', 'set', '--secret', 'password', 'hunter22']);
  await stack.up({
    config: { password: { type: 'string', secret: true } },
    resources: {
      db: { type: 'toy:Thing', properties: { name: 'db-dev', password: `\${password}` } },
      web: { type: 'toy:Thing', properties: { value: `\${db.url}` }, options: { parent: `\${db}` } },
    },
    outputs: { password: `\${password}` },
  });
  const reader = await makeStack(service, { name: 'reader' });
  await reader.up({
    resources: { mall: { type: 'pulumi:pulumi:StackReference', properties: { name: 'organization/mall/dev' } } },
  });
  await stack.ok(['stack', 'tag', 'set', '__proto__', 'a=b']);

  stack.write({ 'Pulumi.live.yaml': '' });
  expect(await stack.run(['stack', 'rename', 'live'])).toMatchObject(refused(/Pulumi.live.yaml already/));
  const colleague = makeProject(service, {
    'Pulumi.yaml': stack.read('Pulumi.yaml'),
    'Pulumi.dev.yaml': stack.read('Pulumi.dev.yaml'),
  });
  const renamed = await stack.run(['stack', 'rename', 'organization/store/prod']);
  expect(renamed).toMatchObject({ code: 0, stderr: expect.stringMatching(/"db": name.*organization\/reader\/dev/s) });
  expect([exists('Pulumi.dev.yaml'), stack.read('Pulumi.prod.yaml')]).toEqual([
    false,
    expect.stringContaining('store:password'),
  ]);
  await stack.ok(['preview', '--expect-no-changes']);
  await colleague.ok(['stack', 'rename', '--stack', 'dev', 'organization/store/prod']);
  expect(colleague.read('Pulumi.prod.yaml')).toBe(stack.read('Pulumi.prod.yaml'));
  colleague.remove();
  expect(await stack.run(['rollback', '1', '--yes'])).toMatchObject(refused(/of the project mall/));

  expect(await stack.run(['stack', 'rm', '--yes'])).toMatchObject(refused(/still has resources.*--force/s));
  await stack.ok(['stack', 'rm', '--yes', '--force', '--preserve-config']);
  await stack.ok(['stack', 'init', 'prod']);
  expect(JSON.parse(await stack.ok(['stack', 'ls', '--removed', '--json']))).toMatchObject([
    { name: 'prod', resourceCount: 2 },
  ]);
  expect(await stack.run(['stack', 'restore', 'prod'])).toMatchObject(refused(/already exists.*--as/s));
  await stack.ok(['stack', 'restore', 'prod', '--as', 'back']);
  await stack.ok(['preview', '--expect-no-changes', '--stack', 'back', '--config-file', 'Pulumi.prod.yaml']);
  expect(JSON.parse(await stack.ok(['stack', 'ls', '--tag', '__proto__=a=b', '--json']))).toMatchObject([
    { name: 'back' },
  ]);
  expect(stack.cloud.changes()).toHaveLength(2);
});

it('rolls back and edits the state with no project folder, and tells it all in the history', async () => {
  const stack = await makeStack(service, { toy: true, name: 'blog' });
  const config = { size: { type: 'string' } };
  stack.write({ 'Pulumi.dev.yaml': 'config: {size: small}' });
  stack.program({ config, resources: { page: data(`\${size}`) }, outputs: { size: `\${page.output}` } });
  await stack.ok(['up', '--yes', '-m', 'First'], { env: { ...NO_CI, ...CI } });
  // The second version brings a plugin that the first never pinned.
  stack.write({ 'Pulumi.dev.yaml': JSON.stringify({ config: { size: 'large', 'toy:cloud': stack.cloud.path } }) });
  const release = stack.cloud.hold('create', 'extra');
  const second = stack.up({ config, resources: { page: data(`\${size}`), extra: { type: 'toy:Thing' } } });
  await expect.poll(() => stack.cloud.changes(), { timeout: 120_000 }).toEqual(['create extra']);
  expect(await stack.ok(['stack', 'ls'])).toMatch(/^dev\* .* running \(up by /m);
  release();
  await second;

  const elsewhere = (...args: string[]) =>
    stack.run([...args, '--cwd', stack.scratch, '--stack', 'organization/blog/dev']);
  expect(await elsewhere('rollback', '1')).toMatchObject(refused(/rollback 1 --preview-only/));
  expect(await elsewhere('rollback', '1', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('"small"'),
  });
  expect(stack.cloud.names()).toEqual([]);

  expect(await elsewhere('state', 'protect', '--all')).toMatchObject({ code: 0 });
  expect(await elsewhere('state', 'rename', 'page', 'home')).toMatchObject({ code: 0 });
  expect(await elsewhere('state', 'delete', 'home')).toMatchObject(refused(/protected.*--force/s));
  expect(await elsewhere('rollback', '5', '--yes')).toMatchObject(refused(/made by state-rename.*has one is 3/s));
  expect((await elsewhere('stack', 'graph', '--format', 'mermaid')).stdout).toMatch(/^flowchart LR.* home"/s);

  await stack.ok(['stack', 'rm', '--yes', '--force']);
  expect(existsSync(join(stack.dir, 'Pulumi.dev.yaml'))).toBe(false);
  const [{ id }] = JSON.parse(await stack.ok(['stack', 'ls', '--removed', '--json']));
  const [runId] = /(?<=\(run )[\w-]+/.exec(await stack.ok(['stack', 'restore', 'dev'], { env: NO_CI }));
  const restoreAgain = (name: string) =>
    fetch(`${service.url}/v1/stacks/${name}/restore`, {
      method: 'POST',
      headers: { authorization: `token ${service.token}` },
      body: JSON.stringify({ id, runId }),
    });
  expect(stack.read('Pulumi.dev.yaml')).toBe('config:\n  blog:size: small\n');

  expect((await restoreAgain('organization/blog/dev')).status).toBe(200);
  expect((await restoreAgain('organization/blog/other')).status).toBe(404);

  const history = JSON.parse(await stack.ok(['stack', 'history', '--json']));
  const kinds = ['restore-stack', 'remove-stack', 'state-rename', 'state-protect', 'up', 'up', 'up'];
  expect(history.map(({ version, kind }) => [version, kind])).toEqual(kinds.map((kind, at) => [7 - at, kind]));
  expect(history[4]).toMatchObject({
    message: 'Roll back to version 1',
    resourceChanges: { delete: 1 },
    git: { commit: 'abc' },
  });
  expect(await stack.ok(['stack', 'history', '--page-size', '6', '--page', '2'])).toMatch(
    /^Version 1: up succeeded.*First.*1 created.*abc on main.*CircleCI, build 7/s,
  );
});

it('does not create again what an imported state has as a pending create', async () => {
  const stack = await makeStack(service, { toy: true, name: 'killed' });
  await stack.up({ resources: { slow: { type: 'toy:Thing' } } });
  const state = JSON.parse(await stack.ok(['stack', 'export']));
  const { id: _id, outputs: _outputs, ...resource } = state.deployment.resources.pop();
  state.deployment.pending_operations = [{ type: 'creating', resource }];
  await stack.ok(['stack', 'import'], { input: JSON.stringify(state) });

  for (const command of [['preview'], ['up', '--yes']]) {
    const { stdout, stderr } = await stack.run(command);
    expect(stdout + stderr).toMatch(/in doubt.*state resolve/s);
  }
  expect(stack.cloud.changes()).toEqual(['create slow']);
  expect((await stack.run(['stack', 'rm', '--yes'])).stderr).toMatch(/"slow".*in doubt/);
});

it("points at a stack that the pulumi CLI made in the user's own org", async () => {
  const project = makeProject(service, { 'Pulumi.yaml': 'name: mine\nruntime: yaml\n' });
  const headers = { authorization: `token ${service.token}` };
  const made = await fetch(`${service.url}/api/stacks/admin/mine`, {
    method: 'POST',
    headers,
    body: '{"stackName":"dev"}',
  });
  expect(made.headers.get('x-pulumi-warning')).toContain('pulumi org set-default organization');
  expect(await project.run(['stack', 'select', 'dev'])).toMatchObject(refused(/Did you mean admin\/mine\/dev/));
  project.remove();
});

it('leaves a stack file that another stack uses', async () => {
  const stack = await makeStack(service, { name: 'c' });
  const text = 'config: {size: large}\n';
  stack.write({ 'Pulumi.dev.yaml': text });
  const made = await stack.run(['stack', 'init', 'other/c/dev']);
  const removed = await stack.run(['stack', 'rm', 'other/c/dev', '--yes']);
  expect(stack.read('Pulumi.dev.yaml')).toBe(text);
  expect(made.stderr).toMatch(/shares Pulumi.dev.yaml with organization\/c\/dev/);
  expect(removed.stderr).toContain('Kept Pulumi.dev.yaml');

  await stack.ok(['stack', 'restore', 'other/c/dev']);
  await stack.ok(['stack', 'rename', '--stack', 'other/c/dev', 'test']);
  expect(['dev', 'test'].map((name) => stack.read(`Pulumi.${name}.yaml`))).toEqual([text, text]);
  rmSync(join(stack.dir, 'Pulumi.test.yaml'));
  expect(await stack.run(['stack', 'rename', '--stack', 'other/c/test', 'dev'])).toMatchObject(
    refused(/Pulumi.dev.yaml is the file of organization\/c\/dev/),
  );

  // To the CLI, another address is another service.
  const env = { UPDRAFT_URL: service.url.replace('127.0.0.1', 'localhost') };
  const { stderr } = await stack.run(['stack', 'rm', 'organization/c/dev', '--yes'], { env });
  expect(stderr).toContain(`c/dev at ${service.url}`);
  expect(stack.read('Pulumi.dev.yaml')).toBe(text);
});

it('deploys nothing from a stack file that is missing, emptied or misnamed, and gives the file back', async () => {
  const stack = await makeStack(service, { toy: true });
  const [name, text] = ['Pulumi.dev.yaml', stack.read('Pulumi.dev.yaml')];
  rmSync(join(stack.dir, name));
  stack.write({ 'pulumi.Dev.yml': text });
  expect(await stack.run(['preview'])).toMatchObject(refused(/no Pulumi.dev.yaml, and pulumi.Dev.yml would not/));
  renameSync(join(stack.dir, 'pulumi.Dev.yml'), join(stack.dir, name));
  await stack.up({ resources: { a: { type: 'toy:Thing' } } });

  stack.write({ 'Pulumi.dev.yml': text });
  expect(await stack.run(['preview'])).toMatchObject(refused(/Both Pulumi.dev.yaml and Pulumi.dev.yml/));
  rmSync(join(stack.dir, 'Pulumi.dev.yml'));
  stack.write({ [name]: '' });
  expect(await stack.run(['up', '--yes'])).toMatchObject(refused(/is empty, but .*updraft config refresh/s));
  rmSync(join(stack.dir, name));
  expect(await stack.run(['preview'])).toMatchObject(refused(/is missing, but .*updraft config refresh/s));
  expect(await stack.run(['config', 'set', 'size', 'large'])).toMatchObject(refused(/is missing, but/));
  await stack.ok(['config', 'refresh']);
  await stack.ok(['preview', '--expect-no-changes']);
  expect(await stack.run(['config', 'refresh'])).toMatchObject(refused(/already/));
});
