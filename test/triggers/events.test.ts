import { describe, expect, it } from 'vitest';
import { nudgeTriggers, reviveEvent } from '../../lib/runs/outbox.ts';
import { approveRun } from '../../lib/runs/proposals.ts';
import { checkSameSettings } from '../../lib/triggers/ambient-check.ts';
import { clearHeldValues, removeTrigger } from '../../lib/triggers/manage.ts';
import { data, TriggerWorld } from './world.ts';

const app = (version = 1) => ({
  config: { tag: { type: 'string', default: 'none' } },
  resources: { thing: data('${tag}') },
  outputs: { tag: '${thing.output}', version },
});
const IMAGES = { on: 'event', pattern: { source: ['aws.ecr'] }, set: { 'app:tag': 'detail.tag' } };

async function deployed(spec: object = IMAGES, seed = 1) {
  const service = new TriggerWorld(seed);
  await service.run('app', app(), { thenMs: 5_000 });
  await service.add('app', 'auto', spec);
  return service;
}

async function push(service, tag, fields = {}) {
  service.putEvent({ detail: { tag }, ...fields });
  await service.pass();
}

it('makes at most two runs of 1,000 events that come twice and out of order, and the last one wins', async () => {
  const service = await deployed();
  const { timeline, random } = service.world;
  const startMs = service.nowMs;
  for (let copy = 0; copy < 1000; copy++) {
    const event = copy % 500;
    const fields = {
      id: `push-${event}`,
      time: new Date(startMs - (500 - event) * 1000).toISOString(),
      detail: { tag: `v${event}` },
    };
    timeline.after(random.int(0, 60_000), () => service.putEvent(fields));
  }
  await service.pass();
  expect(service.triggered.map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
  expect(await service.outputs('app')).toMatchObject({ tag: 'v499' });
});

it.each(Array.from({ length: Number(process.env.TRIGGER_SEEDS ?? 6) }, (_, seed) => seed + 1))(
  'loses no event and keeps one run under way, whatever crashes: seed %i',
  async (seed) => {
    const service = await deployed(IMAGES, seed);
    const { timeline, random, faults, table } = service.world;
    table.listeners.push(() => {
      if (service.triggered.filter(({ status }) => !status).length > 1)
        timeline.fail('two triggered runs are under way');
    });
    for (let event = 0; event < 12; event++)
      timeline.after(event * 4_000 + random.int(0, 2_900), () => service.putEvent({ detail: { tag: `v${event}` } }));
    await service.run('app', app(2), { thenMs: 60_000, meanwhile: () => faults.start() });
    faults.stop();
    await service.pass(900_000);
    expect(await service.outputs('app')).toEqual({ tag: 'v11', version: 2 });
    expect(table.query({ pk: 'outbox#' })).toEqual([]);
  },
);

it("holds an event's value over a person's run until it is cleared, and then a late copy does not bring it back", async () => {
  const service = await deployed();
  await push(service, 'v2', { id: 'once' });
  await service.run('app', app(), { config: { tag: 'laptop' } });
  expect(await service.outputs('app')).toMatchObject({ tag: 'v2' });
  await service.on('app', ({ store }, stack) => clearHeldValues(store, stack, ['app:tag']));
  await push(service, 'v2', { id: 'once' });
  await service.run('app', app(), { config: { tag: 'laptop' } });
  expect(await service.outputs('app')).toMatchObject({ tag: 'laptop' });
  expect(service.triggered.map(({ cause }) => cause)).toEqual(['trigger auto: aws.ecr ECR Image Action (once)']);
});

it("goes by S3's own order for one object, and knows its copies under other ids", async () => {
  const service = await deployed({
    on: 'event',
    pattern: { source: ['aws.s3'] },
    set: { 'app:tag': 'detail.object.etag' },
  });
  const upload = (sequencer, etag) =>
    push(service, '', { source: 'aws.s3', detail: { bucket: { name: 'b' }, object: { key: 'k', sequencer, etag } } });
  await upload('0100', 'newer');
  await upload('FF', 'older');
  await upload('0100', 'newer');
  expect([service.triggered.length, await service.outputs('app')]).toMatchObject([1, { tag: 'newer' }]);
});

it('starts nothing for a malformed event or message, says why, and takes the next', async () => {
  const service = await deployed();
  service.send('triggers', ['not JSON', '{"v":1,"kind":"event"}']);
  for (const tag of [{ deep: 1 }, 'x'.repeat(2000), null, 2 ** 60]) await push(service, tag);
  await push(service, 'v2', { time: 'yesterday' });
  await push(service, undefined);
  expect((await service.list('app')).triggers[0].last.problem).toBe('The event has nothing at detail.tag');
  expect(service.triggered).toEqual([]);
  await push(service, 'v2');
  expect(await service.outputs('app')).toMatchObject({ tag: 'v2' });
});

it('sends round again an event that became a dead letter, in its old place', async () => {
  const service = await deployed();
  const [{ envelope }, sentAtMs] = [[...service.rules.values()][0], service.nowMs];
  const time = new Date(sentAtMs).toISOString();
  const revive = async (id: string, atMs: number) => {
    const body = JSON.stringify({
      ...envelope,
      event: { id, source: 'aws.ecr', 'detail-type': '', time, detail: { tag: id } },
    });
    await service.call((services) => reviveEvent(services, body, atMs), 400_000);
  };
  await revive('second', sentAtMs + 1);
  await revive('first', sentAtMs);
  expect(await service.outputs('app')).toMatchObject({ tag: 'second' });
});

it('leaves a frozen stack alone, config and all, and catches up afterwards', async () => {
  const service = await deployed();
  await service.edit('app', { freeze: { reason: 'incident', by: 'ana', atMs: 0 } });
  await push(service, 'v2');
  await push(service, 'v3');
  expect((await service.list('app')).triggers[0].waiting).toBe('The stack is frozen: incident');
  const { overrides } = await service.edit('app', { freeze: undefined });
  expect([overrides, service.triggered]).toEqual([undefined, []]);
  await service.call(({ store }) => nudgeTriggers(store, ['id-app'], service.nowMs), 5_000);
  expect(service.triggered).toMatchObject([{ status: 'succeeded', cause: expect.stringContaining('the last of 2') }]);
  expect(await service.outputs('app')).toMatchObject({ tag: 'v3' });
});

it('waits while the service has other AWS settings than the stack was deployed with', async () => {
  const service = await deployed();
  service.ambient = 'another account';
  await push(service, 'v2');
  expect([service.triggered, (await service.list('app')).blocked]).toEqual([
    [],
    expect.stringContaining('other AWS settings'),
  ]);
  await service.run('app', app());
  expect(await service.outputs('app')).toMatchObject({ tag: 'v2' });
});

it('lets a proposal be approved only under the AWS settings that it was planned with', async () => {
  const service = new TriggerWorld();
  service.ambient = 'staging';
  await service.run('app', app(), { thenMs: 5_000 });
  await service.add('app', 'auto', { ...IMAGES, approval: true });
  await push(service, 'v2');
  const [{ id }] = service.triggered;
  const check = () => service.call(async (services) => checkSameSettings(services, await services.store.runs.get(id)));
  await expect(check()).resolves.toBeUndefined();
  service.ambient = 'production';
  await expect(check()).rejects.toThrow('other AWS settings');
});

it('never puts back an older program than one that a person deployed ahead of it', async () => {
  const service = await deployed();
  // The coordinator is down for long enough that the triggered run joins the queue behind the person's.
  service.world.faults.script = (site, what) => (site === 'message' && what === 'runs' ? 'lost' : undefined);
  await service.run('app', app(2), { thenMs: 0 });
  service.putEvent({ detail: { tag: 'v2' } });
  await service.pass(400_000);
  service.world.faults.stop();
  await service.pass();
  expect(service.triggered.map(({ status }) => status)).toEqual(['stale', 'succeeded']);
  expect(await service.outputs('app')).toEqual({ tag: 'v2', version: 2 });
});

it('keeps one proposal waiting, and lets no other trigger deploy its value', async () => {
  const service = await deployed({ ...IMAGES, approval: true });
  await service.add('app', 'other', { on: 'event', pattern: { source: ['other'] } });
  await push(service, 'v2');
  await push(service, 'v2.1');
  await push(service, '', { source: 'other' });
  await push(service, 'v3');
  expect(service.triggered.map(({ approval, decision }) => decision?.verdict ?? approval)).toEqual([
    'rejected',
    'rejected',
    undefined,
    'waiting',
  ]);
  expect(await service.outputs('app')).toMatchObject({ tag: 'none' });
  expect(service.published.at(-1)).toMatchObject({ detailType: 'Approval Waiting', type: 'approval.waiting' });

  const { id } = service.triggered.at(-1);
  await service.call(async ({ store }) => approveRun(store, await store.runs.get(id), 'ana', service.nowMs), 60_000);
  expect(await service.outputs('app')).toMatchObject({ tag: 'v3' });
  await push(service, '', { source: 'other' });
  expect(service.triggered.at(-1)).toMatchObject({ status: 'succeeded' });
});

it('puts back no value that a rollback set aside, and takes a newer one', async () => {
  const service = await deployed();
  await service.add('app', 'other', { on: 'event', pattern: { source: ['other'] }, action: 'repair' });
  await push(service, 'broken');
  await service.run('app', app(), { config: { tag: 'good' }, fields: { ignoreOverrides: true } });
  await push(service, '', { source: 'other' });
  expect([service.triggered.at(-1), await service.outputs('app')]).toMatchObject([
    { status: 'succeeded' },
    { tag: 'good' },
  ]);
  await push(service, 'mended');
  expect(await service.outputs('app')).toMatchObject({ tag: 'mended' });
});

it('does nothing for a stack that has no deployed program, and says so', async () => {
  const service = new TriggerWorld();
  await service.add('app', 'auto', IMAGES);
  await push(service, 'v2');
  expect(await service.list('app')).toMatchObject({
    blocked: expect.stringContaining('no program to repeat'),
    triggers: [{ last: { problem: expect.stringContaining('no program to repeat') } }],
  });
  await service.run('app', app());
  expect([service.triggered, await service.outputs('app')]).toMatchObject([[], { tag: 'v2' }]);
});

it('follows a rename, and stops with its removal or its stack', async () => {
  const service = await deployed();
  await service.add('app', 'second', { on: 'event', pattern: { source: ['other'] } });
  await service.on('app', ({ store }, stack) => removeTrigger(store, stack, 'second'));
  const rename = (stack) => ({ work: { kind: 'rename-stack', to: { org: 'acme', project: 'app', stack } } });
  await service.run('app', app(), rename('prod'));
  await push(service, 'v2');
  expect(service.triggered).toMatchObject([{ status: 'succeeded', stack: { stack: 'prod' } }]);
  expect(service.rules.size).toBe(1);

  const moved = await deployed();
  await push(moved, 'v2');
  await moved.run('app', app(), { work: { kind: 'rename-stack', to: { org: 'acme', project: 'shop', stack: 'dev' } } });
  expect(await moved.list('shop')).toMatchObject({
    triggers: [{ spec: { set: { 'shop:tag': 'detail.tag' } } }],
    config: [{ key: 'shop:tag', value: 'v2' }],
  });

  const removed = await deployed();
  await removed.run('app', app(), { work: { kind: 'remove-stack', force: true } });
  expect(removed.rules.size).toBe(0);
});

it("acts on the service's own notices, but not on those that follow from one", async () => {
  const service = await deployed({ on: 'event', pattern: { source: ['updraft'] }, action: 'drift' });
  await service.run('app', app(2));
  expect(service.triggered).toMatchObject([{ kind: 'refresh', readOnly: true }]);
});

it('keeps a schedule in its time zone, sleeps in between, and ends a life on time', async () => {
  const service = await deployed({ on: 'schedule', cron: '0 3 * * *', timeZone: 'Asia/Kolkata', action: 'repair' });
  const [due, hourMs] = [Date.UTC(2030, 0, 1, 21, 30), 3_600_000];
  await service.add('app', 'ttl', { on: 'ttl', atMs: due + hourMs, action: 'destroy' });
  const invocations = service.triggerInvocations;
  await service.pass(hourMs / 4);
  expect(service.triggerInvocations).toBe(invocations);
  service.world.timeline.nowMs += due - service.nowMs - 100_000;
  await service.pass();
  expect(service.triggered).toMatchObject([{ kind: 'up', cause: 'trigger auto: schedule 0 3 * * * (Asia/Kolkata)' }]);
  expect(service.triggered[0].createdAtMs).toBeGreaterThanOrEqual(due);
  expect((await service.list('app')).triggers.map(({ nextAtMs }) => nextAtMs)).toEqual([
    due + 24 * hourMs,
    due + hourMs,
  ]);
  service.world.timeline.nowMs += hourMs;
  await service.pass();
  expect(service.triggered.map(({ kind, status }) => `${kind} ${status}`)).toEqual([
    'up succeeded',
    'destroy succeeded',
  ]);
  expect(await service.outputs('app')).toBeUndefined();
});

it('ends a life without asking, though the last up was partial', async () => {
  const service = await deployed();
  await service.edit('app', { deployed: { runId: [...service.runs.keys()][0], partial: true } });
  await service.add('app', 'ttl', { on: 'ttl', atMs: service.nowMs + 5_000, action: 'destroy' });
  await service.pass();
  expect(service.triggered).toMatchObject([{ kind: 'destroy', status: 'succeeded' }]);
});

describe('a time to live that removes its stack', () => {
  async function expire(service, more = {}) {
    await service.add('app', 'ttl', {
      on: 'ttl',
      atMs: service.nowMs + 5_000,
      action: 'destroy',
      remove: true,
      ...more,
    });
    await service.pass();
  }
  const runsOf = (service) => service.triggered.map(({ kind, status }) => `${kind} ${status}`);
  const isRemoved = (service) => service.call(async ({ store }) => Boolean((await store.stacks.get('id-app')).removed));

  it('does so after the destroy, or at once if nothing was deployed', async () => {
    const [used, unused] = [await deployed(), new TriggerWorld()];
    for (const service of [used, unused]) await expire(service);
    expect(runsOf(used)).toEqual(['destroy succeeded', 'remove-stack succeeded']);
    expect(runsOf(unused)).toEqual(['remove-stack succeeded']);
    expect([await isRemoved(used), await isRemoved(unused)]).toEqual([true, true]);
  });

  it('leaves a stack whose destroy has failed', async () => {
    const service = new TriggerWorld();
    await service.run('app', { resources: { thing: { ...data(1), options: { protect: true } } } });
    await expire(service);
    expect([runsOf(service), await isRemoved(service)]).toEqual([['destroy failed'], false]);
  });

  it('waits until the destroy has been approved', async () => {
    const service = await deployed();
    await expire(service, { approval: true });
    expect(await isRemoved(service)).toBe(false);
    const approve = async ({ store }) =>
      approveRun(store, await store.runs.require(service.triggered[0].id), 'cy', service.nowMs);
    await service.call(approve, 200_000);
    expect(await isRemoved(service)).toBe(true);
  });
});

const ENDS = {
  ttl: { on: 'ttl', atMs: Date.UTC(2040, 0), action: 'destroy' },
  yearly: { on: 'schedule', cron: '0 0 1 7 *', timeZone: 'UTC', action: 'destroy' },
};

it.each(['destroy', 'up'])(
  'does not destroy early when a trigger is replaced while its %s is queued',
  async (action) => {
    const service = await deployed({ on: 'schedule', cron: '* * * * *', timeZone: 'UTC', action });
    service.world.faults.script = (site, what) => (site === 'message' && what === 'runs' ? 'lost' : undefined);
    await service.run('app', app(2), { thenMs: 400_000 });
    await service.add('app', 'auto', ENDS.ttl, true);
    service.world.faults.stop();
    await service.pass();
    expect(service.triggered.map(({ status }) => status)).toEqual(['stale']);
    expect(await service.outputs('app')).toMatchObject({ version: 2 });
  },
);

it('withdraws a scheduled destroy that a freeze held, when the schedule is replaced', async () => {
  const service = await deployed({ ...ENDS.yearly, cron: '* * * * *' });
  await service.edit('app', { freeze: { reason: 'demo', by: 'ana', atMs: 0 } });
  await service.pass();
  expect((await service.list('app')).triggers[0].waiting).toContain('frozen');
  await service.add('app', 'auto', ENDS.yearly, true);
  await service.edit('app', { freeze: undefined });
  await service.pass();
  expect(service.triggered).toEqual([]);
});

it.each([
  [{ on: 'schedule', cron: '* * * * * *', timeZone: 'UTC' }, 'of five fields'],
  [{ on: 'schedule', cron: '61 * * * *', timeZone: 'UTC' }, 'is not a cron expression ('],
  [{ on: 'schedule', cron: '0 0 30 2 *', timeZone: 'UTC' }, 'never comes due'],
  [{ on: 'schedule', cron: '@daily', timeZone: 'Mars/Olympus' }, 'is not a time zone'],
  [{ on: 'ttl', atMs: 1, action: 'destroy' }, 'has passed'],
  [{ on: 'upstream', action: 'destroy' }, 'Only the clock'],
  [{ on: 'upstream', action: 'drift', approval: true }, 'nothing to approve'],
  [{ ...IMAGES, action: 'preview' }, 'cannot set config'],
  [{ ...IMAGES, set: { 'app:tag': 'a[*]' } }, 'wildcard'],
  [{ ...IMAGES, pattern: { source: 'aws.ecr' } }, 'at source: expected a list of values, such as ["aws.ecr"]'],
])('refuses %j', async (spec, message) => {
  const service = new TriggerWorld();
  await expect(service.add('app', 'auto', spec)).rejects.toThrow(message);
  expect([service.rules.size, (await service.list('app')).triggers]).toEqual([0, []]);
});
