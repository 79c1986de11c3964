// A damaged data folder is named at start and left as it is, in the present format and in the released one.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ClassicLevel } from 'classic-level';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { Objects } from '../../lib/local/aws/objects.ts';
import { DataFolder, type FolderOptions } from '../../lib/local/data-folder.ts';
import { imageOf, quickFolder } from '../disk/power-cuts.ts';
import { thingsIn } from './writer.ts';

let [scratch, data] = ['', ''];
beforeEach(() => {
  scratch = quickFolder();
  data = join(scratch, 'data');
});
afterEach(() => rmSync(scratch, { recursive: true, force: true }));

const at = (name: string) => join(data, name);
const anObject = () => `objects/${readdirSync(at('objects')).find((name) => name !== 'incoming')}`;
const named = (folder: string, ending: string) =>
  `${folder}/${readdirSync(at(folder)).find((name) => name.endsWith(ending))}`;

function edit(name: string, change: (bytes: Buffer) => unknown) {
  const bytes = readFileSync(at(name));
  change(bytes);
  writeFileSync(at(name), bytes);
}
const flip = (name: string, place = (bytes: Buffer) => bytes.length >> 1) =>
  edit(name, (bytes) => bytes.writeUInt8(bytes[place(bytes)] ^ 1, place(bytes)));

async function recordsOf(options?: FolderOptions) {
  const folder = await DataFolder.open(data, options);
  const records = new Map(folder.records.list(''));
  await folder.close();
  return records;
}

/** The refusal names the file, changes nothing and can be repeated. A salvage then opens the folder for good. */
async function expectNamed(file: string) {
  const stored = () =>
    [...imageOf(data)]
      .filter(([path, bytes]) => bytes?.length && !path.endsWith('-shm'))
      .map(([path, bytes]) => [path, bytes.toString('base64')]);
  const before = stored();
  for (const _start of [1, 2]) {
    const { message } = await recordsOf().then(
      () => new Error('It opened'),
      (error) => error,
    );
    expect(message).toMatch(/^The data folder is damaged: .* Put a backup .* --salvage/);
    expect(message).toContain(at(file));
  }
  expect(stored()).toEqual(before);
  const news: string[] = [];
  const salvaged = await recordsOf({ salvage: true, report: (line) => news.push(line) });
  expect(news.join()).toContain(at(file));
  expect(existsSync(/is in (\S+)\. /.exec(news.join())[1])).toBe(true);
  expect(await recordsOf()).toEqual(salvaged);
  return salvaged;
}

describe('a folder of the present format', () => {
  /** A crash leaves the commits in SQLite's log. */
  async function fill(ending: 'stop' | 'crash') {
    const folder = await DataFolder.open(ending === 'stop' ? data : join(scratch, 'live'));
    await (await thingsIn(folder)).object.write('content');
    for (let index = 0; index < 40; index++)
      await folder.records.put(`key${index}`, { word: `word${index}.`.repeat(200) });
    if (ending === 'crash') cpSync(folder.path, data, { recursive: true });
    await folder.close();
  }
  const [DB, LOG] = ['sqlite/records.db', 'sqlite/records.db-wal'];

  it.each<[string, 'stop' | 'crash', () => unknown, string, number]>([
    ['an altered record', 'stop', () => flip(DB, (bytes) => bytes.indexOf('word20.')), DB, 41],
    ['a zeroed page', 'stop', () => edit(DB, (bytes) => bytes.fill(0, 10 * 4096, 11 * 4096)), DB, 38],
    ['an altered index', 'stop', () => flip(DB, (bytes) => bytes.indexOf('key20', 2 * 4096)), DB, 42],
    ['a database that was cut short', 'stop', () => truncateSync(at(DB), 20_000), DB, 0],
    ['an emptied database', 'stop', () => truncateSync(at(DB)), DB, 0],
    ['a lost database', 'stop', () => rmSync(at('sqlite'), { recursive: true }), DB, 0],
    ['a lost count', 'stop', () => rmSync(at('sqlite/commits')), 'sqlite/commits', 42],
    ['an altered log', 'crash', () => flip(LOG), DB, 10],
    ['a log that lacks its last commit', 'crash', () => truncateSync(at(LOG), statSync(at(LOG)).size - 1), DB, 41],
    ['a lost log', 'crash', () => rmSync(at(LOG)), DB, 0],
    ['an altered object', 'stop', () => flip(anObject()), 'objects', 41],
    ['a lost object', 'stop', () => rmSync(at(anObject())), 'objects', 41],
  ])('names %s', async (_what, ending, damage, file, leastSalvaged) => {
    await fill(ending);
    damage();
    expect((await expectNamed(file)).size).toBeGreaterThanOrEqual(leastSalvaged);
  });

  it('takes a torn tail for no damage', async () => {
    await fill('crash');
    appendFileSync(at(LOG), Buffer.alloc(3000, 7));
    expect((await recordsOf()).size).toBe(42);
  });

  it('names a large object that was altered when it is read', async () => {
    const folder = await DataFolder.open(data);
    await (await thingsIn(folder)).object.write('x'.repeat(5_000_000));
    expect(await (await thingsIn(folder)).object.read()).toHaveLength(5_000_000);
    flip(anObject());
    await expect(Objects.open(folder.records, at('objects')).read('things', 'a')).rejects.toThrow(at(anObject()));
    await folder.close();
    expect([...(await recordsOf({ salvage: true })).keys()]).toEqual(['bucket/things']);
  });
});

