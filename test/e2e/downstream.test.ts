// `preview --downstream` through the CLI and the API, on HCL stacks with only built-in types.
import { randomUUID } from 'node:crypto';
import { beforeAll, expect, it } from 'vitest';
import { jsonLines, makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';

const service = useSharedService();

const remote = (project: string) => `
data "terraform_remote_state" "up" {
  backend = "updraft"
  config  = { name = "flow/${project}/dev" }
}
locals { up = data.terraform_remote_state.up.outputs }
`;
const net = (revision: number, name = 'subnet') => `
resource "terraform_data" "subnet" { triggers_replace = ${revision} }
output "${name}" { value = terraform_data.subnet.id }
output "zones" { value = toset(["a", "b"]) }
`;
const APP = `${remote('net')}
resource "terraform_data" "db" { triggers_replace = local.up.subnet }
resource "terraform_data" "zone" { for_each = local.up.zones }
output "host" { value = terraform_data.db.id }
`;
const WEB = `${remote('app')}
resource "terraform_data" "route" { for_each = toset([local.up.host]) }
`;

async function api(token: string, method: string, path: string, body?: object) {
  const headers = { authorization: `token ${token}` };
  const response = await fetch(service.url + path, { method, headers, body: JSON.stringify(body) });
  return { status: response.status, ...(await response.json()) };
}
const tokenOf = async (grant: object) => (await api(service.token, 'POST', '/v1/tokens', grant)).token;

let network;
beforeAll(async () => {
  for (const [name, program] of Object.entries({ net: net(1), app: APP, web: WEB })) {
    const project = makeProject(service, { 'main.tf': program, 'Pulumi.yaml': `name: ${name}\nruntime: hcl\n` });
    await project.ok(['stack', 'init', `flow/${name}/dev`]);
    await project.ok(['up', '--yes']);
    network ??= project;
  }
});

async function json(args: string[], token = service.token) {
  const { code, stdout } = await network.run([...args, '--json'], { env: { UPDRAFT_TOKEN: token } });
  const ofType = (type) => jsonLines(stdout).filter((message) => message.type === type);
  const stacks = ofType('downstream_stack').map(({ downstream }) => downstream);
  return { code, stdout, stacks, id: ofType('run')[0].run.id, summary: ofType('downstream_summary')[0]?.downstream };
}

it('carries an unknown and a set into remote states, and does not fail for what only the apply can tell', async () => {
  network.write({ 'main.tf': net(2) });
  const { code, stacks } = await json(['preview', '--downstream', '--detailed-exitcode']);
  expect(stacks).toMatchObject([
    {
      stack: 'flow/app/dev',
      verdict: 'changes',
      reads: [{ stack: 'flow/net/dev', outputs: [{ name: 'subnet', change: 'unknown' }], may_read_any: false }],
      changes: [{ action: 'replace', cause: 'upstream', resource: { addr: 'terraform_data.db' } }],
    },
    { stack: 'flow/web/dev', verdict: 'undecided', diagnostics: [{ summary: expect.stringContaining('for_each') }] },
  ]);
  expect(code).toBe(2);
  const plain = await network.run(['preview']);
  expect(plain.stderr).toMatch(/flow\/app\/dev reads subnet\n.*updraft preview --downstream/);
});

it('fails for a change that breaks a reader, in a comment and in the preview of a destroy', async () => {
  network.write({ 'main.tf': net(1, 'renamed') });
  const comment = await network.run(['preview', '--downstream', '--markdown', '--suppress-permalink']);
  expect(comment.stdout).toContain('**Downstream:** 1 stack would fail, 1 not previewed');
  expect(comment.stdout).toContain('#### Downstream `flow/app/dev`: fails because of this change');
  const destroy = await network.run(['destroy', '--preview-only', '--downstream']);
  expect(destroy.stdout).toContain('Reads from flow/net/dev: subnet (removed), zones (removed)');
  const refused = await network.run(['destroy', '--yes', '--downstream']);
  expect(refused.stderr).toContain('updraft destroy --preview-only --downstream');
  expect([comment.code, destroy.code, refused.code]).toEqual([1, 1, 1]);
});

it('keeps each token to what it may preview', async () => {
  network.write({ 'main.tf': net(2) });
  const narrow = await tokenOf({ user: 'nia', role: 'plan', scope: 'flow/net' });
  const blind = await json(['preview', '--downstream'], narrow);
  expect(blind).toMatchObject({ code: 0, stacks: [], summary: { hidden: 1 } });
  expect(blind.stdout).not.toContain('flow/app');

  const wide = await tokenOf({ user: 'pat', role: 'plan', scope: 'flow' });
  const { id, stacks } = await json(['preview', '--downstream'], wide);
  const path = `/v1/runs/${id}/downstream`;
  expect(await api(wide, 'GET', `/v1/runs/${stacks[0].run.id}`)).toMatchObject({
    author: 'pat',
    previewOnly: true,
    downstream: { of: id },
  });
  expect(await api(narrow, 'GET', path)).toMatchObject({ stacks: [], hidden: 2 });
  expect(await api(narrow, 'POST', path)).toMatchObject({ status: 403 });
  const log = await network.ok(['audit', '--stack', 'flow/app/dev', '--user', 'pat']);
  expect(log).toContain(`downstream of ${id}`);
});

it("lets any preview assume a plan, but never with more rights than the plan's or the token's", async () => {
  const [planner, narrow] = await Promise.all([
    tokenOf({ user: 'pat', role: 'plan', scope: 'flow' }),
    tokenOf({ user: 'nia', role: 'deploy', scope: 'flow/app' }),
  ]);
  const [trusted, untrusted] = [(await json(['preview'])).id, (await json(['preview'], planner)).id];
  async function assume(token: string, assumes: string[], work = {}, stack = 'flow/app/dev') {
    const { program } = await api(token, 'GET', `/v1/stacks/${stack}/program`);
    const body = { v: 1, ...program, work: { kind: 'up', mode: 'preview', options: {}, ...work }, assumes };
    return api(token, 'PUT', `/v1/stacks/${stack}/runs/${randomUUID()}`, body);
  }
  const { id } = await assume(service.token, [untrusted]);
  expect(await network.ok(['watch', id])).toContain('1 to replace');
  expect(await api(service.token, 'GET', `/v1/runs/${id}`)).toMatchObject({ previewOnly: true });
  const refusals = [
    await assume(planner, [trusted]),
    await assume(narrow, [untrusted]),
    await assume(service.token, [trusted], { mode: 'plan-and-apply' }),
    await assume(service.token, [trusted], { kind: 'refresh' }),
    await assume(service.token, [trusted, untrusted]),
    await assume(service.token, [trusted], {}, 'flow/net/dev'),
    await assume(service.token, ['no-such-run']),
  ];
  expect(refusals.map(({ status }) => status)).toEqual([403, 403, 400, 400, 400, 400, 404]);
});
