// Projects on a make-believe laptop, packed in process and unpacked as a worker would.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { directoryFiles } from '../../../lib/bundles/directory.ts';
import { bundleContents } from '../../../lib/bundles/open.ts';
import { unpackBundle } from '../../../lib/bundles/unpack.ts';
import { loadProgram } from '../../../lib/languages/load.ts';
import { packer } from '../../../lib/languages/nodejs/packer.ts';

export const PROJECT = { 'Pulumi.yaml': 'name: app\nruntime: nodejs\n', 'index.ts': '' };
export const anyVersion = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '*']));
export const under = (folder: string, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

/** The files of a package in `folder`. */
export function packageAt(folder: string, fields = {}, files = {}) {
  const name = folder.split('node_modules/').at(-1);
  return under(folder, { 'package.json': { name, version: '1.0.0', ...fields }, 'index.js': '', ...files });
}

export const SDK = packageAt('node_modules/@pulumi/pulumi', { version: '3.248.0' });

/** A file's content is text, bytes, JSON or `{ link }`. */
export function laptop(files, { project = '', platform = 'linux_amd64' } = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'updraft-laptop-')));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const disk = join(base, 'disk');
  const root = join(disk, project);
  const store = new Map<string, Uint8Array>();

  function write(more) {
    for (const [name, content] of Object.entries<{ link?: string }>(more)) {
      const path = join(disk, name);
      mkdirSync(dirname(path), { recursive: true });
      if (typeof content === 'string' || content instanceof Uint8Array) writeFileSync(path, content);
      else if (content.link === undefined) writeFileSync(path, JSON.stringify(content));
      else symlinkSync(join(disk, content.link), path);
    }
  }

  const hostWith = (said: string[]) => ({
    root,
    files: directoryFiles(root),
    home: join(base, 'home'),
    platform,
    hasBundle: async (hash) => store.has(hash),
    uploadBundle: async (hash, bytes) => store.set(hash, bytes),
    note: (text) => said.push(text),
    report: (each) => said.push(`${each.summary}. ${each.detail}`),
  });

  /** From the top of the disk. */
  async function pathsUsed() {
    const host = hostWith([]);
    return (await packer.pathsUsed(host, loadProgram(host.files))).map((path) => relative(disk, path));
  }

  async function pack(kind = 'up', statePlugins = []) {
    const said: string[] = [];
    const host = hostWith(said);
    const { requirements, sent } = await packer.pack(host, loadProgram(host.files), { kind, statePlugins });
    const contents = (hash) => (hash ? bundleContents(store.get(hash)) : { files: [], links: [] });
    const [own, packed] = [sent?.bundle, sent?.dependencies].map((hash) =>
      contents(hash).files.map(({ path }) => path),
    );

    async function unpack() {
      const [copy, shared] = ['copy-', 'shared-'].map((prefix) => mkdtempSync(join(base, prefix)));
      await unpackBundle(store.get(sent.bundle), copy);
      await unpackBundle(store.get(sent.dependencies), shared);
      cpSync(shared, copy, { recursive: true, force: false });
      return copy;
    }
    return { requirements, ...sent, own, packed, links: contents(sent?.bundle).links, said: said.join('\n'), unpack };
  }

  const refusal = () =>
    pack().then(
      () => 'not refused',
      (error) => error.diagnostics.map(({ summary, detail }) => `${summary}. ${detail}`).join('\n'),
    );

  write(files);
  return { base, disk, root, store, write, pack, pathsUsed, refusal };
}

/** What Node itself loads from a folder, and from each package that it reaches. Two names of one copy share a number. */
export function resolutions(start: string) {
  const files = [join(start, 'package.json')];
  const lines: string[] = [];
  for (const file of files) {
    const { name, version, dependencies, optionalDependencies, peerDependencies } = JSON.parse(
      readFileSync(file, 'utf8'),
    );
    const needs = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies }).map((needed) => {
      try {
        const found = createRequire(file).resolve(`${needed}/package.json`);
        if (!files.includes(found)) files.push(found);
        return `${needed}=${files.indexOf(found)}`;
      } catch {
        return `${needed}=none`;
      }
    });
    lines.push([`${name}@${version}`, ...needs].join(' '));
  }
  return lines;
}
