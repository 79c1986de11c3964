// Triggers and notices through the CLI. What they decide, and under which faults, is tested in test/triggers.
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startService } from '../support/service.ts';
import { filesUnder, makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { deployChain, eventually } from '../triggers/chain.ts';

const sample = (name) => fileURLToPath(new URL(`../../events/trigger-${name}.json`, import.meta.url));

let service;
let chain;
beforeAll(async () => {
  service = { ...(await startService()) };
  chain = await deployChain(service);
});
afterAll(() => service.stop());

const outputs = async () => JSON.parse(await chain.cli('app', 'stack', 'output', '--json')).service;
const runsOf = async (trigger) =>
  (await chain.triggered()).filter(({ cause }) => cause.includes(`trigger ${trigger}:`));
const ran = (trigger, count) => eventually(async () => expect(await runsOf(trigger)).toHaveLength(count));

it('shows a reader as stale, then redeploys the chain once each and in order, although the service is killed', async () => {
  await chain.cli('app', 'trigger', 'add', '--on', 'upstream', '--action', 'preview');
  await chain.cli('network', 'config', 'set', 'subnet', '10.0.2.0/24');
  await chain.cli('network', 'up', '--yes');
  await eventually(async () => expect((await chain.get('database')).stale).toBeDefined());
  expect(await chain.cli('network', 'stack', 'ls', '--all')).toMatch(
    /database.*stale \(organization.network.dev changed\)/,
  );
  await chain.cli('app', 'trigger', 'add', '--on', 'upstream', '--replace');
  await chain.cli('database', 'trigger', 'add', '--on', 'upstream');
  await ran('upstream', 1);

  await chain.cli('network', 'config', 'set', 'domain', 'example.org');
  await chain.cli('network', 'up', '--yes');
  await service.kill();
  Object.assign(service, await startService({ data: service.data }));
  await ran('upstream', 3);
  expect((await chain.triggered()).map(({ stack, cause }) => `${stack.project}, ${cause}`)).toEqual([
    'database, trigger upstream: subnet of organization/network/dev changed',
    'database, trigger upstream: domain of organization/network/dev changed',
    'app, trigger upstream: host of organization/database/dev and domain of organization/network/dev changed',
  ]);
  expect(await outputs()).toMatchObject({ database: 'db.example.org', url: 'https://shop.example.org' });
  expect(await chain.cli('app', 'trigger', 'fire', sample('upstream'))).toContain('to the trigger upstream');
});

it("delivers the sample events, and holds what they set over a laptop's up until it is removed", async () => {
  const add = (...args) => chain.cli('app', 'trigger', 'add', ...args);
  await add('image', '--on', 'event', '--pattern', '{"source": ["aws.ecr"]}', '--set', 'imageTag=detail.image-tag');
  await add('--on', 's3', '--bucket', 'builds', '--prefix', 'app/', '--set', 'artifact=detail.object.key');
  const events = ['s3-upload', 'ecr-push', 'ecr-push'].map((name) => JSON.parse(readFileSync(sample(name), 'utf8')));
  chain.project.write({
    'app/all.json': JSON.stringify(events),
    'app/bad.json': JSON.stringify([events[0], { id: 1 }]),
  });
  const refused = await chain.project.run(['-C', 'app', 'trigger', 'fire', 'bad.json']);
  expect([refused.code, refused.stderr]).toEqual([
    1,
    expect.stringContaining('Event 2 of 2: It is not an EventBridge'),
  ]);
  const { deliveries } = JSON.parse(await chain.cli('app', 'trigger', 'fire', 'all.json', '--json'));
  expect(deliveries.map(({ trigger, status }) => `${trigger} ${status}`)).toEqual([
    's3 delivered',
    'image delivered',
    'image duplicate',
  ]);
  await Promise.all([ran('s3', 1), ran('image', 1)]);

  const { stderr } = await chain.project.run(['-C', 'app', 'up', '--yes']);
  expect([stderr, await outputs()]).toMatchObject([
    expect.stringContaining('Events have set'),
    { image: 'shop:v1.4.2' },
  ]);
  expect(await chain.cli('app', 'trigger', 'config', 'ls')).toMatch(/app:artifact +app\/shop-1.4.2.zip +s3/);
  await chain.cli('app', 'trigger', 'rm', 'image');
  await chain.cli('app', 'trigger', 'config', 'rm', 'imageTag');
  expect((await chain.get('app')).heldConfig).toEqual(['app:artifact']);
});

it('takes a signed webhook once, and nothing for a bad signature, an old one or a bad body', async () => {
  const flags = ['--on', 'webhook', '--pattern', '{ref: [refs/heads/main]}', '--set', 'imageTag=after', '--json'];
  const { url, secret } = JSON.parse(await chain.cli('app', 'trigger', 'add', ...flags));
  const push = (after, ref = 'refs/heads/main') => JSON.stringify({ ref, after });
  const gitHub = (body, key = secret) => ({
    'x-hub-signature-256': `sha256=${createHmac('sha256', key).update(body).digest('hex')}`,
  });
  const standard = (body, at = new Date()) => ({
    'webhook-id': 'msg_1',
    'webhook-timestamp': String(Math.floor(at.getTime() / 1000)),
    'webhook-signature': new Webhook(secret).sign('msg_1', at, body),
  });
  async function post(body, headers, to = url) {
    const response = await fetch(to, { method: 'POST', body, headers });
    const { status, message } = await response.json();
    return `${response.status} ${status ?? message}`;
  }
  expect([
    await post(push('bad'), {}),
    await post(push('bad'), gitHub(push('bad'), 'another secret')),
    await post(push('bad'), standard(push('good'))),
    await post(push('bad'), standard(push('bad'), new Date(Date.now() - 600_000))),
    await post(push('bad'), gitHub(push('bad')), url.replace(/webhook$/, 'upstream')),
    await post('payload=1', gitHub('payload=1')),
    await post(push(), gitHub(push())),
    await post(push('bad', 'refs/heads/other'), gitHub(push('bad', 'refs/heads/other'))),
    await post(push('one'), standard(push('one'))),
    await post(push('two'), gitHub(push('two'))),
  ]).toEqual([
    expect.stringMatching(/^401 Sign the webhook/),
    '401 The signature is wrong.',
    '401 The signature is wrong.',
    expect.stringMatching(/^401 .* five minutes/),
    '404 There is no such webhook.',
    expect.stringMatching(/^400 .* not JSON/),
    '400 The event has nothing at after',
    '200 ignored',
    '202 accepted',
    '202 accepted',
  ]);
  const held = async () => (await chain.get('app', '/triggers')).config.find(({ key }) => key === 'app:imageTag');
  await eventually(async () => expect(await held()).toMatchObject({ value: 'two', inForce: true }));
  expect(await post(push('one'), standard(push('one')))).toBe('200 duplicate');
  expect(await post(push('two'), { ...gitHub(push('two')), 'x-github-delivery': 'another' })).toBe('200 duplicate');

  await chain.cli('app', 'trigger', 'fire', sample('webhook'));
  await eventually(async () => expect((await runsOf('webhook')).at(-1).cause).toContain('fired by hand'));
  expect((await outputs()).image).toMatch(/^shop:4b7e19c0/);
  expect(filesUnder(service.data).filter((file) => file.read().includes(secret.slice(6)))).toEqual([]);
});

describeWith(['local'], 'a schedule', () => {
  it('reports and repairs a file edited by hand, to a receiver that was down at first', async () => {
    const stack = await makeStack(service);
    const filename = join(stack.scratch, 'motd');
    await stack.up({ resources: { motd: { type: 'local_file', properties: { filename, content: 'hello' } } } });
    // By id, since a notice is delivered at least once: on a busy machine, two may finish the same run.
    const received = new Map();
    let calls = 0;
    const receiver = createServer(async (request, response) => {
      const body = await text(request);
      const notice = new Webhook(secret).verify(body, request.headers);
      if (++calls > 1) received.set(notice.id, notice);
      response.writeHead(calls > 1 ? 204 : 503).end();
    }).listen(0, '127.0.0.1');
    await once(receiver, 'listening');
    const url = `http://127.0.0.1:${receiver.address().port}/`;
    const { secret } = JSON.parse(await stack.ok(['webhook', 'add', 'ops', url, '--type', 'drift.detected', '--json']));
    try {
      writeFileSync(filename, 'edited');
      for (const action of ['drift', 'repair'])
        await stack.ok(['trigger', 'add', action, '--on', 'schedule', '--cron', '0 0 29 2 *', '--action', action]);
      await stack.ok(['trigger', 'fire', sample('schedule'), '--trigger', 'drift']);
      await eventually(() => expect(received.size).toBe(1));
      expect(readFileSync(filename, 'utf8')).toBe('edited');
      await stack.ok(['trigger', 'fire', sample('schedule'), '--trigger', 'repair']);
      await eventually(() => expect(received.size).toBe(2));
    } finally {
      receiver.close();
    }
    expect([...received.values()].map(({ type, data }) => `${type} ${data.run.kind}`)).toEqual([
      'drift.detected refresh',
      'drift.detected up',
    ]);
    expect(readFileSync(filename, 'utf8')).toBe('hello');
    expect(await stack.ok(['trigger', 'ls'])).toMatch(/, drifted\n[\s\S]*, succeeded\n/);
  });

  it('waits for approval of an up that would undo an edit by hand', async () => {
    const stack = await makeStack(service);
    const filename = join(stack.scratch, 'motd');
    await stack.up({ resources: { motd: { type: 'local_file', properties: { filename, content: 'hello' } } } });
    writeFileSync(filename, 'hotfix');
    await stack.ok(['trigger', 'add', '--on', 'schedule', '--cron', '0 0 29 2 *', '--action', 'up']);
    await stack.ok(['trigger', 'fire', sample('schedule')]);
    const id = await eventually(async () => JSON.parse(await stack.ok(['approvals', '--json']))[0].id);
    expect(readFileSync(filename, 'utf8')).toBe('hotfix');
    const { stderr } = await stack.run(['approve', id, '--yes']);
    expect(stderr).toContain('would undo what was done outside updraft to local_file "motd"');
    expect(readFileSync(filename, 'utf8')).toBe('hello');

    // Once a refresh has recorded the edit, no read shows it any more.
    writeFileSync(filename, 'second hotfix');
    await stack.ok(['refresh', '--yes']);
    await stack.ok(['trigger', 'fire', sample('schedule'), '--fresh']);
    await eventually(async () => JSON.parse(await stack.ok(['approvals', '--json']))[0].id);
    expect(readFileSync(filename, 'utf8')).toBe('second hotfix');
  });
});
