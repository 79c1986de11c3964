// Pulumi's routes, called in this process: what the real CLI would not send, or would take minutes to reach.

import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { fromPulumiConfig, toPulumiConfig } from '../../lib/api/pulumi/conversions.ts';
import { coordinate } from '../../lib/coordinator/coordinator.ts';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { MAX_API_BODY_BYTES, MAX_PULUMI_STATE_BYTES, PACES } from '../../lib/model/limits.ts';
import { readTip } from '../../lib/runs/pulumi-cli/progress.ts';
import { systemClock } from '../../lib/runs/services.ts';
import { storedSecret } from '../../lib/secrets/stored-secrets.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { startApi, type TestApi } from './support.ts';

let api: TestApi;
let stacks = 0;

beforeAll(async () => {
  // Metrics are lines of standard output.
  vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  api = await startApi();
});
afterAll(() => api.stop());

const thing = (name: string, fields = {}) => ({
  urn: `urn:pulumi:dev::shop::toy:index:Thing::${name}`,
  custom: true,
  type: 'toy:index:Thing',
  id: name,
  ...fields,
});
const stateOf = (...resources) => ({ version: 3, deployment: { ...emptyDeployment(), resources } });
const packed = (body) => ({
  bytes: gzipSync(typeof body === 'string' ? body : JSON.stringify(body), { level: 1 }),
  headers: { 'content-encoding': 'gzip' },
});

function wake(runId: string, term?: string) {
  const services = { store: api.store, clock: systemClock, pace: PACES.quick, observer: { log() {}, count() {} } };
  const timer = term === undefined ? undefined : { id: term, beats: [] };
  return coordinate(services as never, { v: 1, kind: 'wake', runId, timer }, () => Infinity);
}

async function newStack(tags = {}) {
  const name = { org: 'acme', project: 'shop', stack: `s${++stacks}` };
  const path = `/api/stacks/acme/shop/${name.stack}`;
  expect(await api.call('POST', '/api/stacks/acme/shop', { body: { stackName: name.stack, tags } })).toMatchObject({
    status: 200,
    body: {},
  });
  const record = () => api.store.stacks.find(name);
  const { id: stackId } = await record();
  const create = (word = 'update', body = {}, headers = {}) => api.call('POST', `${path}/${word}`, { body, headers });

  async function begin(word = 'update', body = {}) {
    const id = (await create(word, body)).body.updateID;
    const started = await api.call('POST', `${path}/update/${id}`, { body: { tags: null, journalVersion: 1 } });
    const send = (method: string, route: string, options = {}, token = started.body.token) =>
      api.call(method, `${path}/update/${id}/${route}`, {
        ...options,
        headers: { ...options.headers, authorization: `update-token ${token}` },
      });
    return {
      id,
      started,
      send,
      upload: (body) => send('PATCH', 'checkpoint', packed(body)),
      complete: () => send('POST', 'complete', { body: { status: 'succeeded' } }),
      term: async () => (await readTip(api.store, id)).progress.lease.term,
    };
  }

  return {
    path,
    record,
    create,
    begin,
    change: (fields) => api.store.stacks.change(stackId, (stack) => ({ ...stack, ...fields })),
    ids: async () => (await api.store.checkpoints.read((await record()).checkpoint)).resources.map(({ id }) => id),
  };
}

it('commits the last upload exactly, keeps watched tickets, and forgets the deployed program', async () => {
  const stack = await newStack();
  const watched = [{ pool: 'lambda', runId: 'earlier-run', ticket: 1, wrappedKey: '', steps: ['s'], sinceMs: 1 }];
  await stack.change({ watched, deployed: { runId: 'earlier-run', partial: false } });
  const environment = { 'git.head': 'abc', 'git.headName': 'refs/heads/main', 'exec.kind': 'cli' };
  const update = await stack.begin('update', { metadata: { message: 'why', environment } });
  expect(update.started.body).toEqual({ version: 1, token: expect.any(String) });
  await update.send('PATCH', 'checkpointverbatim', packed({ untypedDeployment: stateOf(thing('early')) }));
  const odd = '"outputs":{"n":12345678901234567891,"__proto__":1},"future":{"x":1}';
  await update.upload(JSON.stringify(stateOf(thing('a', { odd: 1 }))).replace('"odd":1', odd));
  expect([(await update.complete()).status, (await update.complete()).status]).toEqual([204, 204]);

  const after = await stack.record();
  expect(after).toMatchObject({ version: 1, queue: [], watched, state: { resourceCount: 1 } });
  expect(after.deployed).toBeUndefined();
  expect(String(gunzipSync(await api.aws.blobs.get(after.checkpoint)))).toContain(odd);
  expect((await api.call('GET', `/v1/runs/${update.id}`)).body).toMatchObject({
    outside: true,
    provenance: { git: { branch: 'main', commit: 'abc' } },
  });
  expect((await api.call('GET', `${stack.path}/updates`)).body.updates).toMatchObject([
    { message: 'why', environment },
  ]);
  expect(JSON.stringify([await readTip(api.store, update.id), api.log])).not.toContain(update.started.body.token);
});

