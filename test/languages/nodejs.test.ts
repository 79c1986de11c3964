import { expect, it } from 'vitest';
import { loadProgram } from '../../lib/languages/load.ts';
import { secret } from '../../lib/model/values.ts';

const STACK = { org: 'acme', project: 'shop', stack: 'dev' };

function load(text: string, others: string[] = [], config = {}, scope = 'all') {
  const files = {
    read: (path) =>
      path === 'Pulumi.yaml' ? Buffer.from(`name: shop\n${text}`) : others.includes(path) ? Buffer.of() : undefined,
    list: (folder) => others.filter((path) => path.startsWith(`${folder}/`)),
    hash: () => '',
  };
  return loadProgram(files).instantiate({ stack: STACK, config, packages: {}, scope, run: { options: {} } });
}

it.each([
  ['', { folder: '.', entry: '.' }],
  ['main: infra/', { folder: 'infra', entry: '.' }],
  ['main: ./infra/app.ts', { folder: 'infra', entry: 'app.ts' }],
])('runs a program with %j where Pulumi would', (main, place) => {
  expect(load(`runtime: nodejs\n${main}`, ['infra/app.ts']).start()).toMatchObject([{ kind: 'run', task: place }]);
});

it("reads the runtime's options", () => {
  const text = `runtime: { name: nodejs, options: { typescript: false, nodeargs: '--title "a b"  -x', packagemanager: pnpm } }`;
  expect(load(text).start()).toMatchObject([{ task: { typescript: false, nodeArguments: ['--title', 'a b', '-x'] } }]);
});

it.each([
  ['runtime: nodejs\nmain: gone', /no program at "gone"/],
  ['runtime: nodejs\nmain: ../out', /outside the project/],
  ['runtime: nodejs\nresources: {}', /has no "resources"/],
  ['runtime: { name: nodejs, options: { typescipt: true } }', /typescipt/],
])('refuses %j', (text, message) => {
  expect(() => load(text)).toThrow(message);
});

it('is not run without its required config, nor for anything but a deployment', () => {
  const kinds = (program) => program.start().map(({ kind }) => kind);
  expect(kinds(load('runtime: nodejs\nconfig: { size: { type: integer } }'))).toEqual(['diagnostic', 'failed']);
  expect(kinds(load('runtime: nodejs', [], {}, 'providers'))).toEqual(['done']);
});

it('gives config as text, which is secret if any part of it is', () => {
  const entries = {
    b: { kind: 'plain', text: '007' },
    a: {
      kind: 'list',
      items: [
        { kind: 'plain', text: '1.5' },
        { kind: 'secret', text: 's' },
      ],
    },
  };
  const config = { 'toy:rules': { kind: 'map', entries }, 'toy:retries': { kind: 'plain', text: '3' } };
  const program = load('runtime: nodejs\nconfig: { colour: teal }', [], config);
  expect(program.providerConfig('toy')).toEqual({ rules: secret('{"a":[1.5,"s"],"b":"007"}'), retries: '3' });
  expect(program.providerConfig('pulumi-nodejs')).toMatchObject({ 'shop:colour': 'teal', 'toy:retries': '3' });
});

it('gives False inside an object as a boolean, since the string would count as true', () => {
  const program = load('runtime: nodejs\nconfig: { flags: { value: { a: False, b: TRUE, c: "False", d: ~ } } }');
  expect(program.textConfig()['shop:flags'].text).toBe('{"a":false,"b":true,"c":"False","d":null}');
});
