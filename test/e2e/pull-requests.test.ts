// Short-lived stacks, and the commands for several projects of a repository. No program here needs a plugin.
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { invalidMessages } from '../display/message-schema.ts';
import { jsonLines, makeProject } from '../support/cli.ts';
import { commitAll } from '../support/git.ts';
import { useSharedService } from '../support/shared-service.ts';

const service = useSharedService();

const reading = (project: string) => `
data "terraform_remote_state" "it" {
  backend = "updraft"
  config  = { name = "organization/${project}/prod" }
}
resource "terraform_data" "main" { triggers_replace = data.terraform_remote_state.it.outputs.name }
output "name" { value = terraform_data.main.triggers_replace }
`;

const tokenOf = async (project, ...flags) => ({
  env: { UPDRAFT_TOKEN: JSON.parse(await project.ok(['token', 'create', '--json', ...flags])).token },
});

describe('several projects', () => {
  // The folders sort against the order in which the stacks must run.
  const FILES = {
    'a-app/Pulumi.yaml': `name: pr-app
runtime: yaml
resources:
  db: { type: "pulumi:pulumi:StackReference", properties: { name: organization/pr-db/prod } }
  main: { type: terraform_data, properties: { input: '\${db.outputs["name"]}' } }
`,
    'b-db/Pulumi.yaml': 'name: pr-db\nruntime: hcl\n',
    'b-db/main.tf': reading('pr-net'),
    'c-net/Pulumi.yaml': 'name: pr-net\nruntime: hcl\n',
    'c-net/main.tf': 'module "names" { source = "../modules/names" }\noutput "name" { value = module.names.name }\n',
    'd-old/Pulumi.yaml': 'name: pr-old\nruntime: yaml\nresources: { main: { type: terraform_data } }\n',
    'e-idle/Pulumi.yaml': 'name: pr-idle\nruntime: yaml\n',
    'modules/names/main.tf': 'output "name" { value = "one" }\n',
    'modules/names/spare.tf': '\n',
    'modules/unused/main.tf': '\n',
  };
  let repository;

  async function run(...args: string[]) {
    const { code, stdout } = await repository.run([...args, '--stack', 'prod', '--json']);
    const messages = jsonLines(stdout);
    expect(invalidMessages(messages)).toEqual([]);
    const projects = messages.flatMap(({ project }) => project ?? []);
    return { code, stdout, projects, statuses: projects.map(({ folder, status }) => `${folder} ${status}`) };
  }

  function branch(files = {}, ...deleted: string[]) {
    for (const args of ['reset -q --hard', 'clean -qfd']) execFileSync('git', args.split(' '), { cwd: repository.dir });
    repository.write(files);
    for (const path of deleted) rmSync(join(repository.dir, path), { recursive: true });
  }

  it('deploys stacks that have never run in the order in which they read each other', async () => {
    repository = makeProject(service, FILES);
    for (const name of ['app', 'db', 'net', 'old'])
      await repository.ok(['stack', 'init', `organization/pr-${name}/prod`]);
    commitAll(repository.dir);
    const { code, statuses, stdout } = await run('up', '--all', '--yes');
    expect([code, ...statuses], stdout).toEqual([
      ...[0, 'c-net changed', 'b-db changed', 'a-app changed', 'd-old changed', 'e-idle no-stack'],
    ]);
  });

  it.each([
    ['a shared module', { 'modules/names/main.tf': 'output "name" { value = "two" }\n' }, [], ['c-net changed']],
    ['a file deleted from it', {}, ['modules/names/spare.tf'], ['c-net unchanged']],
    ['the stack file', { 'b-db/Pulumi.prod.yaml': 'config: {}\n' }, [], ['b-db unchanged']],
    ['nothing in use', { 'b-db/Pulumi.dev.yaml': '', 'modules/unused/main.tf': '#', 'README.md': '' }, [], []],
    ['whole projects', { 'f/Pulumi.yaml': 'name: pr-new\nruntime: yaml\n' }, ['d-old'], ['f new', 'd-old deleted']],
  ])('finds what a change to %s reaches', async (_, files, deleted, expected) => {
    branch(files, ...deleted);
    const { code, statuses } = await run('preview', '--changed-since', 'main', '--detailed-exitcode');
    expect([code, statuses]).toEqual([expected.includes('c-net changed') ? 2 : 0, expected]);
  });

  it('previews a project with the planned outputs of another, and goes on downstream, in one comment', async () => {
    branch({ 'modules/names/main.tf': 'output "name" { value = "two" }\n', 'b-db/notes.txt': '' });
    const args = ['preview', '--changed-since', 'main', '--stack', 'prod', '--markdown', '--downstream'];
    const comment = await repository.ok(args, await tokenOf(repository, '--role', 'plan', '--user', 'ci'));
    expect(comment).toMatch(/\| `c-net` \|.*`modules\/names\/main.tf` \|\n\| `b-db` \|.*\*\*1 to replace\*\*/);
    expect(comment).toContain('triggers_replace: "one" => "two"');
    expect(comment).toMatch(/Downstream .*organization\/pr-app\/prod.*: 1 to update/);
    expect(comment).not.toMatch(/Reads the outputs of|outputs that other stacks read/);
  });

  it('stops what depends on a stack that waits for approval, and deploys the rest', async () => {
    branch({ 'modules/names/main.tf': 'output "name" { value = "two" }\n' });
    await repository.ok(['stack', 'settings', '--stack', 'organization/pr-db/prod', '--approval', 'destructive']);
    const { code, statuses, projects } = await run('up', '--all', '--yes');
    expect([code, ...statuses]).toEqual([
      ...[1, 'c-net changed', 'b-db waiting', 'a-app skipped', 'd-old unchanged', 'e-idle no-stack'],
    ]);
    expect(projects[2].stopped_by).toBe('organization/pr-db/prod');
    await repository.ok(['stack', 'settings', '--stack', 'organization/pr-db/prod', '--approval', 'none']);
  });

  it('stops a project that has only now begun to read one that fails', async () => {
    const old = FILES['a-app/Pulumi.yaml'].replace('pr-app', 'pr-old').replace('pr-db', 'pr-net');
    branch({ 'c-net/main.tf': 'output "name" { value = var.missing }\n', 'd-old/Pulumi.yaml': old });
    const { code, statuses } = await run('up', '--changed-since', 'main', '--yes');
    expect([code, ...statuses]).toEqual([1, 'c-net failed', 'd-old skipped']);
  });

  it.each([
    [['--changed-since', 'nowhere', '--stack', 'prod'], 'fetch-depth: 0'],
    [['--all', '--stack', 'prdo'], 'No project here has a stack named prdo'],
    [['--all'], 'need --stack'],
  ])('refuses %j, in the comment too', async (args, words) => {
    const { code, stdout } = await repository.run(['preview', '--markdown', ...args]);
    expect([code, stdout]).toEqual([1, expect.stringContaining(words)]);
  });

  it('destroys and removes readers first', async () => {
    branch();
    const { code, statuses } = await run('destroy', '--all', '--remove', '--yes');
    expect([code, ...statuses.slice(0, 3)]).toEqual([0, 'a-app changed', 'b-db changed', 'c-net changed']);
    expect(await repository.ok(['stack', 'ls', '--all'])).not.toMatch(/pr-(app|db|net|old)\//);
  });
});

describe('a stack for a pull request', () => {
  const PROGRAM = `name: pr-copy
runtime: yaml
config: { password: { type: string, secret: true }, size: { type: string } }
resources: { main: { type: terraform_data, properties: { input: "\${size}" } } }
outputs: { password: "\${password}" }
`;
  const COPY = ['--copy-config-from', 'staging'];
  const ROLE = 'arn:aws:iam::123456789012:role/staging';
  let project;
  const names = async () => JSON.parse(await project.ok(['stack', 'ls', '--json'])).map(({ name }) => name);

  it('starts with the config, secrets and variables of another, and goes with its file', async () => {
    project = makeProject(service, { 'Pulumi.yaml': PROGRAM });
    await project.ok(['stack', 'init', 'staging']);
    await project.ok(['config', 'set', 'size', 'small']);
    await project.ok(['config', 'set', '--secret', 'password', 'hunter2']);
    await project.ok(['env', 'set', 'ZONE', 'west']);
    const create = ['stack', 'select', '--create', 'pr-1', ...COPY, '--ttl', '3d'];
    expect(await project.ok(create)).toMatch(/destroyed and removed at .*\nCopied 2 config values.*\n.*1 variable/);
    await project.ok(['up', '--yes']);
    // The job of the next push has a fresh checkout.
    rmSync(join(project.dir, 'Pulumi.pr-1.yaml'));
    await project.ok(create);
    await project.ok(['up', '--yes', '--expect-no-changes']);
    expect(await project.ok(['stack', 'output', 'password', '--show-secrets'])).toBe('hunter2\n');
    expect(await project.ok(['env', 'ls'])).toMatch(/ZONE.*west/);

    await project.ok(['config', 'set', '--secret', 'password', 'other']);
    await project.ok(['config', 'cp', 'password', '--dest', 'staging']);
    expect(await project.ok(['config', 'get', 'password', '--show-secrets', '--stack', 'staging'])).toBe('other\n');

    await project.ok(['destroy', '--remove', '--yes']);
    expect(await names()).toEqual([expect.stringContaining('staging')]);
    expect(existsSync(join(project.dir, 'Pulumi.pr-1.yaml'))).toBe(false);
  });

  it('gives no time to live to a stack that is in use and has none', async () => {
    await project.ok(['up', '--yes', '--stack', 'staging']);
    const { code, stderr } = await project.run(['stack', 'select', '--create', 'staging', '--ttl', '1h']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('is in use already')]);
  });

  it('is made only by a token that may read the secrets, and use the roles unguarded', async () => {
    const settings = (...flags) => project.ok(['stack', 'settings', '--stack', 'staging', ...flags]);
    const init = (token) => project.run(['stack', 'init', 'pr-2', ...COPY], token);
    await settings('--deploy-role', ROLE, '--approval', 'destructive');
    const deployer = (...flags) => tokenOf(project, '--role', 'deploy', '--user', 'ci', ...flags);
    expect((await init(await deployer())).stderr).toContain('may not read secrets');
    const token = await deployer('--secrets');
    expect((await init(token)).stderr).toContain('needs the role admin');
    expect(await names()).toHaveLength(1);
    await settings('--approval', 'none');
    expect((await init(token)).stdout).toContain(ROLE);
  });
});
