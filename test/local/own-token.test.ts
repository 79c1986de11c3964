import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { startService } from '../support/service.ts';

it('replaces its own token once that is revoked, can still be stopped, and never takes the old one again', async () => {
  const first = await startService();
  onTestFinished(() => first.kill());
  const project = makeProject(first);
  onTestFinished(project.remove);
  const record = (name) => JSON.parse(readFileSync(join(first.data, name), 'utf8'));
  const statusOf = async ({ url }, token) =>
    (await fetch(`${url}/v1/service`, { headers: { authorization: `token ${token}` } })).status;
  const { ambient } = record('last-start.json');

  await project.ok(['token', 'revoke', first.token, '--force']);
  const { token } = record('service.json');
  expect([await statusOf(first, first.token), await statusOf(first, token)]).toEqual([401, 200]);
  expect(await project.ok(['serve', '--stop', '--data', first.data])).toContain('Stopped');
  await first.exited;

  const second = await startService({ data: first.data });
  onTestFinished(() => second.kill());
  expect([second.token, await statusOf(second, first.token)]).toEqual([token, 401]);
  // Triggers wait, and unfinished runs are cancelled, if this changes.
  expect(record('last-start.json').ambient).toBe(ambient);
});
