// Tokens, CI login, stack references, the audit log and the operator's way in, from the built CLI.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { RUNNER_TOKEN, startIssuer } from '../access/issuer.ts';
import { makeProject, type TestProject } from '../support/cli.ts';
import { type Service, startService } from '../support/service.ts';

const PROGRAM = 'name: net\nruntime: yaml\nconfig:\n  key: { type: string, secret: true }\noutputs:\n  key: ${key}\n';
const READER = `name: web
runtime: yaml
resources:
  net: { type: pulumi:pulumi:StackReference, properties: { name: acme/net/prod } }
`;
const STACK = ['--stack', 'acme/net/prod'];
const NO_TOKEN = { UPDRAFT_TOKEN: undefined };

let service: Service;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let project: TestProject;

async function api(method: string, path: string, token = service.token) {
  const answer = await fetch(service.url + path, { method, headers: { authorization: `token ${token}` } });
  return { status: answer.status, body: await answer.json() };
}

beforeAll(async () => {
  [service, issuer] = await Promise.all([startService(), startIssuer()]);
  project = makeProject(service, { 'Pulumi.yaml': PROGRAM, 'web/Pulumi.yaml': READER });
  for (const name of ['acme/net/prod', 'partner/web/prod']) await api('POST', `/v1/stacks/${name}`);
});
afterAll(async () => {
  project.remove();
  issuer.stop();
  await service.stop();
});

it('a deploy token without the right to secrets deploys them, cannot read them, and can be revoked', async () => {
  const { ok, run } = project;
  const token = (await ok(['token', 'create', '--user', 'bo', '--role', 'deploy', ...STACK, '--expires', '2h'])).trim();
  const env = { UPDRAFT_TOKEN: token };
  await ok(['config', 'set', '--secret', 'key', 'the-marker', '--stack', 'prod'], { env });
  expect(await ok(['up', '--yes', ...STACK], { env })).not.toContain('the-marker');
  const shown = await run(['stack', 'output', '--show-secrets', ...STACK], { env });
  expect(shown).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('may not read secrets') });
  expect(await ok(['token', 'ls'])).toMatch(/ bo +deploy +no +acme\/net\/prod /);
  await ok(['token', 'revoke', token]);
  expect((await api('GET', '/v1/service', token)).status).toBe(401);
});

it('a stack of another org is read only once that has been granted', async () => {
  const preview = ['preview', '--cwd', 'web', '--stack', 'partner/web/prod'];
  const refused = await project.run(preview);
  expect(refused.code).toBe(1);
  expect(refused.stdout + refused.stderr).toContain('--reader partner/web/prod');
  const settings = await project.ok(['stack', 'settings', ...STACK, '--reader', 'partner/web/*', '--approval', 'all']);
  expect(settings).toMatch(/Approval: +all\nReaders: +acme\/\*\/\*, partner\/web\/\*\n/);
  await project.ok(preview);
});

it('jobs in GitHub Actions and GitLab log in with no stored secret', async () => {
  const { ok, run } = project;
  await ok(['oidc', 'add', 'shop', '--issuer', issuer.url, '--claim', 'repository=acme/*', '--role', 'plan', ...STACK]);
  const runner = {
    ACTIONS_ID_TOKEN_REQUEST_URL: `${issuer.url}/id-token?api-version=2.0`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: RUNNER_TOKEN,
  };
  expect(await ok(['login'], { env: { ...NO_TOKEN, ...runner } })).toContain('as ci:shop');
  const { token } = JSON.parse(await ok(['whoami', '--json'], { env: NO_TOKEN }));
  expect(token).toMatchObject({ role: 'plan', scope: 'acme/net/prod', rule: 'shop' });
  const gitLab = async (aud: string) =>
    run(['login'], { env: { ...NO_TOKEN, UPDRAFT_ID_TOKEN: await issuer.sign({ aud }) } });
  expect(await gitLab(service.url)).toMatchObject({ code: 0 });
  expect(await gitLab('another')).toMatchObject({ code: 1, stderr: expect.stringContaining('aud is another') });

  const { token: last } = JSON.parse(await ok(['whoami', '--json'], { env: NO_TOKEN }));
  expect(await ok(['logout'], { env: NO_TOKEN })).toContain(`Revoked token ${last.id}`);
  expect((await api('GET', '/v1/tokens')).body.tokens.map(({ id }) => id)).not.toContain(last.id);
});

it('an operator with AWS credentials alone exports a stack and makes a token, and the log has it all', async () => {
  const { ok, read, dir } = project;
  const rescue = (...args: string[]) =>
    ok(['rescue', ...args, '--env-file', join(service.data, 'worker.env')], {
      env: { ...NO_TOKEN, UPDRAFT_URL: undefined, UPDRAFT_HOME: join(dir, 'nowhere') },
    });
  const apiCalls = () => service.invocations().filter((line) => line.function === 'api').length;
  const before = apiCalls();
  expect(await rescue('export', ...STACK)).toMatch(/"ciphertext"/);
  await rescue('export', ...STACK, '--show-secrets', '--file', 'state.json');
  expect(JSON.parse(read('state.json')).deployment.resources[0].outputs.key.plaintext).toBe('"the-marker"');
  expect(statSync(join(dir, 'state.json')).mode & 0o777).toBe(0o600);
  const env = { UPDRAFT_TOKEN: (await rescue('token')).trim() };
  expect(apiCalls()).toBe(before);

  const entries = JSON.parse(await ok(['audit', '--json', '--since', '1h'], { env }));
  const lines = entries.map(({ user, action }) => `${user.replace(/^arn:aws:iam::.*/, 'operator')} ${action}`);
  expect(lines.slice(0, 4)).toEqual(
    ['token.rescue', 'secret.reveal', 'stack.rescue', 'stack.rescue'].map((action) => `operator ${action}`),
  );
  expect(lines).toEqual(expect.arrayContaining(['bo run.submit', 'ci:shop token.exchange']));
  expect(JSON.stringify(entries)).not.toMatch(/the-marker|upd_/);
});
