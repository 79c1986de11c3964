// Several versions of one Pulumi plugin, in the lock file and in a run's pins.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { versionsToAdd } from '../../../lib/cli/run/late-pins.ts';
import { folderWith } from '../../plugins/archives.ts';
import { makeWorld } from './world.ts';

const VERSIONS = ['1.0.0', '1.1.0', '2.0.0', '2.1.0'];
const main = (constraint?: string) => ({ package: 'toy', constraint });
const beside = (version: string, more = {}) => ({ package: 'toy', version, ...more });
const state = (...versions: string[]) => ({ statePlugins: versions.map((version) => ({ package: 'toy', version })) });

async function toyWorld() {
  const files = VERSIONS.map((each) => [`resource-toy-v${each}/pulumi-resource-toy`, each]);
  const world = await makeWorld({ UPDRAFT_PLUGIN_DIR: folderWith(Object.fromEntries(files)) });
  const pins = async (requirements, options = {}) =>
    (await world.pinAll(requirements, options)).map(({ version }) => version);
  const locked = () =>
    Object.entries(JSON.parse(readFileSync(world.lockFile, 'utf8')).plugins).map(
      ([key, { version }]) => `${key} ${version}`,
    );
  return { ...world, pins, locked };
}

describe('the pins', () => {
  it.each([
    [
      'begin with the main one',
      [main('1.1.0'), beside('2.0.0'), beside('1.0.0')],
      state(),
      ['1.1.0', '2.0.0', '1.0.0'],
    ],
    [
      'take the first version that is named as the main one',
      [main(), beside('1.0.0'), beside('2.0.0')],
      state(),
      ['1.0.0', '2.0.0'],
    ],
    ['hold the main one to its range', [main('^2'), beside('1.0.0')], state(), ['2.1.0', '1.0.0']],
    ["include the state's version", [main('2.0.0')], state('1.0.0'), ['2.0.0', '1.0.0']],
    ["do without a state's version that is gone", [main('2.0.0')], state('1.0.5'), ['2.0.0']],
    [
      'let the newer of two majors leave the program',
      [main('1.1.0')],
      state('1.0.0', '2.0.0'),
      ['1.1.0', '2.0.0', '1.0.0'],
    ],
    ['let an older major join the program', [main('1.0.0'), beside('2.0.0')], state('2.0.0'), ['1.0.0', '2.0.0']],
    ['serve a state that the program has left', [], state('1.0.0', '2.0.0'), ['2.0.0', '1.0.0']],
  ])('%s', async (_name, requirements, stored, versions) => {
    const { pins } = await toyWorld();
    expect(await pins(requirements, stored)).toEqual(versions);
    expect(await pins(requirements, { ...stored, mode: 'frozen' })).toEqual(versions);
  });

  it('refuse a downgrade, whatever else is pinned', async () => {
    const { pins } = await toyWorld();
    await expect(pins([main('2.0.0'), beside('1.0.0')], state('1.0.0', '2.1.0'))).rejects.toThrow(
      'from 2.1.0 to 2.0.0',
    );
  });

  it('need a version that a resource names, and only warn of one that an SDK may never use', async () => {
    const { pins, said } = await toyWorld();
    await expect(pins([main('2.0.0'), beside('0.1.0')])).rejects.toThrow('requested 0.1.0');
    expect(await pins([main('2.0.0'), beside('0.1.0', { optional: true })])).toEqual(['2.0.0']);
    expect(said()).toContain('toy 0.1.0 is not pinned');
  });

  it("are a parameterised package's own, on the hash of its plugin", async () => {
    const { pinAll, locked } = await toyWorld();
    const parameterization = { name: 'made', version: '7.0.0', value: 'aGk=' };
    const [made, plugin] = await pinAll([{ package: 'made' }, beside('1.0.0', { parameterization })]);
    const base = { name: 'toy', version: '1.0.0', parameter: 'aGk=' };
    expect(made).toEqual({ ...plugin, package: 'made', version: '7.0.0', base });
    expect(locked()).toEqual(['toy 1.0.0']);
  });
});

describe('the lock file', () => {
  it('keeps its main version when a resource asks for an older one', async () => {
    const { pins, locked } = await toyWorld();
    await pins([main()]);
    expect(await pins([main(), beside('1.0.0')])).toEqual(['2.1.0', '1.0.0']);
    expect(locked()).toEqual(['toy 2.1.0', 'toy@1.0.0 1.0.0']);
  });

  it('holds a version to its hash when that changes its key', async () => {
    const { pins, lockFile } = await toyWorld();
    await pins([main('2.0.0'), beside('1.0.0')]);
    const lock = JSON.parse(readFileSync(lockFile, 'utf8'));
    for (const platform of Object.keys(lock.plugins.toy.sha256))
      lock.plugins['toy@1.0.0'].sha256[platform] = '0'.repeat(64);
    writeFileSync(lockFile, JSON.stringify(lock));
    await expect(pins([main('1.0.0')], { mode: 'install' })).rejects.toThrow('plugin has changed');
  });

  it('keeps an added version for every stack, and does not change once the state has it', async () => {
    const { pins, locked } = await toyWorld();
    const run = { takesAdded: () => true };
    await pins([], { adds: [{ package: 'toy', version: '1.1.0' }] });
    for (const mode of ['frozen', 'use'])
      for (const stored of [state(), state('1.1.0')])
        expect(await pins([], { ...run, ...stored, mode })).toEqual(['1.1.0']);
    expect(locked()).toEqual(['toy@1.1.0 1.1.0']);
    expect(await pins([main('2.0.0')], run)).toEqual(['2.0.0', '1.1.0']);
    await pins([], { adds: [{ package: 'toy', version: '2.0.0' }] });
    expect(locked()).toEqual(['toy 2.0.0', 'toy@1.1.0 1.1.0']);
  });

  it("refuses a key that is not its entry's version", async () => {
    const { pins, lockFile } = await toyWorld();
    await pins([main('2.0.0'), beside('1.0.0')]);
    writeFileSync(lockFile, readFileSync(lockFile, 'utf8').replace('toy@1.0.0', 'toy@1.1.0'));
    await expect(pins([main()])).rejects.toThrow("the entry's version");
  });
});

it('a run cannot send the CLI to a server that the project does not use', () => {
  const ask = (unpinned) => ({
    type: 'diagnostic',
    diagnostic: { unpinned: { package: 'toy', version: '1.0.0', ...unpinned } },
  });
  const pins = [{ package: 'fleet', version: '1.0.0', source: 'https://ours.test' }];
  const added = (unpinned) => versionsToAdd([ask(unpinned)] as never, pins as never).length;
  expect([{}, { downloadUrl: 'https://ours.test' }].map(added)).toEqual([1, 1]);
  expect([{ downloadUrl: 'github://theirs.test/a' }, { version: '../1' }, { package: 'fleet' }].map(added)).toEqual([
    0, 0, 0,
  ]);
});