it('exports the resources of an update in progress, but only committed outputs', async () => {
  const stack = await newStack();
  const type = 'pulumi:pulumi:Stack';
  const root = (url: string) => ({
    urn: `urn:pulumi:dev::shop::${type}::shop-dev`,
    custom: false,
    type,
    outputs: { url },
  });
  const redirects = vi.spyOn(Object.getPrototypeOf(api.store.checkpoints), 'exportUrl');
  async function exported() {
    expect((await api.call('GET', `${stack.path}/export`)).status).toBe(307);
    const { resources } = (await (await fetch(await redirects.mock.results.at(-1).value)).json()).deployment;
    return resources.map(({ id, outputs }) => id ?? outputs?.url);
  }
  const first = await stack.begin();
  await first.upload(stateOf(root('old')));
  expect(await exported()).toEqual([undefined]);
  await first.complete();

  const second = await stack.begin();
  await second.upload(stateOf(root('new'), thing('a')));
  expect(await exported()).toEqual(['old', 'a']);
  await second.upload(stateOf());
  expect(await exported()).toEqual(['old']);
  await second.upload(stateOf(root('new'), thing('b')));
  await second.complete();
  expect(await exported()).toEqual(['new', 'b']);
});

it('refuses the upload that would undo a move, also when it is sent again, and takes the later ones', async () => {
  const stack = await newStack();
  const [gone, kept] = [thing('gone'), thing('kept')];
  const movedOut = [{ urn: gone.urn, to: 'acme/db/prod' }];
  const checkpoint = await api.store.checkpoints.write((await stack.record()).id, 1, {
    ...emptyDeployment(),
    movedOut,
  });
  await stack.change({ checkpoint, version: 1 });
  const update = await stack.begin();
  const creating = (...resources) => {
    const state = stateOf(...resources);
    state.deployment.pending_operations = [{ type: 'creating', resource: gone }];
    return state;
  };
  const refused = { status: 409, body: { message: expect.stringContaining('was moved to acme/db/prod') } };
  expect([await update.upload(creating()), await update.upload(creating())]).toMatchObject([refused, refused]);
  expect((await update.upload(creating(kept))).status).toBeLessThan(300);
  await update.complete();
  const left = await api.store.checkpoints.read((await stack.record()).checkpoint);
  expect(left).toMatchObject({ resources: [kept], pending_operations: [], movedOut });
});

it('refuses an up that lacks the shared config with which updraft deploys the stack', async () => {
  const stack = await newStack();
  const share = (method, route, body) => api.call(method, `/v1/shared/${route}?scope=acme/shop`, { body });
  await share('PUT', 'config', { key: 'shop:size', value: { kind: 'string', text: 'large' } });
  const warned = { status: 200, body: { messages: [{ message: expect.stringContaining('shop:size') }] } };
  expect(await stack.create()).toMatchObject(warned);
  await stack.change({ deployed: { runId: 'earlier', partial: false } });
  expect(await stack.create()).toMatchObject({ status: 409, body: { message: expect.stringContaining('shop:size') } });
  expect([await stack.create('preview'), await stack.create('destroy')]).toMatchObject([warned, warned]);
  const own = { config: { 'shop:size': { string: 'large', secret: false, object: false } } };
  expect(await stack.create('update', own)).toMatchObject({ status: 200, body: { messages: [] } });
  await share('POST', 'config/remove', { key: 'shop:size' });
});

it('lets a lease lapse only in its own term, and refuses what comes late', async () => {
  const stack = await newStack();
  const update = await stack.begin();
  await update.upload(stateOf(thing('a')));
  const [first, { key }] = [await update.term(), (await readTip(api.store, update.id)).progress.upload];
  expect((await update.send('POST', 'renew_lease')).body).toEqual({ token: update.started.body.token });
  await wake(update.id, first);
  await wake(update.id);
  expect((await stack.record()).queue).toEqual([update.id]);

  await wake(update.id, await update.term());
  const late = [update.upload(stateOf()), update.send('POST', 'renew_lease'), update.complete()];
  for (const { body } of await Promise.all(late))
    expect(body).toEqual({ code: 403, message: expect.stringContaining('lapsed') });
  expect([await stack.ids(), (await stack.record()).queue]).toEqual([['a'], []]);
  expect(await api.aws.blobs.size(key)).toBeUndefined();
});

