import { randomBytes } from 'node:crypto';
import { linkSync, readdirSync, readFileSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import { create as createTar } from 'tar';
import { expect, it, onTestFinished, vi } from 'vitest';
import { placeAsset } from '../../lib/bundles/assets.ts';
import { sha256Of } from '../../lib/encoding/hashes.ts';
import { MAX_ASSET_BYTES } from '../../lib/model/limits.ts';
import { archive, asset, folderWith, text } from './project.ts';

const placed = async (root: string, value) => readFileSync(join(root, await placeAsset(root, value)));

/** Each member as `MODE TEXT`. */
function membersOf(zip: Uint8Array) {
  const modes = new Map();
  const files = unzipSync(zip, { filter: ({ name, attrs }) => Boolean(modes.set(name, (attrs >>> 16).toString(8))) });
  return Object.fromEntries(Object.entries(files).map(([name, bytes]) => [name, `${modes.get(name)} ${text(bytes)}`]));
}

const APP = { 'app/bootstrap': '#!/bin/sh', 'app/lib/a.js': 'a' };
const APP_MEMBERS = { bootstrap: '100755 #!/bin/sh', 'lib/a.js': '100644 a' };

it('names an asset by its bytes, however many steps place it at once', async () => {
  const root = folderWith({ 'a.txt': 'hello' });
  const values = [asset({ text: 'hello' }), asset({ path: 'a.txt' }), asset({ text: 'hello' })];
  const paths = await Promise.all(values.map((value) => placeAsset(root, value)));
  expect(paths).toEqual(Array(3).fill(`.assets/${sha256Of('hello')}`));
  expect(readdirSync(join(root, '.assets'))).toEqual([sha256Of('hello')]);
  expect(readFileSync(join(root, paths[0]), 'utf8')).toBe('hello');
});

it('zips a folder the same way every time, even one that holds placed assets', async () => {
  const root = folderWith(APP);
  expect(membersOf(await placed(root, archive({ path: 'app' })))).toEqual(APP_MEMBERS);
  expect(await placeAsset(root, archive({ path: '.' }))).toBe(
    await placeAsset(folderWith(APP), archive({ path: '.' })),
  );
});

it.each([false, true])('turns a tar into a zip, links included (gzip: %s)', async (gzip) => {
  const root = folderWith({ ...APP, 'app/soft': { link: 'lib/a.js' } });
  linkSync(join(root, 'app/lib/a.js'), join(root, 'app/hard'));
  createTar({ sync: true, gzip, cwd: join(root, 'app'), file: join(root, 'packed') }, ['.']);
  const members = membersOf(await placed(root, archive({ path: 'packed' })));
  expect(members).toEqual({ ...APP_MEMBERS, soft: '120777 lib/a.js', hard: '100644 a' });
});

it('reads a tar of many slices, and refuses one that is cut short or empty', async () => {
  const big = randomBytes(300_000);
  const root = folderWith({ big, empty: '' });
  createTar({ sync: true, gzip: true, cwd: root, file: join(root, 'a.tgz') }, ['big']);
  expect(sha256Of(unzipSync(await placed(root, archive({ path: 'a.tgz' }))).big)).toBe(sha256Of(big));
  truncateSync(join(root, 'a.tgz'), 200_000);
  for (const path of ['a.tgz', 'empty']) await expect(placed(root, archive({ path }))).rejects.toThrow('Cannot read');
});

it('passes a zip on untouched, and nests archives by name', async () => {
  const zip = zipSync({ dir: { run: [Buffer.from('r'), { os: 3, attrs: 0o100700 << 16 }] } });
  const root = folderWith({ ...APP, 'old.zip': zip });
  expect(sha256Of(await placed(root, archive({ path: 'old.zip' })))).toBe(sha256Of(zip));
  const assets = { '.': archive({ path: 'app' }), old: archive({ path: 'old.zip' }), 'n.txt': asset({ text: 'n' }) };
  const members = membersOf(await placed(root, archive({ assets })));
  expect(members).toEqual({ ...APP_MEMBERS, 'old/dir/run': '100755 r', 'n.txt': '100644 n' });
});

it.each([
  [archive({ path: 'app/lib/a.js' }), 'Cannot read the archive "app/lib/a.js"'],
  [archive({ path: 'absent' }), 'no archive "absent"'],
  [archive({ assets: { '../a': asset({ text: '' }) } }), '"../a" cannot name a file'],
  [archive({ assets: { inner: archive({ path: 'escape.zip' }) } }), '"../a" lies outside it'],
  [archive({ assets: { '.': archive({ path: 'app' }), bootstrap: asset({ text: '' }) } }), 'two files named'],
  [asset({ path: '../a' }), 'outside the project'],
])('refuses bad asset %#', async (value, message) => {
  const root = folderWith({ ...APP, 'escape.zip': zipSync({ '../a': new Uint8Array(1) }) });
  await expect(placeAsset(root, value)).rejects.toThrow(message);
});

it('fetches what is remote, and keeps the query out of errors', async () => {
  vi.stubEnv('no_proxy', '127.0.0.1');
  const server = createServer((request, response) => {
    if (request.url === '/a.txt') response.end('remote');
    else if (request.url === '/huge') response.writeHead(200, { 'content-length': MAX_ASSET_BYTES + 1 }).write('x');
    else response.writeHead(404).end();
  });
  onTestFinished(() => void server.close());
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  const [root, base] = [folderWith({}), `http://127.0.0.1:${server.address().port}`];

  expect(text(await placed(root, asset({ uri: `${base}/a.txt` })))).toBe('remote');
  await expect(placed(root, archive({ uri: `${base}/gone?key=private` }))).rejects.toThrow(
    `Cannot fetch ${base}/gone: the server answered 404`,
  );
  await expect(placed(root, asset({ uri: `${base}/huge` }))).rejects.toThrow('it is over 256 MB');
});
