import { createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { orgScope, stackScope, WebhookStore } from '../../lib/store/webhooks.ts';
import { publishEnd } from '../../lib/triggers/notices.ts';
import { addWebhook } from '../../lib/triggers/outgoing-webhooks.ts';
import { data, SECRET, TriggerWorld } from './world.ts';

const APP = { resources: { thing: data({ 'fn::secret': 'hunter2' }) } };

function add(service, scope: string, name: string, url: string, fields = {}) {
  const request = { v: 1, requestId: `request-${url}`, url, secret: SECRET, ...fields };
  return service.call(({ store }) => addWebhook(store, scope, { name, request, author: 'ana', nowMs: service.nowMs }));
}

/** Receivers answer with the status that their host's name has here, and are down if it has none. */
function listen(service, statuses: Record<string, number>) {
  const received = [];
  service.fetch = async (url, { headers, body, redirect }) => {
    const { hostname } = new URL(url);
    const status = statuses[hostname];
    if (!status) throw Object.assign(new TypeError('fetch failed'), { cause: { code: 'ECONNREFUSED' } });
    if (status === 200) received.push({ hostname, headers, body, redirect });
    return { ok: status === 200, status };
  };
  return received;
}

it('keeps a notice for a receiver or a bus that is down, without holding up the others', async () => {
  const service = new TriggerWorld();
  const statuses = { 'up.test': 200, 'moved.test': 302 };
  const received = listen(service, statuses);
  await add(service, orgScope('acme'), 'up', 'https://up.test/');
  await add(service, orgScope('acme'), 'failures', 'https://up.test/failures', { types: ['run.failed'] });
  await add(service, orgScope('rival'), 'up', 'https://up.test/rival');
  await add(service, stackScope('id-app'), 'down', 'https://down.test/private-path');
  await add(service, stackScope('id-app'), 'moved', 'https://moved.test/');
  service.busIsDown = true;
  const run = await service.run('app', APP, { thenMs: 600_000 });
  expect([received.map(({ hostname }) => hostname), service.published]).toEqual([['up.test'], []]);
  const stored = await service.call(({ store }) => store.open(WebhookStore).list(stackScope('id-app')));
  expect(stored.map(({ last }) => last.problem)).toEqual([
    'It could not be reached (ECONNREFUSED)',
    'It answered with status 302, and redirects are not followed',
  ]);
  expect(JSON.stringify([stored, service.logs])).not.toMatch(/private-path|whsec/);

  Object.assign(statuses, { 'down.test': 200, 'new.test': 200 });
  service.busIsDown = false;
  await add(service, stackScope('id-app'), 'moved', 'https://new.test/', { replace: true });
  await service.pass(1_200_000);
  expect(received.map(({ hostname }) => hostname).sort()).toEqual(['down.test', 'new.test', 'up.test']);
  expect(service.world.table.query({ pk: 'outbox#' })).toEqual([]);

  const { detailType, ...notice } = service.published[0];
  expect(notice).toMatchObject({ type: 'run.succeeded', data: { stack: 'acme/app/dev', run: { id: run.id } } });
  for (const { headers, body, redirect } of received) {
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
    const signature = createHmac('sha256', Buffer.from(SECRET.slice(6), 'base64'))
      .update(signed)
      .digest('base64');
    expect([headers['webhook-id'], headers['webhook-signature'], redirect]).toEqual([
      notice.id,
      `v1,${signature}`,
      'manual',
    ]);
    expect(body).toBe(JSON.stringify(notice));
  }
});

it("tells of drift only when a check has found some, and never of a person's preview", async () => {
  const service = new TriggerWorld();
  await service.run('app', APP, { work: { mode: 'preview' }, thenMs: 5_000 });
  expect([service.published, service.triggerInvocations]).toEqual([[], 0]);
  await service.run('app', APP, { thenMs: 5_000 });
  const { id } = await service.run('app', APP, { work: { kind: 'refresh', mode: 'preview' }, thenMs: 5_000 });
  expect(service.published.map(({ type }) => type)).toEqual(['run.succeeded', 'run.succeeded']);
  await service.call(async (services) => {
    const run = await services.store.runs.get(id);
    await publishEnd(services, run, { ...run.end.result, changed: true });
  });
  expect(service.published.slice(2).map(({ detailType }) => detailType)).toEqual(['Drift Detected', 'Run Finished']);
});

it.each(['http://example.test/', 'ftp://example.test/', 'example.test', 'https://me:hunter2@example.test/'])(
  'refuses to call %s, and does not repeat the URL',
  async (url) => {
    const refusal = await add(new TriggerWorld(), orgScope('acme'), 'hook', url).catch((error) => error.message);
    expect(refusal).toMatch(/^A webhook's URL (?!.*example)/);
  },
);