it('takes a lease for its own update alone, and lets previews pass the lock', async () => {
  const stack = await newStack();
  const update = await stack.begin();
  const previews = [await stack.begin('preview'), await stack.begin('destroy', { options: { dryRun: true } })];
  expect((await stack.begin()).started.body).toMatchObject({ code: 409, message: expect.stringContaining(update.id) });
  expect((await api.call('POST', `${stack.path}/update/${update.id}`, { body: {} })).status).toBe(409);
  for (const preview of previews) {
    expect((await update.send('PATCH', 'checkpoint', packed(stateOf()), preview.started.body.token)).status).toBe(401);
    expect((await preview.upload(stateOf())).status).toBe(400);
    expect((await preview.complete()).status).toBe(204);
  }
  const asLease = { headers: { authorization: `token ${update.started.body.token}` } };
  expect((await api.call('GET', stack.path, asLease)).status).toBe(401);
  expect((await api.call('POST', `${stack.path}/import`, packed(stateOf()))).status).toBe(409);
  expect((await stack.record()).queue).toEqual([update.id]);
  await update.complete();
  expect((await api.call('GET', `${stack.path}/updates`)).body.updates).toHaveLength(1);
  expect((await api.call('POST', `${stack.path}/update/${update.id}/cancel`)).body.message).toContain('No update');
});

it('shows its steps to a watcher, and ends on our own cancel', async () => {
  const stack = await newStack();
  const update = await stack.begin();
  const metadata = { op: 'create', urn: thing('a').urn, new: { ...thing('a'), inputs: { key: 'marker' } } };
  const batches = [
    [{ sequence: 0, timestamp: 10, resourcePreEvent: { metadata } }],
    [
      { sequence: 1, timestamp: 13, resOutputsEvent: { metadata } },
      { sequence: 2, timestamp: 13, diagnosticEvent: { severity: 'error', message: 'marker' } },
    ],
  ];
  for (const events of [...batches, batches[1]]) await update.send('POST', 'events/batch', packed({ events }));
  await update.upload(stateOf(thing('a')));
  await api.call('POST', `/v1/runs/${update.id}/cancel`, { body: { cancel: 'finish' } });
  await wake(update.id);
  const page = (await api.call('GET', `/v1/runs/${update.id}/events`)).body;
  expect(page.events.slice(2)).toMatchObject([
    { type: 'started' },
    { type: 'finished', id: 'a', elapsedMs: 3000 },
    { type: 'summary' },
  ]);
  expect(page.result).toMatchObject({ status: 'cancelled', counts: { create: 1 } });
  expect(JSON.stringify(page)).not.toContain('marker');
  expect(await stack.ids()).toEqual(['a']);
});

it.each([
  ['a freeze', { freeze: { reason: 'audit', by: 'bo', atMs: 1 } }, 'frozen by bo: audit'],
  ['approval', { settings: { approval: 'destructive' } }, 'need approval'],
])('is bound by %s in all but previews', async (_, fields, words) => {
  const stack = await newStack();
  const early = (await stack.create()).body.updateID;
  await stack.change(fields);
  const answers = await Promise.all([
    api.call('POST', `${stack.path}/update/${early}`, { body: {} }),
    stack.create('refresh'),
    api.call('POST', `${stack.path}/import`, packed(stateOf())),
    api.call('POST', `${stack.path}/rename`, { body: { newName: 'other' } }),
    api.call('DELETE', `${stack.path}?force=true`),
  ]);
  for (const { body } of answers) expect(body).toEqual({ code: 409, message: expect.stringContaining(words) });
  expect((await stack.begin('preview')).started.status).toBe(200);
  expect(await stack.record()).toMatchObject({ queue: [], version: 0 });
});

