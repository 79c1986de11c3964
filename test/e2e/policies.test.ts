// Stacks under policies, through the CLI: what a policy stops, and each way that might lead round it.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, it } from 'vitest';
import { jsonLines, makeProject } from '../support/cli.ts';
import { WITH_OPA } from '../support/policies.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith, pluginDir, toolPath } from '../support/tools.ts';

const RULES = `package main
changes contains each if { some each in input.resource_changes; each.change.actions != ["no-op"] }
deny contains sprintf("%s is bad", [each.name]) if { some each in changes; each.change.after.value == "bad" }
deny contains "db must stay" if { some each in changes; each.name == "db"; "delete" in each.change.actions }
deny contains "db must stay protected" if { some each in changes; some option in each.change.options; option.path == "protect"; option.before }
deny contains "db is gone" if { some each in input.resource_drift; each.name == "db"; each.change.after == null }
needs_approval contains sprintf("%s is risky", [each.name]) if { some each in changes; each.change.after.value == "risky" }
warn contains sprintf("%s by %s for %v", [input.operation, input.author, input.stack_tags]) if count(changes) > 0
`;

const things = (values, options = {}) => ({
  resources: Object.fromEntries(
    Object.entries(values).map(([name, value]) => [
      name,
      { type: 'toy:index:Thing', properties: { name, value }, options },
    ]),
  ),
});

