// A disk that fills under local mode, by a limit on the size of the server's files that is then lifted.
import { execFileSync } from 'node:child_process';
import { expect, it, vi } from 'vitest';
import { startService } from '../support/service.ts';
import { describeWith } from '../support/tools.ts';

describeWith(['prlimit'], 'a full disk', () => {
  it('is named while it lasts, and loses nothing that is written after it', async ({ onTestFinished }) => {
    const service = await startService({ recordCalls: false });
    onTestFinished(() => service.stop());
    const call = (method: string, path: string) =>
      fetch(`${service.url}/v1/stacks${path}`, { method, headers: { authorization: `token ${service.token}` } });
    const limit = (bytes: string) => execFileSync('prlimit', [`--pid=${service.pid}`, `--fsize=${bytes}:`]);
    const made: string[] = [];
    async function create(name: string) {
      const answer = await call('POST', `/organization/shop/${name}`);
      if (answer.ok) made.push(name);
      return answer;
    }

    expect((await create('dev')).ok).toBe(true);
    limit('4000');
    let refusal = await create('first');
    while (refusal.ok) refusal = await create(`more${made.length}`);
    expect((await call('GET', '/organization/shop/dev')).status).toBe(200);
    limit('unlimited');
    await vi.waitFor(async () => expect((await create('prod')).ok).toBe(true), 10_000);
    await service.stop();

    Object.assign(service, await startService({ data: service.data, recordCalls: false }));
    for (const name of made) expect((await call('GET', `/organization/shop/${name}`)).status, name).toBe(200);
    expect(refusal.status).toBe(503);
    expect((await refusal.json()).message).toContain(`Cannot write ${service.data}/sqlite/records.db: file too large`);
  });
});
