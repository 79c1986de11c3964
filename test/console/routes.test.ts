// The routes that the console reads, in this process.

import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { issueCode, redeemCode } from '../../lib/access/sign-ins.ts';
import { mintToken } from '../../lib/access/tokens.ts';
import { resourceTest } from '../../lib/contract/resource-query.ts';
import { formatStackName, parseStackName } from '../../lib/model/names.ts';
import { secret } from '../../lib/model/values.ts';
import { createStack } from '../../lib/stacks/stack.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { noteDrift } from '../../lib/triggers/handle.ts';
import { runRequest, startApi, type TestApi, TOKEN } from '../api/support.ts';
import { sealed, statesOf } from '../stacks/states.ts';

const { thing, deployment } = statesOf('shop', 'dev');
let api: TestApi;

const as = (token: string) => ({ headers: { authorization: `token ${token}` } });
const tokenOf = (terms = {}) => mintToken(api.store, { user: 'eve', role: 'read', secrets: false, ...terms });
const get = async (path: string, token = TOKEN) => (await api.call('GET', path, as(token))).body;

/** Commits a state, or the bytes of one, as the stack's next version. */
async function commit(text: string, state, references: string[] = []) {
  const name = parseStackName(text, { org: '' });
  const { id, version } = (await api.store.stacks.find(name)) ?? (await createStack(api.store, name));
  const checkpoint = Buffer.isBuffer(state)
    ? `checkpoints/${id}/1-a.json.gz`
    : await api.store.checkpoints.write(id, version + 1, state);
  if (Buffer.isBuffer(state)) await api.aws.blobs.put(checkpoint, state);
  await api.store.stacks.recordHistory(id, { id: `run-of-${version}`, endedAtMs: version }, checkpoint);
  const summary = { updatedAtMs: 1, resourceCount: 1, inDoubtCount: 0, plugins: [], references };
  await api.store.stacks.change(id, (stack) => ({ ...stack, version: version + 1, checkpoint, state: summary }));
  return `/v1/stacks/${text}`;
}

async function allPages(path: string, token = TOKEN) {
  const pages = [await get(path, token)];
  while (pages.at(-1).next) pages.push(await get(`${path}&after=${pages.at(-1).next}`, token));
  return pages;
}

async function submitted(stack: string, id: string, work) {
  await api.call('PUT', `${stack}/runs/${id}`, { body: runRequest({ work }) });
  return api.store.runs.require(id);
}

beforeAll(async () => {
  api = await startApi();
  await api.shelve();
});
afterAll(() => api.stop());