describeWith(['opa', 'pulumi', 'tofu', 'conftest', 'random'], 'policies', () => {
  const service = useSharedService();
  const as = {};

  beforeAll(async () => {
    for (const [user, role] of Object.entries({ bo: 'deploy', cy: 'deploy', pr: 'plan' })) {
      const made = await makeProject(service).ok([
        'token',
        'create',
        '--role',
        role,
        '--user',
        user,
        '--secrets',
        '--json',
      ]);
      as[user] = { env: { ...WITH_OPA, UPDRAFT_TOKEN: JSON.parse(made).token } };
    }
  });

  async function governed(toy = true) {
    const stack = await makeStack(service, { toy });
    const scope = `organization/${stack.name}/dev`;
    const file = (name) => join(stack.scratch, name);
    async function add(rules = RULES, ...flags) {
      writeFileSync(file('rules.rego'), rules);
      await stack.ok(['policy', 'add', 'rules', file('rules.rego'), '--scope', scope, ...flags], { env: WITH_OPA });
    }
    async function refusal(args, options?) {
      const { code, stdout, stderr } = await stack.run(args, options);
      expect(code, `${args.join(' ')}\n${stdout}${stderr}`).toBe(1);
      return stdout + stderr;
    }
    const propose = async (...args) => /updraft approve ([\w-]+)/.exec(await refusal(args, as.bo))[1];
    return { ...stack, scope, file, add, refusal, propose };
  }

  it('denies a change by every way of deploying it', async () => {
    const stack = await governed();
    await stack.up(things({ db: 'fine', web: 'bad' }));
    await stack.up(things({ db: 'fine', web: 'fine' }));
    stack.program(things({ db: 'fine', web: 'bad' }));
    await stack.ok(['preview', '--save-plan', stack.file('early.json')]);
    await stack.add('package main\nwarn contains "old"');
    await stack.ok(['preview', '--save-plan', stack.file('plan.json')]);
    await stack.ok(['preview', '--save-plan', stack.file('untrusted.json')], as.pr);
    await stack.add(RULES, '--replace');
    const changes = stack.cloud.changes();

    expect((await stack.json('up', '--yes')).errors).toMatchObject([
      { summary: 'web is bad', policy: { name: 'rules', scope: stack.scope, verdict: 'deny' } },
    ]);
    expect(await stack.refusal(['up', '--plan', stack.file('early.json')])).toContain('a policy has been added');
    for (const args of [
      ['up', '--skip-preview'],
      ['up', '--plan', stack.file('plan.json')],
      ['up', '--plan', stack.file('untrusted.json')],
      ['rollback', '1', '--yes'],
      ['preview', '--markdown'],
    ])
      expect(await stack.refusal(args)).toContain('error: policy rules denies: web is bad');
    expect(await stack.refusal(['destroy', '--skip-preview'])).toContain('db must stay');
    const test = ['policy', 'test', stack.file('rules.rego'), stack.file('early.json'), '--author', 'ana', '--json'];
    expect(JSON.parse(await stack.refusal(test, { env: WITH_OPA }))).toEqual({
      deny: ['web is bad'],
      needs_approval: [],
      warn: ['up by ana for {}'],
    });

    stack.cloud.remove('db');
    expect(await stack.refusal(['refresh', '--skip-preview'])).toContain('db is gone');
    expect(stack.cloud.changes()).toEqual(changes);
  });

  it('denies a change to the state, the name or the tags, and the pulumi CLI', async () => {
    const stack = await governed();
    await stack.up(things({ db: 'fine' }, { protect: true }));
    await stack.add();
    const before = await stack.state();
    const resources = before.resources.filter(({ urn }) => !urn.endsWith('::db'));
    writeFileSync(
      stack.file('state.json'),
      JSON.stringify({ version: 3, deployment: { ...before, resources, secrets_providers: undefined } }),
    );
    stack.cloud.put('stray', { name: 'stray', value: 'bad' });
    for (const [line, reason] of Object.entries({
      'state delete db --force --yes': 'db must stay',
      'state unprotect db --yes': 'db must stay protected',
      'stack rm --force --yes': 'db must stay',
      [`stack import --file ${stack.file('state.json')} --allow-forget --allow-unprotect`]: 'db must stay',
      'import toy:index:Thing stray stray': 'stray is bad',
      'stack rename other': 'out of reach of the policy rules',
      'stack tag set env dev': 'only an admin',
      'policy rm rules --stack dev': 'needs the role admin',
    }))
      expect(await stack.refusal(line.split(' '), as.bo)).toContain(reason);

    const env = stack.environment({
      PULUMI_HOME: stack.file('pulumi'),
      PULUMI_BACKEND_URL: service.url,
      PULUMI_ACCESS_TOKEN: as.bo.env.UPDRAFT_TOKEN,
    });
    for (const line of ['destroy --yes --skip-preview', 'stack rm --force --yes', 'stack tag set env dev']) {
      const args = [...line.split(' '), '--stack', stack.scope, '--non-interactive'];
      await expect(promisify(execFile)(toolPath('pulumi'), args, { cwd: stack.dir, env })).rejects.toThrow(
        'The policy rules',
      );
    }
    expect(await stack.state()).toEqual(before);

    await stack.ok(['stack', 'tag', 'set', 'env', 'prod']);
    expect((await stack.run(['state', 'rename', 'db', 'data', '--yes'], as.bo)).stderr).not.toContain('denies');
    await stack.ok(['policy', 'add', 'rules', stack.file('rules.rego'), '--scope', `organization/${stack.name}`], {
      env: WITH_OPA,
    });
    expect(await stack.refusal(['stack', 'rename', 'other'], as.bo)).toContain('Only an admin');
    await stack.ok(['stack', 'rename', 'other']);
  });

  it('holds a run for someone else, whose approval covers only what they saw', async () => {
    const stack = await governed();
    await stack.add();
    stack.program(things({ web: 'risky' }));
    await stack.ok(['preview', '--save-plan', stack.file('plan.json')]);
    const first = await stack.propose('up', '--plan', stack.file('plan.json'));
    expect(await stack.refusal(['approve', first], as.bo)).toContain("other than the run's author");
    const second = await stack.propose('up', '--yes');
    await stack.add(`${RULES}deny contains "closed"`, '--replace');
    expect(await stack.refusal(['approve', second], as.cy)).toContain('closed');
    await stack.add(`${RULES}needs_approval contains "a new reason"`, '--replace');
    const [, again] = /updraft approve (approved-\w+)/.exec(await stack.refusal(['approve', first], as.cy));
    expect(stack.cloud.names()).toEqual([]);
    expect((await stack.run(['approve', again], as.cy)).stderr).toContain('needs approval: a new reason');
    expect(stack.cloud.names()).toEqual(['web']);

    stack.cloud.put('stray', { name: 'stray', value: 'risky' });
    await stack.ok(['approve', await stack.propose('import', 'toy:index:Thing', 'stray', 'stray')], as.cy);
    await stack.ok(['approve', await stack.propose('state', 'delete', 'web', '--yes')], as.cy);
    expect([await stack.records('stray'), await stack.records('web')].map(({ length }) => length)).toEqual([1, 0]);
  });

  it('judges a move in both of its stacks', async () => {
    const [from, to] = [await governed(), await governed()];
    await from.up(things({ db: 'fine', web: 'bad', cache: 'risky' }));
    await Promise.all([from.add(), to.add()]);
    const move = (name) => ['state', 'move', '--dest', to.scope, name, '--yes'];
    expect(await from.refusal(move('db'))).toContain('db must stay');
    expect(await from.refusal(move('web'))).toContain('web is bad');
    const proposal = await from.propose(...move('cache'));
    expect(await to.records('cache')).toEqual([]);
    await from.ok(['approve', proposal], as.cy);
    expect([await from.records('cache'), await to.records('cache')].map(({ length }) => length)).toEqual([0, 1]);
  });

  it('shows the text that runs, and refuses a policy that could not', async () => {
    const stack = await governed();
    await stack.add();
    expect(await stack.ok(['policy', 'show', 'rules', '--scope', stack.scope, '--verify'], as.pr)).toBe(RULES);
    await expect(stack.add('package main\ndeny contains "x"')).rejects.toThrow('Pass --replace');
    await expect(stack.add('package main\ndeny contains "x" if http.send({})', '--replace')).rejects.toThrow(
      'calls http.send',
    );
    await stack.ok(['policy', 'rm', 'rules', '--scope', stack.scope]);
    expect(JSON.parse(await stack.ok(['policy', 'ls', '--scope', stack.scope, '--json']))).toEqual([]);
    expect(await stack.ok(['audit', '--stack', stack.scope, '--action', 'policy.remove'])).toContain('rules');
  });

  it("gives conftest's messages on tofu's plan, and stops at a value that turns out forbidden", async () => {
    const stack = await governed(false);
    stack.write({
      'Pulumi.yaml': `name: ${stack.name}\nruntime: hcl\n`,
      'main.tf': `variable "size" { default = 8 }
        resource "random_password" "db" {
          length  = var.size
          keepers = { owner = "ana" }
        }
        resource "random_pet" "site" { length = 2 }
        module "more" { source = "./more" }`,
      'more/main.tf': 'resource "random_pet" "each" {\n  count = 2\n  keepers = { tier = "web", "a b" = "é" }\n}',
    });
    writeFileSync(stack.file('tofurc'), `provider_installation {\n  filesystem_mirror { path = "${pluginDir}" }\n}\n`);
    const env = {
      PATH: process.env.PATH,
      HOME: stack.scratch,
      CHECKPOINT_DISABLE: '1',
      TF_CLI_CONFIG_FILE: stack.file('tofurc'),
      TF_DATA_DIR: stack.file('data'),
    };
    const run = async (tool, ...args) =>
      (await promisify(execFile)(toolPath(tool), args, { cwd: stack.dir, env })).stdout;
    await run('tofu', 'init');
    await run('tofu', 'plan', `-out=${stack.file('tfplan')}`);
    writeFileSync(stack.file('tofu.json'), await run('tofu', 'show', '-json', stack.file('tfplan')));

    for (const version of ['v0', 'v1']) {
      const folder = join(import.meta.dirname, '../fixtures/policies', version);
      const flags = ['--no-fail', '--output=json', `--rego-version=${version}`, `--policy=${folder}`];
      const [{ failures, warnings }] = JSON.parse(await run('conftest', 'test', ...flags, stack.file('tofu.json')));
      const [deny, warn] = [failures, warnings].map((list) => list.map(({ msg }) => msg).sort());
      const tested = await stack.refusal(['policy', 'test', folder, stack.file('tofu.json'), '--json'], {
        env: WITH_OPA,
      });
      expect(JSON.parse(tested)).toEqual({ deny, warn, needs_approval: [] });
      await stack.ok(['policy', 'add', 'rules', folder, '--scope', stack.scope, '--replace'], { env: WITH_OPA });
      const said = jsonLines((await stack.run(['preview', '--json'])).stdout).map(({ diagnostic }) => diagnostic);
      const given = (verdict) => said.flatMap((each) => (each?.policy?.verdict === verdict ? each.summary : []));
      expect([given('deny'), given('warn')]).toEqual([deny, warn]);
    }

    stack.write({
      'more/main.tf': 'resource "terraform_data" "a" {}\nresource "random_pet" "b" { prefix = terraform_data.a.id }',
    });
    await stack.add(
      'package main\ndeny contains "a prefix" if is_string(input.resource_changes[_].change.after.prefix)',
      '--replace',
    );
    const { applied, errors } = await stack.json('up', '--yes');
    expect(applied).toContain('create module.more.terraform_data.a');
    expect(applied).not.toContain('create module.more.random_pet.b');
    expect(errors.map(({ summary }) => summary)).toEqual(['a prefix', expect.stringContaining('The run has stopped')]);
  });
});
