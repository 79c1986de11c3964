import { expect, it } from 'vitest';
import { loadProgram } from '../../lib/languages/load.ts';
import { memoryFiles, projectOf, refusals, succeed } from './driver.ts';

const PET = 'resources: { pet: { type: random_pet } }';
const OUTPUT = 'outputs: { a: 1 }';

it.each([
  [PET, { 'Main.yaml': OUTPUT }, /both Pulumi.yaml and Main.yaml/],
  [`${PET}\nmain: infra`, { 'infra/Main.yaml': OUTPUT }, /both Pulumi.yaml and infra\/Main.yaml/],
  ['', { 'Main.yaml': PET, 'Main.json': '{}' }, /both Main.json and Main.yaml/],
  ['', { 'Main.yaml': OUTPUT, 'Main.yml': PET }, /both Main.yaml and Main.yml/],
  ['main: a', { 'a/Main.yaml': OUTPUT, 'a/Pulumi.yaml': PET }, /both a\/Main.yaml and a\/Pulumi.yaml/],
  ['', { 'Pulumi.yml': `name: app\n${PET}` }, /both Pulumi.yaml and Pulumi.yml/],
  ['include: parts', { 'parts/notes.txt': '' }, /no file or folder of YAML files/],
  ['include: parts', { 'parts/a.yaml': PET, 'parts/b.yaml': '\n' }, /parts\/b.yaml is empty/],
  ['include: parts', { 'parts/a.yaml': OUTPUT, 'parts/Pulumi.pets.yaml': PET }, /parts\/Pulumi.pets.yaml.*left out/],
  ['include: a.yaml', { 'a.yaml': 'pet: { type: random_pet }' }, /belongs under "resources"/],
  [`${OUTPUT}\n---\n${PET}`, {}, /more than one YAML document/],
  [`${PET}\nresources: {}`, {}, /given twice/],
  [`${PET}\nResources: {}`, {}, /given twice/],
])('refuses to run a part of a program: %s %j', (body, files, message) => {
  expect(refusals(`\n${body}`, { files })).toEqual([expect.stringMatching(message)]);
});

it.each([
  ['', { 'Main.yaml': `include: Main.yml\n${OUTPUT}`, 'Main.yml': PET }],
  ['main: Pulumi.yaml\ninclude: Main.yaml', { 'Main.yaml': PET }],
  ['main: a', { 'a/Main.yaml': PET, 'a/Pulumi.yaml': 'name: other' }],
  ['include: parts', { 'parts/a.yaml': '# Nothing for now.', 'parts/PETS.YAML': PET }],
  ['include: .', { 'pets.yaml': PET, 'Pulumi.dev.yaml': 'config: {}', 'b/Pulumi.yaml': `name: b\n${PET}` }],
])('runs one whose files are all accounted for: %s %j', (body, files) => {
  expect(Object.keys(succeed(`\n${body}`, { files }).goals)).toEqual(['pet']);
});

it.each([
  ['', {}, true],
  ['resources:', {}, true],
  [OUTPUT, {}, true],
  ['', { 'Main.yaml': '' }, true],
  ['resources: {}', {}, false],
  ['include: a.yaml', { 'a.yaml': PET }, false],
])('tells a program that has lost its resources from one that says it has none: %s %j', (body, files, blank) => {
  expect(loadProgram(projectOf(`\n${body}`, files)).blank !== undefined).toBe(blank);
});

it('tells a Node.js program that has been emptied', () => {
  const load = (source) => loadProgram(memoryFiles({ 'Pulumi.yaml': 'name: a\nruntime: nodejs', 'index.ts': source }));
  expect([load('\n').blank?.summary, load('export {};').blank]).toEqual(['index.ts is empty', undefined]);
});

it('refuses to run an old build in place of a TypeScript program', () => {
  const load = (settings, files = {}) =>
    loadProgram(
      memoryFiles({ 'Pulumi.yaml': `name: a\nruntime: nodejs${settings}`, 'index.ts': 'a', 'index.js': 'b', ...files }),
    );
  expect(() => load('')).toThrow('There is a program in both index.js and index.ts');
  expect(load('\nmain: index.ts').referencedPaths).toContain('index.ts');
  expect(load('', { 'package.json': '{ "main": "index.ts" }' }).referencedPaths).toContain('package.json');
});
