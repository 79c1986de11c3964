// A data folder of the release that first ran HCL and policies. It must open, whole, for ever. Never make it again.
//
// That release's own CLI and server deployed each folder in `projects`. `network` is HCL with shared config, and
// `reader` reads it by its old backend's address. A resource was moved from `source` to `dest`, a policy holds a change
// of `judged`, `planned` has a saved plan, and `broken` was refreshed after an `up` that failed. Last, the server got
// `kill -9` while the toy plugin was inside an update of `busy`.
//
// Logs, ports and other people's code were then taken out. That code is the module that `opa` made of the policy.
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { temporaryFolder } from '../support/service.ts';
import { serveStored } from '../support/stored.ts';
import { describeWith, toolPath } from '../support/tools.ts';
import { toyCloud } from '../support/toy.ts';

const folder = temporaryFolder();
let service, project, expected;
const cli = (name, ...args) => project.ok(['-C', name, ...args, '--stack', 'dev']);
const json = async (name, ...args) => JSON.parse(await cli(name, ...args, '--json'));

beforeAll(async () => {
  ({ service, project, expected } = await serveStored('hcl-and-policies', folder));
});
afterAll(() => service.stop());

it('keeps every state and history', async () => {
  expect(Object.keys(expected.states)).toHaveLength(6);
  for (const [name, resources] of Object.entries(expected.states)) {
    expect(JSON.parse(await cli(name, 'stack', 'export', '--show-secrets')).deployment.resources).toEqual(resources);
    expect(await json(name, 'stack', 'history')).toMatchObject(expected.histories[name]);
  }
});

it('plans no change in HCL, with its shared values, its grant and its old address, and rolls it back', async () => {
  for (const name of ['network', 'reader']) await cli(name, 'preview', '--expect-no-changes');
  expect(await cli('reader', 'stack', 'output', 'key', '--show-secrets')).toBe('open-sesame\n');
  expect(await cli('network', 'env', 'ls')).toMatch(/SOME_TOKEN.*organization/);
  await cli('network', 'rollback', '1', '--yes');
  expect(await json('network', 'stack', 'output')).toEqual({ zones: { a: 'a-1', c: 'c-1' } });
});

it('keeps a time to live, and the failure that a refresh has not settled', async () => {
  const listed = await project.ok(['-C', 'reader', 'trigger', 'ls', '--stack', 'pr-7', '--json']);
  expect(JSON.parse(listed)).toMatchObject(expected.timeToLive);
  expect(await cli('broken', 'stack', 'ls')).toMatch(/failed/i);
});

it.for([
  ['source', 'It was moved to organization/dest/dev'],
  ['dest', 'It was moved here from organization/source/dev'],
])('keeps the old program of %s from undoing the move', async ([name, refusal]) => {
  expect((await project.run(['-C', name, 'preview', '--stack', 'dev'])).stderr).toContain(refusal);
});

it('applies a saved plan', async () => {
  await cli('planned', 'up', '--yes', '--plan', '../plan.json');
  expect(toyCloud(join(folder, 'cloud')).names()).toContain('later');
});

describeWith(['opa'], 'its policy', () => {
  it('keeps its text, and the change that waits for approval', async () => {
    expect(JSON.parse(await project.ok(['policy', 'ls', '--json']))).toMatchObject(expected.policies);
    const scope = ['--scope', 'organization/judged'];
    expect(await project.ok(['policy', 'show', 'review', ...scope])).toContain(project.read('review.rego'));
    expect(await json('judged', 'approvals')).toMatchObject(expected.approvals);

    const PATH = dirname(toolPath('opa')) + delimiter + process.env.PATH;
    await project.ok(['policy', 'add', 'review', 'review.rego', '--replace', ...scope], { env: { PATH } });
    const { token } = JSON.parse(await project.ok(['token', 'create', '--user', 'bo', '--role', 'admin', '--json']));
    await project.ok(['approve', expected.approvals[0].id, '--yes'], { env: { UPDRAFT_TOKEN: token } });
    expect(toyCloud(join(folder, 'cloud')).get('guarded').size).toBe(2);
  });
});

it('finishes a run that was killed in mid-apply', async () => {
  await cli('busy', 'watch');
  expect(await json('busy', 'stack', 'output')).toEqual({ coming: 'done' });
  await cli('busy', 'preview', '--expect-no-changes');
});
