#!/usr/bin/env node
// The `updraft` executable. Compiling the CLI takes longer than most commands do, so this small launcher runs the
// bundle of main.ts from V8's code cache.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { cachedCodeOf } from './code-cache.ts';

const filename = fileURLToPath(new URL('main.js', import.meta.url));
const source = readFileSync(filename);
const loaded = { exports: {} as typeof import('./main.ts') };
const script = new Script(source.toString(), { filename, cachedData: cachedCodeOf(filename, source) });
script.runInThisContext()(createRequire(filename), loaded);

const importFile = (path: string): Promise<unknown> => import(pathToFileURL(path).href);
const nextEntryPoint = await loaded.exports.main(fileURLToPath(new URL('..', import.meta.url)), importFile);
if (nextEntryPoint) await importFile(nextEntryPoint);
