// A native Pulumi plugin under the real pulumi engine and under ours. The first run builds the plugin.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it, vi } from 'vitest';
import { bridgedPair, buildBridged } from '../differential/bridged-engines.ts';
import { useSharedService } from '../support/shared-service.ts';
import { describeWith } from '../support/tools.ts';

describeWith(['pulumi'], "roster, through Pulumi's Terraform bridge,", () => {
  const service = useSharedService();
  beforeAll(() => void buildBridged(), 1_800_000);

  /** Each of its commands fails the test unless both engines leave the same world, records and outputs. */
  async function compared(name: string) {
    const pair = await bridgedPair(service, name);
    async function take(args: string[], succeeded = true) {
      const { ours, theirs, story } = await pair.run(...args);
      expect.soft(ours, story).toEqual(theirs);
      expect(ours.succeeded, story).toBe(succeeded);
      return ours;
    }
    const up = (text?: string, succeeded = true) => {
      if (text !== undefined) pair.program(text);
      return take(['up', '--yes'], succeeded);
    };
    const byHand = (file: string, content?: object) => {
      for (const { world } of [pair.ours, pair.theirs])
        content ? writeFileSync(join(world, file), JSON.stringify(content)) : rmSync(join(world, file));
    };
    /** Each engine also previews the stack of the other. */
    async function expectNoChanges() {
      const previews = [pair.ours, pair.theirs].map((side) => side.json('preview', '--expect-no-changes'));
      for (const { code, text } of await Promise.all(previews)) expect(code, text).toBe(0);
      await pair.pulumi(pair.ours, 'preview', '--expect-no-changes', '--diff');
    }
    return { ...pair, take, up, byHand, expectNoChanges };
  }

  it('uploads the assets of each version, whatever has become of the old files', async () => {
    const { project, ours, take, up, expectNoChanges } = await compared('assets');
    const program = (
      page: string,
    ) => `site('web', { name: 'web', page: new FileAsset('${page}'), code: new FileArchive('code') });
site('inline', { name: 'inline', page: new StringAsset('inline'), code: new AssetArchive({ 'a.txt': new FileAsset('${page}') }) });`;
    // The long pool's worker has none of the files that the plugin has cached on the other one.
    const moveTo = (pool: string) => ours.ok('stack', 'settings', '--pool', `roster=${pool}`);
    project.write({ 'first.html': 'one', 'code/main.js': 'one' });
    await up(program('first.html'));

    await moveTo('long');
    project.write({ 'first.html': 'two', 'code/main.js': 'two' });
    await up();
    project.write({ 'first.html': 'one', 'code/main.js': 'one' });
    const rolledBack = await up();
    expect(rolledBack.world['site-web.json']).toMatchObject({ page: 'one', code: { 'main.js': 'one' }, uploads: 3 });

    await take(['refresh', '--yes']);
    await moveTo('lambda');
    await expectNoChanges();
    project.write({ 'second.html': 'three', 'code/main.js': 'three' });
    await up(program('second.html'));
    await moveTo('long');
    rmSync(join(project.dir, 'second.html'));
    rmSync(join(project.dir, 'code'), { recursive: true });
    await take(['refresh', '--yes']);
    expect((await up('')).world).toEqual({});
  });

  it('tries out a dependent of a replacement without the files of its old assets', async () => {
    const { project, ours, up } = await compared('trial');
    const program = (zone: string) => `const base = site('base', { name: 'base', zone: '${zone}' });
site('web', { name: 'web', page: new FileAsset('${zone}.html'), tags: { base: base.url } });`;
    project.write({ 'a.html': 'one', 'b.html': 'two' });
    await up(program('a'));
    rmSync(join(project.dir, 'a.html'));
    await ours.ok('stack', 'settings', '--pool', 'roster=long');
    expect((await up(program('b'))).world['site-web.json'].page).toBe('two');
  });

  it('creates, updates, replaces, refreshes and destroys the resources of both halves', async () => {
    const { take, up, byHand, expectNoChanges } = await compared('lifecycle');
    const program = ({ name, zone, size }) => `const ana = user('ana', { name: '${name}' });
member('listed', { list: 'staff', name: ana.name });
key('key', { user: user('bo', { name: 'bo' }).name, label: '${zone}' });
note('note', { name: 'note', value: { size: ${size}, list: [1, 'two'], none: {} }, tags: ['b', 'a'] });
const auto = site('auto', { zone: '${zone}', password: 'hunter2-${size}', limits: { memorySize: ${size} } });
site('fixed', { name: 'fixed', zone: '${zone}', tags: { url: auto.url, key: pulumi.secret('sesame-${size}') } });
exports.page = auto.id.apply((name) => pulumi.runtime.invoke('roster:index/getSite:getSite', { name }));`;
    await up(program({ name: 'ana', zone: 'a', size: 1 }));
    await expectNoChanges();
    await up(program({ name: 'anna', zone: 'a', size: 2 }));
    await up(program({ name: 'anna', zone: 'b', size: 2 }));
    await take(['refresh', '--yes']);
    await expectNoChanges();

    byHand('site-fixed.json', { tags: { edited: 'by hand' }, limits: [{ memory_size: 9 }] });
    byHand('user-anna.json');
    await take(['refresh', '--yes']);
    await up();
    expect((await take(['destroy', '--yes'])).records).toEqual({});
  });

  it('leaves a create in doubt when it is stopped, since the bridge goes on, and adopts it by its id', async () => {
    const { ours, program } = await compared('stopped');
    program("site('slow', { name: 'slow' });");
    await ours.ok('config', 'set', 'roster:waitMs', '600000');
    const up = ours.json('up', '--yes', '--skip-preview');
    await vi.waitUntil(() => existsSync(join(ours.world, 'site-slow.json')), 120_000);
    await ours.ok('cancel', '--now');
    expect((await up).text).toContain('in doubt');
    const [{ resource }] = (await ours.state()).pending_operations;
    await ours.ok('state', 'resolve', resource.urn, '--id', 'slow');
    await ours.ok('preview', '--expect-no-changes');
  });

  it('imports, reads, ignores changes, and keeps what half a create made', async () => {
    const { up, byHand, expectNoChanges } = await compared('edges');
    byHand('site-found.json', { tags: { team: 'a' }, limits: [{ memory_size: 3 }] });
    byHand('site-other.json', { tags: { team: 'b' } });
    const program = (team: string, tags: string) => `exports.url = site('other', {}, { id: 'other' }).url;
const found = site('found', { name: 'found', tags: { team: '${team}' }, limits: { memorySize: 3 } }, { import: 'found', ignoreChanges: ['tags.team'] });
const provider = new pulumi.ProviderResource('roster', 'own', { world, waitMs: '1' });
site('half', { name: 'half', tags: ${tags} }, { provider, dependsOn: [found], customTimeouts: { create: '5m' } });`;
    await up(program('a', '{}').replace(/site\('half.*/, ''));
    const broken = await up(program('a', "{ broken: 'yes' }"), false);
    expect(broken.records.half.isTainted).toBe(true);
    await up(program('changed', '{}'));
    await expectNoChanges();
    await up(program('changed', "{}, colour: 'red', limits: { memorySize: 'much' }"), false);
  });
});
