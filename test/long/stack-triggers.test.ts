// Config that triggers set, through a rollback and a move to another project.
import { createHmac } from 'node:crypto';
import { expect, it, onTestFinished } from 'vitest';
import { startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';

it('rolls back what an event set, and goes on taking events in another project', async () => {
  const service = await startService();
  onTestFinished(() => service.stop());
  const stack = await makeStack(service, { name: 'shop' });
  await stack.up({ config: { image: { type: 'string', default: 'v0' } }, outputs: { image: `\${image}` } });
  const { url, secret } = JSON.parse(
    await stack.ok(['trigger', 'add', '--on', 'webhook', '--set', 'image=tag', '--json']),
  );

  async function release(tag: string) {
    const body = JSON.stringify({ tag });
    const headers = { 'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}` };
    await fetch(url, { method: 'POST', headers, body });
    await expect.poll(stack.outputs, { timeout: 90_000, interval: 2000 }).toEqual({ image: tag });
  }

  await release('v1');
  await release('v2');
  await stack.ok(['rollback', '2', '--yes']);
  expect(await stack.outputs()).toEqual({ image: 'v1' });

  await stack.ok(['stack', 'rename', 'organization/store/dev']);
  await stack.up();
  expect(await stack.outputs()).toEqual({ image: 'v1' });
  await release('v3');
});
