import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { cachedCodeOf, cachePathOf } from '../../lib/cli/code-cache.ts';
import { CLI } from '../support/cli.ts';

let copy: string;
const bundle = () => join(copy, 'main.js');
const help = () => execFileSync(process.execPath, [join(copy, 'updraft.js'), '--help'], { encoding: 'utf8' });

beforeEach(() => {
  copy = mkdtempSync(join(tmpdir(), 'updraft-cache-'));
  cpSync(dirname(CLI), copy, { recursive: true });
  writeFileSync(join(copy, 'package.json'), '{"type": "module"}');
});

afterEach(() => {
  vi.restoreAllMocks();
  rmSync(copy, { recursive: true });
});

it('the CLI runs without its code cache', () => {
  rmSync(cachePathOf(bundle()));
  expect(help()).toContain('Usage: updraft');
});

it.each([
  ['overwritten in the middle', (cache) => cache.fill(0xff, cache.length >> 1, (cache.length >> 1) + 4096)],
  ['cut short', (cache) => cache.subarray(0, cache.length >> 1)],
  ['empty', () => ''],
])('the CLI runs when its code cache is %s', (_how, damage) => {
  writeFileSync(cachePathOf(bundle()), damage(readFileSync(cachePathOf(bundle()))));
  expect(cachedCodeOf(bundle(), readFileSync(bundle()))?.length).toBeUndefined();
  expect(help()).toContain('Usage: updraft');
});

it('an edit to the bundle takes effect, even if it keeps the length', () => {
  writeFileSync(bundle(), readFileSync(bundle(), 'utf8').replaceAll('Usage:', 'USAGE:'));
  expect(help()).toContain('USAGE: updraft');
});

it.each(['version', 'platform', 'arch'] as const)('the cache is not offered to a Node of another %s', (fact) => {
  const source = readFileSync(bundle());
  expect(cachedCodeOf(bundle(), source)?.length).toBeGreaterThan(0);
  vi.spyOn(process, fact, 'get').mockReturnValue('other');
  expect(cachedCodeOf(bundle(), source)?.length).toBeUndefined();
});