it('lets a token that may only plan preview, and list only what it reaches', async () => {
  const [stack, other] = [await newStack({ team: 'red' }), await newStack({ team: 'red' })];
  await api.store.open(TokenStore).register('upd_planner', { user: 'cy', role: 'plan', scope: stack.path.slice(12) });
  const headers = { authorization: 'token upd_planner' };
  expect((await stack.create('preview', {}, headers)).status).toBe(200);
  expect((await stack.create('update', {}, headers)).status).toBe(403);
  const id = (await stack.create()).body.updateID;
  for (const route of [id, `${id}/cancel`])
    expect((await api.call('POST', `${stack.path}/update/${route}`, { body: {}, headers })).status).toBe(403);
  expect((await api.call('POST', `${other.path}/update/${id}`, { body: {} })).status).toBe(404);
  const list = async (options = {}) => (await api.call('GET', '/api/user/stacks?tagName=team', options)).body.stacks;
  expect([(await list()).length, (await list({ headers })).length]).toEqual([2, 1]);
  expect((await api.call('GET', '/api/user/organizations/default', { headers })).body).toEqual({ gitHubLogin: 'acme' });
  for (const [project, status] of Object.entries({ shop: 200, sho: 404 }))
    expect((await api.call('HEAD', `/api/stacks/acme/${project}`)).status).toBe(status);
});

it('refuses an upload that it could not read back, and says what to do about a large one', async () => {
  const stack = await newStack();
  const update = await stack.begin();
  // A gateway may have inflated it.
  await update.send('PATCH', 'checkpoint', { body: stateOf(thing('a')), headers: { 'content-encoding': 'gzip' } });
  const inClear = stateOf(thing('b', { inputs: { key: storedSecret({ plaintext: '"marker"' }) } }));
  for (const body of [inClear, '{"version":3', `\uFEFF${JSON.stringify(stateOf())}`, { version: 3 }, 'null'])
    expect((await update.upload(body)).body).toEqual({ code: 400, message: expect.not.stringContaining('marker') });
  expect((await update.send('PATCH', 'checkpointdelta', packed({}))).status).toBe(400);
  const tooLarge = { code: 413, message: expect.stringMatching(/4 MB as gzip.*updraft stack export/) };
  expect((await update.upload(' '.repeat(MAX_PULUMI_STATE_BYTES + 1))).body).toEqual(tooLarge);
  await update.complete();
  expect(await stack.ids()).toEqual(['a']);

  for (const share of [0.8, 1.1]) {
    const bytes = randomBytes(Math.floor(share * MAX_API_BODY_BYTES));
    await api.aws.blobs.put(`checkpoints/${share}`, bytes);
    await stack.change({ checkpoint: `checkpoints/${share}` });
    const warning = { messages: [{ message: expect.stringMatching(/(79|80)% of the limit/) }] };
    expect((await stack.create()).body).toMatchObject(share > 1 ? tooLarge : warning);
  }
});

it('imports a state under a cloud key unopened, and tells why an import failed', async () => {
  const stack = await newStack();
  async function imported(state) {
    const { updateId } = (await api.call('POST', `${stack.path}/import`, packed(state))).body;
    await wake(updateId);
    return (await api.call('GET', `${stack.path}/update/${updateId}`)).body;
  }
  const state = stateOf(thing('a', { inputs: { key: storedSecret({ ciphertext: 'v1:bm9uY2U=:ZGF0YQ==' }) } }));
  state.deployment.secrets_providers = { type: 'cloud', state: { url: 'awskms://alias/k', encryptedkey: 'a2V5' } };
  expect((await imported(state)).status).toBe('succeeded');
  expect(await imported(stateOf(thing('b', { parent: `${thing('gone').urn}\u001b[2J` })))).toMatchObject({
    status: 'failed',
    events: [{ kind: 'stderr', fields: { text: expect.stringMatching(/^[\n -~]*integrity[\n -~]*$/) } }],
  });
  expect(await api.store.checkpoints.read((await stack.record()).checkpoint)).toEqual(state.deployment);
  expect((await api.call('GET', `${stack.path}/updates/latest`)).status).toBe(404);
});

it('gives config back as it came', () => {
  const config = {
    'shop:id': { string: '007', secret: false, object: false },
    'shop:key': { string: 'v1:abc', secret: true, object: false },
    'shop:map': {
      string: '{"__proto__":[12345678901234567891,"1",null],"k":{"secure":"x"}}',
      secret: true,
      object: true,
    },
  };
  expect(toPulumiConfig(fromPulumiConfig(config))).toEqual(config);
  expect(() => fromPulumiConfig({ 'shop:bad': { string: '{', secret: false, object: true } })).toThrow('shop:bad');
});

it("gives a stack file's other spellings of null and false as JSON's", () => {
  const items = ['~', '', 'False', '0x1F'].map((text) => ({ kind: 'plain', text }));
  expect(toPulumiConfig({ 'shop:list': { kind: 'list', items } })['shop:list'].string).toBe('[null,null,false,"0x1F"]');
});
