import { expect, it } from 'vitest';
import { readEventPage } from '../../lib/runs/journal/event-pages.ts';
import { TriggerStore } from '../../lib/store/triggers.ts';
import { affectedReaders } from '../../lib/triggers/upstream/affected-readers.ts';
import { data, reference, TriggerWorld } from './world.ts';

const OUTPUTS = {
  prefix: 'a',
  spare: 'b',
  db: { host: 'h', port: 1 },
  vault: { 'fn::secret': { innerKey: 'k', other: 'o' } },
};
const network = (changes = {}) => ({ outputs: { ...OUTPUTS, ...changes } });
const reader = (value) => ({ resources: { net: reference('network'), thing: data(value) } });
const orElse = (path) => reader({ 'fn::default': [`\${net.outputs.${path}}`, 'fallback'] });
const REMOTE = {
  variables: {
    state: { 'fn::terraform_remote_state': { config: { name: 'acme/network/dev' }, defaults: { prefix: 'x' } } },
  },
  resources: { thing: data('${state.outputs.prefix}') },
};

async function deployed(program, trigger: object = { on: 'upstream' }) {
  const service = new TriggerWorld();
  await service.run('network', network(), { thenMs: 5_000 });
  await service.grant('network', { secretReaders: { 'acme/app/dev': true } });
  await service.run('app', program, { thenMs: 5_000 });
  await service.add('app', 'it', trigger);
  return service;
}
const outcomes = (service) => service.triggered.map(({ approval, status }) => approval ?? status);

it.each([
  ['has no default', reader('${net.outputs.prefix}'), { prefix: undefined, renamed: 'a' }, 'failed'],
  ['has a default', orElse('prefix'), { prefix: undefined }, 'waiting'],
  ['is now null', reader('${net.outputs.prefix}'), { prefix: null }, 'waiting'],
  ['was one of all', reader('${net.outputs}'), { prefix: undefined }, 'waiting'],
  ['came from remote state', REMOTE, { prefix: undefined }, 'waiting'],
  ['was a key of an output', orElse('db.host'), { db: { hostname: 'h', port: 1 } }, 'waiting'],
  ['was a key of a secret', orElse('vault.innerKey'), { vault: { 'fn::secret': { other: 'o' } } }, 'waiting'],
  ['was never read', orElse('db.host'), { spare: undefined, db: { host: 'new' } }, 'succeeded'],
  ['makes no difference', REMOTE, { spare: undefined }, 'succeeded'],
])('applies nothing unattended for want of a value that %s', async (_, program, changes, outcome) => {
  const service = await deployed(program);
  await service.run('network', network(changes));
  expect(outcomes(service)).toEqual([outcome]);
  expect(service.world.table.get({ pk: 'trigger#stack#id-app', sk: 'automation' }).data).not.toContain('innerKey');
});

it('holds every kind of trigger, says why, and lets them go on after a person has deployed', async () => {
  const service = await deployed(orElse('prefix'), { on: 'event', pattern: { source: ['aws.ecr'] } });
  await service.run('network', network(), { work: { kind: 'destroy' } });
  await service.run('app', orElse('prefix'), { work: { kind: 'refresh' } });
  await service.call(async () => service.putEvent({ detail: {} }), 200_000);
  expect(service.triggered).toMatchObject([
    { approval: 'waiting', cause: expect.stringContaining('prefix of acme/network/dev has gone') },
  ]);
  await service.run('app', orElse('prefix'));
  await service.run('network', network());
  await service.call(async () => service.putEvent({ detail: {} }), 200_000);
  expect(outcomes(service)).toEqual(['waiting', 'succeeded']);
});

it('fails a run that finds an output gone only after it was started', async () => {
  const service = await deployed(orElse('prefix'), { on: 'event', pattern: { source: ['aws.ecr'] } });
  await service.run('network', network({ prefix: undefined }));
  // The record is as it would have been read just before that commit.
  await service.on('app', ({ store }, { id }) =>
    store.open(TriggerStore).change(id, (record) => {
      for (const upstream of record.reads.upstreams) upstream.lost = [];
      return record;
    }),
  );
  await service.call(async () => service.putEvent({ detail: {} }), 200_000);
  expect(outcomes(service)).toEqual(['failed']);
});

it('learns again what a record of 0.1.0 lacks', async () => {
  const service = await deployed(orElse('prefix'));
  await service.on('app', ({ store }, { id }) =>
    store.open(TriggerStore).change(id, (record) => {
      record.reads.upstreams = record.reads.upstreams.map(({ keys, secretKeys, lost, ...old }) => old);
      return record;
    }),
  );
  await service.run('network', network({ prefix: 'other' }));
  await service.run('network', network({ prefix: undefined }));
  expect(outcomes(service)).toEqual(['succeeded', 'waiting']);
});

it("names in the upstream stack's plan the readers that it affects, and counts those that are hidden", async () => {
  const service = await deployed(reader('${net.outputs.prefix}'));
  await service.run('host', reader('${net.outputs.db.host}'), { thenMs: 5_000 });
  await service.run('hidden', orElse('prefix'), { thenMs: 5_000 });
  await service.run('remote', REMOTE, { thenMs: 5_000 });
  const remarksOn = async (program, work = {}) => {
    const { id } = await service.run('network', program, { work: { mode: 'preview', ...work }, thenMs: 5_000 });
    const events = await service.on('network', async ({ store }) => {
      const run = await store.runs.require(id);
      return affectedReaders(store, run, await readEventPage(store, run, 0), ({ project }) => project !== 'hidden');
    });
    return Object.fromEntries(
      events.map(({ diagnostic }) => [diagnostic.severity, diagnostic.detail.split(/\n */).slice(1)]),
    );
  };
  const readers = [
    'acme/app/dev reads prefix',
    'acme/remote/dev may read prefix',
    '1 stack that this token cannot see',
  ];
  const hint = '`updraft preview --downstream` shows what they would do.';
  expect(await remarksOn(network({ added: 1 }))).toEqual({});
  expect(await remarksOn(network({ vault: { 'fn::secret': 'not granted' } }))).toEqual({});
  expect(await remarksOn(network({ prefix: 'changed', added: 1 }))).toEqual({ info: [...readers, hint] });
  expect(await remarksOn(network({ prefix: undefined }))).toEqual({ warning: [...readers, hint] });
  expect((await remarksOn(network({ db: { port: 1 } }))).warning).toContain('acme/host/dev reads db.host');
  expect((await remarksOn(network({ db: { host: 'h' } }))).warning).toEqual(['acme/remote/dev may read db.port']);
  const destroyed = (await remarksOn(network(), { kind: 'destroy' })).warning;
  expect(destroyed.slice(4)).toEqual(['`updraft destroy --preview-only --downstream` shows what they would do.']);
  expect((await remarksOn(network(), { kind: 'destroy', mode: 'apply' })).warning).toHaveLength(4);
});
