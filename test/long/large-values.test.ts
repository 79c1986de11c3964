// Whatever a run can write comes out again and goes back in: a huge resource, and secrets past a request's size.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { type Service, startService } from '../support/service.ts';
import { filesUnder, makeStack } from '../support/stack.ts';

const MB = 2 ** 20;
const PATIENCE_MS = 10 * 60_000;
let service: Service;
beforeAll(async () => {
  service = await startService();
}, PATIENCE_MS);
afterAll(() => service.stop());

const data = (input) => ({ type: 'terraform_data', properties: { input } });

async function get(stack, path) {
  const url = `${service.url}/v1/stacks/organization/${stack.name}/dev/${path}`;
  const answer = await fetch(url, { headers: { authorization: `token ${service.token}` } });
  expect(answer.status).toBe(200);
  return JSON.parse(await answer.text());
}

it('a resource of over 32 MB is shown, and its export imports', { timeout: PATIENCE_MS }, async () => {
  const stack = await makeStack(service);
  stack.write({ 'big.txt': 'x'.repeat(18 * MB), '.updraftignore': '*.json\n' });
  await stack.up({ resources: { big: data({ 'fn::readFile': 'big.txt' }), small: data('s') } });
  await stack.ok(['stack', 'export', '--file', 'state.json']);
  await stack.ok(['stack', 'import', '--file', 'state.json']);
  expect((await stack.json('preview', '--target', 'big')).planned).toEqual([]);
  expect(JSON.stringify(await get(stack, 'resources'))).toMatch(/::big".*::small"/);
});

it('secrets of 1.1 and 5 MB are shown, and go into another stack', { timeout: PATIENCE_MS }, async () => {
  const stack = await makeStack(service);
  const [a, b] = [1.1, 5].map((size) => `the-marker-${size}-${'é'.repeat((size * MB) / 2)}`);
  stack.write({ 'a.txt': a, 'b.txt': b, '.updraftignore': '*.json\n' });
  const hidden = (file) => ({ 'fn::secret': { 'fn::readFile': file } });
  await stack.up({ resources: { a: data(hidden('a.txt')) }, outputs: { b: hidden('b.txt') } });
  await stack.ok(['stack', 'export', '--file', 'sealed.json']);
  await stack.ok(['stack', 'export', '--file', 'shown.json', '--show-secrets']);
  expect(stack.read('shown.json').includes(a)).toBe(true);
  for (const file of ['a.txt', 'b.txt']) rmSync(join(stack.dir, file));
  for (const file of ['sealed', 'shown']) {
    await stack.ok(['stack', 'import', '--file', `${file}.json`, '--stack', 'dev']);
    await stack.ok(['stack', 'init', file]);
    await stack.ok(['stack', 'import', '--file', `${file}.json`, '--rewrite-urns']);
    expect((await stack.ok(['stack', 'output', 'b', '--show-secrets'])).trim() === b).toBe(true);
  }
  expect(filesUnder(service.data).filter(({ read }) => read().includes('the-marker'))).toEqual([]);
});
