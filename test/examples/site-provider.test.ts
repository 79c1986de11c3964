import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { secret } from '../../lib/model/values.ts';
import type { PluginProcess } from '../../lib/providers/plugin.ts';
import { failureOf, launch, newFolder, urnOf } from '../providers/pulumi/harness.ts';
import { startAws, type TestAws } from '../support/aws.ts';

const MAIN = fileURLToPath(new URL('../../examples/quickstart/provider/dist/index.mjs', import.meta.url));
const call = (kind: string) => ({
  urn: urnOf('a', `site:index:${kind}`),
  type: `site:index:${kind}`,
  report: () => {},
});
const plan = (plugin: PluginProcess, kind: string, inputs, old?) =>
  plugin.plan({ ...call(kind), inputs, old, ignoreChanges: [], seed: '00', preview: false, timeouts: {} });

async function startSite(environment: Record<string, string>) {
  const plugin = await launch(process.execPath, [MAIN], newFolder(), { environment });
  await plugin.configure({});
  return plugin;
}

let aws: TestAws;
beforeAll(async () => {
  aws = await startAws();
});
afterAll(() => aws.stop());

it('publishes, reads back and removes a page', async () => {
  const site = await startSite({
    LOCAL_S3_ENDPOINT: aws.connection.endpoint,
    LOCAL_S3_ACCESS_KEY_ID: aws.pluginCredentials.accessKeyId,
    LOCAL_S3_SECRET_ACCESS_KEY: aws.pluginCredentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  });
  const bucket = await (await plan(site, 'Bucket', { prefix: 'demo' })).apply();
  const inputs = { bucket: bucket.id, key: 'a b/é#.html', content: secret('héllo') };
  const page = await (await plan(site, 'Page', inputs)).apply();

  const response = await fetch(page.outputs.url);
  expect([await response.text(), response.headers.get('content-type')]).toEqual(['héllo', 'text/html; charset=utf-8']);
  expect(page.outputs.content).toEqual(secret('héllo'));
  expect((await plan(site, 'Page', inputs, page)).action).toBe('same');
  expect((await plan(site, 'Page', { ...inputs, key: 'b' }, page)).replacePaths).toEqual([['key']]);
  expect((await plan(site, 'Bucket', { prefix: 'other' }, bucket)).action).toBe('replace');

  for (const [kind, old] of Object.entries({ Page: page, Bucket: bucket })) {
    expect(await site.refresh({ ...call(kind), old })).toEqual(old);
    await site.delete({ ...call(kind), old });
    await site.delete({ ...call(kind), old });
    expect(await site.refresh({ ...call(kind), old })).toBeUndefined();
  }
});

it('says that it needs local mode', async () => {
  const site = await startSite({});
  const error = await failureOf((await plan(site, 'Bucket', { prefix: 'demo' })).apply());
  expect(error.message).toContain('only in local mode');
});
