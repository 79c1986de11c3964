// Clean-up on a data folder of release 0.1.0, which is opened 400 days after it was left. See stored-under-way.test.ts.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { extract } from 'tar';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { DAY_MS } from '../../lib/model/retention.ts';
import { makeProject } from '../support/cli.ts';
import { nodeAt } from '../support/past.ts';
import { type Service, startService, temporaryFolder } from '../support/service.ts';
import { installToy } from '../support/toy.ts';

const folder = temporaryFolder();
let service: Service;
let project;
const at = (name, ...args) => ['-C', name, ...args, '--stack', 'dev'];
const json = async (args) => JSON.parse(await project.ok([...args, '--json']));
const refusal = async (args, options = {}) => {
  const { code, stderr } = await project.run(args, options);
  expect(code, stderr).toBe(1);
  return stderr;
};
const api = (method: string, path: string, body?: object, token = service.token) =>
  fetch(service.url + path, { method, headers: { authorization: `token ${token}` }, body: JSON.stringify(body) });
const get = async (path: string) => (await api('GET', path)).json();
const tokenFor = async (terms: object) => (await (await api('POST', '/v1/tokens', terms)).json()).token;
const until = (isSo) => vi.waitUntil(async () => isSo(await get('/v1/retention')), { timeout: 90_000, interval: 250 });

beforeAll(async () => {
  await extract({
    file: fileURLToPath(new URL('../fixtures/stored/format-1-under-way.tar.gz', import.meta.url)),
    cwd: folder,
  });
  const { killedAt } = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  const bin = temporaryFolder();
  const script = `#!/bin/sh\nTOY_CLOUD='${join(folder, 'cloud')}' exec '${installToy(bin)}' "$@"\n`;
  writeFileSync(join(bin, 'updraft-toy'), script, { mode: 0o755 });
  const node = nodeAt(new Date(Date.parse(killedAt) + 400 * DAY_MS).toISOString());
  service = await startService({ data: join(folder, 'data'), env: { PATH: bin + delimiter + process.env.PATH }, node });
  project = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: join(folder, 'plugins') });
  cpSync(join(folder, 'projects'), project.dir, { recursive: true });
});
afterAll(() => service.stop());

it('keeps everything after an upgrade, and lets only an admin of the whole installation change that', async () => {
  expect(await project.ok(['retention'])).toBe('History is kept for ever.\n');
  const retention = { days: 1, versions: 1 };
  for (const terms of [{ role: 'deploy' }, { role: 'admin', scope: 'organization' }])
    expect((await api('PUT', '/v1/retention', { retention }, await tokenFor(terms))).status).toBe(403);
  expect((await api('PUT', '/v1/retention', { retention: { ...retention, days: 0 } })).status).toBe(400);
  expect(await refusal(['retention', 'set', '30d'])).toMatch(/more than 30 days old.*cannot be undone[\s\S]*--yes/);
  expect(service.invocations().filter((each) => each.function === 'cleaner')).toEqual([]);
});

it('erases a removed stack when an admin asks, and no other', async () => {
  expect(await refusal(['-C', 'held', 'stack', 'erase', 'dev', '--yes'])).toContain('There is no removed stack named');
  expect(await project.ok(['-C', 'removed', 'stack', 'erase', 'dev', '--yes'])).toContain(
    'can no longer open its secrets',
  );
  await until(({ erasing, cleanedAtMs }) => erasing.length === 0 && cleanedAtMs);
  expect(await get('/v1/removed-stacks?expired=true')).toEqual({ stacks: [] });
});

it('erases what is past a retention, and says so where it is asked for', async () => {
  const before = await json(at('held', 'stack', 'history'));
  expect(before.map(({ version }) => version)).toEqual([2, 1]);
  await project.ok(['retention', 'set', '30d', '--versions', '1', '--yes']);
  await until(({ cleanedAtMs }) => cleanedAtMs);
  expect(await get('/v1/retention')).not.toHaveProperty('problem');
  const { stdout, stderr } = await project.run(at('held', 'stack', 'history'));
  expect(stdout + stderr).toContain('Versions before 2 were past');
  for (const args of [
    ['stack', 'export', '--version', '1'],
    ['rollback', '1', '--yes'],
  ])
    expect(await refusal(at('held', ...args))).toMatch(
      /Version 1 of .* has been erased[\s\S]*oldest that is kept is 2/,
    );
  const { entries } = await get('/v1/audit');
  const ofErasedStack = entries.filter(({ action, target }) => action === 'run.submit' && target.includes('/removed/'));
  const [erasedRun] = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/.exec(JSON.stringify(ofErasedStack[0]));
  expect(await refusal(at('held', 'watch', erasedRun))).toContain('it has been erased');
  expect(entries.filter(({ action, result }) => /retention|erase/.test(action) && result === 'done')).toMatchObject([
    { action: 'retention.set', detail: expect.stringMatching(/for 30 days.*was for ever/) },
    { action: 'stack.erase', target: expect.stringContaining('/dev') },
  ]);
});

it('still has all that a rollback and a waiting approval need', async () => {
  await project.ok(at('held', 'rollback', '2', '--yes'));
  const [{ id }] = await json(at('gated', 'approvals'));
  const env = { UPDRAFT_TOKEN: await tokenFor({ user: 'kim', role: 'admin' }) };
  await project.ok(at('gated', 'approve', id, '--yes'), { env });
  expect(await json(at('gated', 'stack', 'output'))).toEqual({ tag: 'v2' });
});
