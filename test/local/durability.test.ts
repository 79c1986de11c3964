// Local mode's data folder, with the power cut and with a write or a sync that fails, at each system call in turn.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest';
import { DataFolder } from '../../lib/local/data-folder.ts';
import { bundle, type Image, imageOf, powerCuts, quickFolder, restore, strace } from '../disk/power-cuts.ts';
import { describeWith } from '../support/tools.ts';
import { ABSENT, thingsIn } from './writer.ts';

/** What every start throws away. */
const SCRATCH = /sqlite\.tmp|-shm$|incoming\/|\.tmp$/;
const RELEASED = fileURLToPath(new URL('../fixtures/stored/format-1.tar.gz', import.meta.url));

let [scratch, writer] = ['', ''];

async function opened<T>(path: string, look: (folder: DataFolder) => T | Promise<T>): Promise<T> {
  const folder = await DataFolder.open(path);
  return Promise.resolve(look(folder)).finally(() => folder.close());
}

/** Each thing must be as it was last acknowledged, or as a later write would leave it. */
async function expectKept(path: string, said: string[], what: string) {
  await opened(path, async (folder) => {
    for (const [kind, thing] of Object.entries(await thingsIn(folder))) {
      const lines = said.map((line) => line.split(' ')).filter(([verb, about]) => about === kind && verb !== 'refused');
      const lastKept = lines.findLastIndex(([verb]) => verb === 'kept');
      if (kind === 'secret' && lastKept < 0) continue;
      const allowed = [...(lastKept < 0 ? [ABSENT] : []), ...lines.slice(Math.max(lastKept, 0)).map((line) => line[2])];
      expect(allowed, `${kind} after ${what}`).toContain((await thing.read()) ?? ABSENT);
    }
  });
}

/** Runs the writer once for each such call that it makes, on a copy of `image`, with that one call failing. */
async function failingEach(call: string, error: string, image: Image) {
  const [root, name] = [join(scratch, 'rounds'), call.replace('background-', '')];
  restore(image, root);
  const { trace } = await strace(['-e', `trace=${name}`], [writer, root]);
  const threads = [...trace.matchAll(new RegExp(`^(\\d+) +${name}\\(`, 'gm'))].map((match) => match[1]);
  const count = threads.filter((thread) => (thread === threads[0]) === (call === name)).length;
  const paths = Array.from({ length: count }, (_, index) => join(root, String(index + 1)));
  rmSync(root, { recursive: true });
  for (const path of paths) restore(image, path);
  const period = threads.length + 30;
  const inject = ['-e', `trace=${name}`, '-e', `inject=${name}:error=${error}:when=${period}+${period}`];
  const { said } = await strace(inject, [writer, root, call, String(period), String(count)]);
  return paths.map((path, index) => ({
    path,
    said: said.filter((line) => line.startsWith(`${index + 1} `)).map((line) => line.replace(/^\d+ /, '')),
  }));
}

const parentsOf = (path: string): string => (path === '/' ? '' : `|${dirname(path)}${parentsOf(dirname(path))}`);

async function released() {
  const root = join(scratch, 'released');
  restore(new Map(), root);
  execFileSync('tar', ['xzf', RELEASED, '-C', root, 'data']);
  const image = imageOf(join(root, 'data'));
  const records = await opened(join(root, 'data'), (folder) => JSON.stringify(folder.records.list('')));
  vi.stubEnv('WRITER_ONLY_OPENS', 'true');
  return { image, records };
}

describeWith(['strace'], 'a data folder', () => {
  beforeAll(async () => {
    scratch = quickFolder();
    writer = await bundle(new URL('writer.ts', import.meta.url), scratch);
  });
  afterEach(() => vi.unstubAllEnvs());
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  it('keeps what it acknowledged or showed, wherever the power is cut', async () => {
    const root = join(scratch, 'cut');
    mkdirSync(root);
    const cuts = await powerCuts(root, [writer, join(root, 'new/data')], SCRATCH);
    expect(cuts.length).toBeGreaterThan(100);
    expect(cuts.some(({ said }) => said.includes('kept rule two'))).toBe(true);
    for (const { what, image, said } of cuts) {
      restore(image, root);
      await expectKept(join(root, 'new/data'), said, what);
    }
  }, 120_000);

  it.each([
    ['pwrite64', 'ENOSPC', 'no space left on device'],
    ['fsync', 'EIO', 'I/O error'],
    ['background-fsync', 'EIO', 'I/O error'],
  ])(
    'names the cause, recovers and loses nothing, whichever %s fails',
    async (call, error, cause) => {
      const rounds = await failingEach(call, error, new Map());
      expect(rounds.some(({ said }) => said.includes('recovered'))).toBe(true);
      // A first start syncs the folders around its own too.
      const around = [join(scratch, 'rounds'), scratch].join('|') + parentsOf(scratch);
      for (const { path, said } of rounds) {
        expect(said.filter((line) => /^(stuck|acknowledged)/.test(line))).toEqual([]);
        for (const line of said.filter((each) => each.startsWith('refused')))
          expect(line).toMatch(new RegExp(`Cannot write (${path}\\S*|${around}): .*(${cause}|I/O error)`, 'i'));
        await expectKept(path, said, path);
      }
    },
    120_000,
  );

  it('is whole in the old format, or marked as new, wherever the power is cut in its upgrade', async () => {
    const { image: old, records } = await released();
    const root = join(scratch, 'upgraded');
    restore(old, root);
    const cuts = await powerCuts(root, [writer, root], SCRATCH);
    const formats = cuts.map(({ image }) => JSON.parse(image.get('installation.json').toString()).v);
    expect(new Set(formats)).toEqual(new Set([1, 2]));
    for (const [index, { what, image }] of cuts.entries()) {
      const changed = [...old].filter(([path, content]) => content && !image.get(path)?.equals(content));
      if (formats[index] === 1) expect(changed, what).toEqual([]);
      restore(image, root);
      expect(await opened(root, (folder) => JSON.stringify(folder.records.list('')) === records), what).toBe(true);
    }
  }, 120_000);

  it('is upgraded whole at the next start, whichever sync fails in the first', async () => {
    const { image, records } = await released();
    const rounds = await failingEach('fsync', 'EIO', image);
    expect(rounds.some(({ said }) => said[0].startsWith('refused start'))).toBe(true);
    for (const { path } of rounds)
      expect(await opened(path, (folder) => JSON.stringify(folder.records.list('')) === records), path).toBe(true);
  }, 120_000);
});