describe('a folder of format 1', () => {
  const fixture = fileURLToPath(new URL('../fixtures/stored/format-1-team.tar.gz', import.meta.url));
  const unpack = (...names: string[]) => execFileSync('tar', ['xzf', fixture, '-C', scratch, ...names]);
  const LOG = 'dynamodb/000003.log';
  beforeEach(() => void unpack('data'));

  /** Opening a LevelDB also moves its log into a table. */
  async function readByLevelDb(root = data) {
    const entries = [];
    for (const name of ['records', 'dynamodb']) {
      const level = new ClassicLevel(join(root, name), { valueEncoding: 'json' });
      entries.push(...(await level.iterator().all()));
      await level.close();
    }
    return new Map(entries);
  }

  it.each<[string, () => unknown]>([
    ['as it is', () => {}],
    ['with tables', () => readByLevelDb()],
    ['with a torn tail', () => truncateSync(at(LOG), statSync(at(LOG)).size - 20)],
    ['with zeros after a power cut', () => edit(LOG, (bytes) => bytes.fill(0, bytes.length - 20))],
    ['with an unfinished table', () => writeFileSync(at('dynamodb/000009.ldb'), 'half')],
  ])('is upgraded whole %s', async (_what, change) => {
    await change();
    cpSync(data, join(scratch, 'copy'), { recursive: true });
    const expected = await readByLevelDb(join(scratch, 'copy'));
    expect(expected.size).toBeGreaterThan(100);
    expect(await recordsOf()).toEqual(expected);
    expect(JSON.parse(readFileSync(at('installation.json'), 'utf8')).v).toBe(2);
    expect(['records', 'dynamodb', 'sqlite.tmp', 'sqlite.new'].map(at).filter(existsSync)).toEqual([]);
  });

  function writeAfterFailedWrite() {
    const log = readFileSync(at(LOG));
    writeFileSync(at(LOG), Buffer.concat([log.subarray(0, 100_000), log.subarray(100_050)]));
  }

  it.each<[string, () => unknown, string]>([
    ['writes that followed a failed write', writeAfterFailedWrite, LOG],
    ['what an earlier start dropped', () => readByLevelDb(void writeAfterFailedWrite()), 'dynamodb/LOG'],
    ['an altered log', () => flip(LOG), LOG],
    ['an altered last record', () => flip(LOG, (bytes) => bytes.length - 5), LOG],
    ['an altered length', () => edit('records/000003.log', (bytes) => bytes.writeUInt16LE(30_000, 4)), 'records/0'],
    ['a zeroed block', () => edit(LOG, (bytes) => bytes.fill(0, 32_768, 65_536)), LOG],
    ['an altered table', () => readByLevelDb().then(() => flip(named('dynamodb', '.ldb'))), 'dynamodb/0'],
    ['a lost table', () => readByLevelDb().then(() => rmSync(at(named('dynamodb', '.ldb')))), 'dynamodb'],
    ['a lost log', () => rmSync(at(LOG)), 'dynamodb'],
    ['a lost CURRENT', () => rmSync(at('records/CURRENT')), 'records'],
    ['a lost LevelDB', () => rmSync(at('dynamodb'), { recursive: true }), 'dynamodb'],
    ['a lost object', () => rmSync(at(anObject())), 'objects'],
  ])('names %s', async (_what, damage, file) => {
    await damage();
    expect((await expectNamed(file)).size).toBeGreaterThan(20);
  });

  it('is left to an earlier release that is serving it', async () => {
    const holder = "new (require('classic-level').ClassicLevel)(process.argv[1]).open().then(() => console.log(1))";
    const child = spawn(process.execPath, ['-e', `${holder}; process.stdin.resume()`, at('records')]);
    await once(child.stdout, 'data');
    await expect(recordsOf().finally(() => child.stdin.end())).rejects.toThrow('already using');
    await once(child, 'exit');
    expect((await recordsOf()).size).toBeGreaterThan(100);
  });

  it('loses neither copy when a backup is unpacked over the upgraded folder', async () => {
    const upgraded = await recordsOf();
    unpack('data/installation.json');
    expect(await recordsOf()).toEqual(upgraded);
    unpack('data');
    await expect(recordsOf()).rejects.toThrow('two formats');
    rmSync(at('sqlite'), { recursive: true });
    expect(await recordsOf()).toEqual(upgraded);
  });
});
