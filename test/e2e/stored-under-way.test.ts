// A data folder of release 0.1.0 that was left with work under way. It must open, whole, for ever. Never make it again.
//
// That release's own CLI and server deployed each folder in `projects`. Then `removed` was removed with --force,
// events set `tag` in `held` and proposed it in `proposed`, and `gated` got a rule and a change to approve. Last, the
// server got `kill -9` while the toy plugin was inside an update of `busy`.
//
// Logs, ports and other people's code were then taken out: the bundle of node_modules, and the random provider with
// its schema.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { type Service, temporaryFolder } from '../support/service.ts';
import { serveStored } from '../support/stored.ts';
import { describeWith, pluginDir } from '../support/tools.ts';
import { toyCloud } from '../support/toy.ts';
import { installSdk } from '../support/typescript.ts';

const folder = temporaryFolder();
let service: Service;
let project;
let expected;
const cli = (name, ...args) => project.ok(['-C', name, ...args, '--stack', 'dev']);
const json = async (name, ...args) => JSON.parse(await cli(name, ...args, '--json'));
const resourcesOf = async (name) =>
  JSON.parse(await cli(name, 'stack', 'export', '--show-secrets')).deployment.resources;

beforeAll(async () => {
  ({ service, project, expected } = await serveStored('format-1-under-way', folder));
});
afterAll(() => service.stop());

it('opens a TypeScript stack, whose program plans no change', async () => {
  expect(await resourcesOf('typed')).toEqual(expected.typed);
  installSdk(join(project.dir, 'typed'));
  await cli('typed', 'preview', '--expect-no-changes');
});

it('restores a removed stack, with its secrets and its config', async () => {
  await project.ok(['-C', 'removed', 'stack', 'restore', 'dev']);
  expect(await resourcesOf('removed')).toEqual(expected.removed);
  await cli('removed', 'preview', '--expect-no-changes');
});

it('keeps a value that a trigger set and deployed', async () => {
  expect(await json('held', 'stack', 'output')).toEqual({ tag: 'v1.4.2' });
  await cli('held', 'preview', '--expect-no-changes');
});

it.for([
  ['a person', 'gated', 'v2'],
  ['a trigger', 'proposed', 'v1.4.2'],
])('applies what %s proposed, once it is approved', async ([, name, tag]) => {
  const { token } = JSON.parse(await project.ok(['token', 'create', '--user', name, '--role', 'admin', '--json']));
  const [{ id }] = await json(name, 'approvals');
  await project.ok(['-C', name, 'approve', id, '--yes', '--stack', 'dev'], { env: { UPDRAFT_TOKEN: token } });
  expect(await json(name, 'stack', 'output')).toEqual({ tag });
  await cli(name, 'preview', '--expect-no-changes');
});

describeWith(['random'], 'large numbers, which were stored as text', () => {
  it.for(['reader', 'numbers'])('plan no change in %s', async (name) => {
    await cli(name, 'preview', '--expect-no-changes', '--plugin-dir', pluginDir);
  });

  it('become numbers at the next up, which replaces nothing in the stack that reads them', async () => {
    await cli('numbers', 'up', '--yes', '--plugin-dir', pluginDir);
    expect(await cli('numbers', 'stack', 'output', 'pick', '--json')).toBe('9007199254740993\n');
    await cli('reader', 'preview', '--expect-no-changes');
  });
});

it('finishes a run that was killed in mid-apply, and repeats only the step that was cut off', async () => {
  await cli('busy', 'watch');
  const cloud = toyCloud(join(folder, 'cloud'));
  expect(cloud.changes()).toEqual(['update changing', 'create coming', 'delete leaving']);
  expect(cloud.names()).toEqual(['changing', 'coming', 'done', 'page']);
  expect(await json('busy', 'stack', 'output')).toEqual({ coming: 'done' });
  await cli('busy', 'preview', '--expect-no-changes');
});