it('a code signs in once, as less than its token, and the sign-in goes when that token is revoked', async () => {
  const buyer = await tokenOf({ role: 'admin', secrets: true, scope: 'acme' });
  const buy = async (token: string) => (await api.call('POST', '/v1/sign-in-codes', as(token))).body.code;
  const spend = (code: string) =>
    api.call('POST', '/v1/sign-ins', { body: { code }, headers: { authorization: undefined } });
  const code = await buy(buyer.token);
  expect((await api.call('GET', '/v1/service', as(code))).status).toBe(401);
  const answers = await Promise.all([spend(code), spend(code), spend(code)]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  const first = answers.find(({ status }) => status === 200).body;
  expect(first).toMatchObject({ user: 'eve', role: 'deploy', scope: 'acme', secrets: false });
  expect(first.expiresAtMs - first.createdAtMs).toBeLessThanOrEqual(12 * 3_600_000);

  // One sign-in cannot prolong itself through another.
  const second = (await spend(await buy(first.token))).body;
  expect(second.expiresAtMs).toBe(first.expiresAtMs);
  const unspent = await buy(buyer.token);
  expect((await api.call('DELETE', `/v1/tokens/${buyer.id}`)).body.survivors).toEqual([]);
  for (const { token } of [first, second]) expect(await api.store.open(TokenStore).find(token)).toBeUndefined();
  expect((await spend(unspent)).status).toBe(401);
  expect(api.log.join()).not.toContain(code);

  const old = await issueCode(api.store, await tokenOf(), 0);
  expect(await redeemCode(api.store, old.code, old.expiresAtMs)).toBeUndefined();
});

it.each([
  ['', true],
  ['BUCKET logs', true],
  ['type:s3 name:"my logs" id:arn:aws', true],
  ['name:bucket', false],
  ['logs other', false],
  ['tf-aws', false],
  ['.*', false],
  ['tf-aws:index:aws_s3_bucket', true],
  ['type:tf-aws:index:aws_s3_bucket logs', true],
  ['"type": "tf-aws:index:aws_s3_bucket",', true],
  ['`aws_s3_bucket.My logs`', true],
  [' urn:pulumi:dev::shop::tf-aws:index:aws_s3_ bucket::My logs\n', true],
  ['“urn:pulumi:dev::shop::tf-aws:index:aws_s3_bucket::My logs”', true],
  ['urn:pulumi:dev::shop::tf-aws:index:aws_s3_bucket::My logs::arn:aws:s3:::b', true],
  ['urn:pulumi:dev::shop::', true],
  ['urn:pulumi:dev::shop::tf-aws:index:aws_s3_bucket::My log', false],
  ['urn:pulumi:prod::shop::tf-aws:index:aws_s3_bucket::My logs', false],
])('the query %j finds a bucket named "My logs": %s', (query, expected) => {
  const urn = 'urn:pulumi:dev::shop::tf-aws:index:aws_s3_bucket::My logs';
  expect(resourceTest(query)({ urn, id: 'arn:aws:s3:::b' })).toBe(expected);
});

it('a search pages through and across stacks, keeps within the scope, and names a state that it cannot read', async () => {
  const many = (count: number) => deployment(Array.from({ length: count }, (_, at) => thing(`hit-${at}`)));
  await commit('find/a/dev', many(150));
  await commit('find/a/prod', gzipSync(JSON.stringify({ version: 3, deployment: many(120) })));
  await commit('find/b/dev', Buffer.from('not gzip'));
  await commit('find/c/dev', many(1));
  const found = async (scope: string | undefined, after = '') => {
    const pages = await allPages(`/v1/search?q=name:hit-${after}`, (await tokenOf({ scope })).token);
    return pages.flatMap(({ hits }) => hits.map(({ stack, id }) => `${formatStackName(stack)} ${id}`));
  };
  const pages = await allPages('/v1/search?q=name:hit-');
  expect(pages.map(({ hits }) => hits.length)).toEqual([100, 100, 71]);
  expect(pages.flatMap(({ skipped }) => skipped.map(formatStackName))).toEqual(['find/b/dev']);
  expect(new Set(await found(undefined)).size).toBe(271);
  expect(await found('find/a/prod')).toHaveLength(120);
  expect(await found('find/c', '&after=find/a/dev:0')).toEqual(['find/c/dev hit-0']);
  expect((await api.call('GET', '/v1/search?after=../../..:1')).status).toBe(400);
});

it('resources come in pages of one version, with positions that count across them', async () => {
  const things = Array.from({ length: 1200 }, (_, at) =>
    thing(`t${at}`, { id: 'i'.repeat(3000), dependencies: [thing('t0').urn].slice(0, at), protect: at === 1199 }),
  );
  const pending_operations = [{ type: 'creating', resource: thing('maybe', { id: undefined }) }];
  const stack = await commit('big/shop/dev', deployment(things, {}, { pending_operations }));
  const first = await get(`${stack}/resources`);
  await commit('big/shop/dev', deployment([]));
  const second = await get(`${stack}/resources?after=${first.next}`);
  expect([first.resources.length + second.resources.length, second.next]).toEqual([1203, undefined]);
  expect(second.resources.slice(-2)).toMatchObject([
    { urn: thing('t1199').urn, parent: 0, uses: [2], flags: ['protected'] },
    { urn: thing('maybe').urn, flags: ['in doubt'] },
  ]);
  expect((await get(`${stack}/resources`)).resources).toHaveLength(2);
});

it('values are masked without a key, and one that is too big is named and left out', async () => {
  const outputs = {
    deep: [{ key: sealed('c2VhbGVk') }],
    huge: '"'.repeat(3_000_000),
    small: 1,
    __meta: sealed('bWV0YQ=='),
  };
  const things = [thing('a "b"', { outputs }), thing('a "b"', { id: 'old', delete: true }), thing('other')];
  const stack = await commit('values/shop/dev', deployment(things, { key: sealed('c2VhbGVk') }));
  const unwraps = vi.spyOn(Object.getPrototypeOf(api.store), 'unwrapKey');
  expect(await get(`${stack}/outputs`)).toEqual({ values: { key: secret(null) }, omitted: [] });
  const { records } = await get(`${stack}/resource?urn=${encodeURIComponent(things[0].urn)}`);
  expect(records[0].outputs).toEqual({ values: { deep: [{ key: secret(null) }], small: 1 }, omitted: ['huge'] });
  expect(records.slice(1)).toMatchObject([{ id: 'old', flags: ['old copy, to be deleted'] }]);
  expect((await get(`${stack}/resource?urn=${thing('none').urn}`)).code).toBe(404);
  expect(unwraps).not.toHaveBeenCalled();
  unwraps.mockRestore();
});

it("neighbours lie above and below, a ring ends, and readers beyond the token's scope stay unknown", async () => {
  const empty = deployment([]);
  await commit('ring/net/prod', empty, ['ring/app/prod']);
  const centre = await commit('ring/app/db', empty, ['ring/net/prod', 'ring/gone/prod', 'not a name']);
  await commit('ring/app/prod', empty, ['db']);
  await commit('ring/hidden/prod', empty, ['ring/app/db']);
  await commit('ring/cousin/prod', empty, ['ring/gone/prod']);
  const edges = async (token: string) =>
    (await get(`${centre}/neighbours`, token)).edges
      .map(({ from, to }) => `${from} > ${to}`.replaceAll('ring/', ''))
      .sort();
  const within = ['app/db > app/prod', 'gone/prod > app/db', 'net/prod > app/db'];
  expect(await edges(TOKEN)).toEqual([...within, 'app/db > hidden/prod', 'app/prod > net/prod'].sort());
  expect(await edges((await tokenOf({ scope: 'ring/app' })).token)).toEqual(within);
});

it('neighbours that are too many to draw still name every direct reader', async () => {
  const centre = await commit('fan/net/prod', deployment([]), ['fan/base/prod']);
  const readers = Array.from({ length: 85 }, (_, at) => `fan/app/n${100 + at}`);
  await Promise.all(readers.map((reader) => commit(reader, deployment([]), ['fan/net/prod'])));
  expect(await get(`${centre}/neighbours`)).toMatchObject({
    partial: true,
    direct: { reads: ['fan/base/prod'], readers },
  });
});

it('drift stands from the check that found it until a run has read every resource', async () => {
  const stack = await commit('drift/shop/dev', deployment([]));
  let runs = 0;
  async function driftAfter(kind: string, mode: string, options = {}, counts = {}, status = 'succeeded') {
    const run = await submitted(stack, `drift-run-${++runs}`, { kind, mode, options });
    await noteDrift(api.store, { ...run, createdAtMs: runs }, { status, counts, atMs: runs, changed: true } as never);
    return (await get(`${stack}/status`)).drift?.drifted;
  }
  expect(await driftAfter('up', 'apply')).toBeUndefined();
  expect(await driftAfter('refresh', 'preview', {}, { update: 2, delete: 1, move: 1 })).toBe(3);
  expect(await driftAfter('refresh', 'preview', { targets: ['*a'] })).toBe(3);
  expect(await driftAfter('refresh', 'preview', {}, {}, 'failed')).toBe(3);
  expect(await driftAfter('up', 'preview', { refresh: true })).toBe(3);
  expect(await driftAfter('up', 'apply')).toBe(3);
  expect(await driftAfter('up', 'apply', { refresh: true }, { update: 3 })).toBe(0);
});

it('events that outgrow any answer come in pieces', async () => {
  const run = await submitted(await commit('pieces/shop/dev', deployment([])), 'big-events', { kind: 'validate' });
  const text = randomBytes(3_500_000).toString('base64');
  await api.store.journal.append(run.id, 0, 'writer', {
    body: Buffer.from('{}'),
    events: gzipSync(text, { level: 1 }),
  });
  const first = await get(`/v1/runs/${run.id}/events/0`);
  const second = await get(`/v1/runs/${run.id}/events/0?start=${first.next}`);
  expect(second.next).toBeUndefined();
  expect(
    gunzipSync(Buffer.concat([first, second].map(({ gzip }) => Buffer.from(gzip, 'base64')))).toString() === text,
  ).toBe(true);
  expect((await get(`/v1/runs/${run.id}/events/1`)).code).toBe(404);
});
