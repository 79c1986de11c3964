// What the service makes of an upload, whichever client sent it.
import { createHash, randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { MAX_IMPORT_BYTES } from '../../lib/model/limits.ts';
import { REFERENCE_TAG, SIGNATURE, secret } from '../../lib/model/values.ts';
import { prepareExport, pulumiExportUrl } from '../../lib/runs/export.ts';
import { Cipher } from '../../lib/secrets/cipher.ts';
import { decryptDeployment } from '../../lib/secrets/deployments.ts';
import { toValues } from '../../lib/secrets/stored-secrets.ts';
import { importState, stageImport } from '../../lib/stacks/operations/import.ts';
import { createStack, stackCipher } from '../../lib/stacks/stack.ts';
import { encodeCheckpoint } from '../../lib/state/checkpoint-file.ts';
import type { StackRecord } from '../../lib/store/stacks.ts';
import { startApi, type TestApi } from '../api/support.ts';
import { sealed, shown, statesOf } from './states.ts';

const PATH = '/v1/stacks/acme/shop/dev';
const { thing, deployment } = statesOf('shop', 'dev');
let api: TestApi;
let stack: StackRecord;
let cipher: Cipher;

beforeAll(async () => {
  api = await startApi();
  stack = (await createStack(api.store, { org: 'acme', project: 'shop', stack: 'dev' })) as StackRecord;
  cipher = await stackCipher(api.store, stack);
});
afterAll(() => api.stop());

const sha256Of = (bytes) => createHash('sha256').update(bytes).digest('hex');
const offer = (bytes) =>
  api.call('POST', `${PATH}/imports`, { body: { sha256: sha256Of(bytes), bytes: bytes.length } });
const send = ({ put }, body) => fetch(put.url, { method: 'PUT', headers: put.headers, body });
const judge = (work, fields = {}) =>
  importState({ store: api.store, stack: { ...stack, ...fields }, cipher, run: { id: 'import' } } as never, {
    kind: 'import-state',
    ...work,
  });

async function upload(state) {
  const bytes = Buffer.isBuffer(state) ? state : encodeCheckpoint(state).bytes;
  const { body } = await offer(bytes);
  if (!body.present) expect((await send(body, bytes)).status).toBe(200);
  return sha256Of(bytes);
}

it('binds an upload to its hash, its size and five minutes', async () => {
  const bytes = encodeCheckpoint(deployment([thing('bound')])).bytes;
  const { body } = await offer(bytes);
  expect(await (await send(body, Buffer.alloc(bytes.length))).text()).toContain('BadDigest');
  const longer = { put: { ...body.put, headers: { ...body.put.headers, 'content-length': String(bytes.length + 1) } } };
  expect((await send(longer, Buffer.concat([bytes, Buffer.of(0)]))).status).toBe(403);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 301_000 });
  const put = await api.aws.blobs
    .uploadUrl('imports/late', { sha256: sha256Of(bytes), bytes: bytes.length })
    .finally(vi.useRealTimers);
  expect(await (await send({ put }, bytes)).text()).toMatch(/expired/);
  await expect(judge({ upload: sha256Of(bytes) })).rejects.toThrow('has been uploaded for this stack');

  await api.aws.blobs.put(`imports/${stack.id}/${sha256Of(bytes)}.json.gz`, gzipSync('{}'));
  await expect(judge({ upload: sha256Of(bytes) })).rejects.toThrow('does not have the hash');
  const tooLarge = { sha256: sha256Of(bytes), bytes: MAX_IMPORT_BYTES + 1 };
  expect((await api.call('POST', `${PATH}/imports`, { body: tooLarge })).status).toBe(413);
});

const holding = (value, fields = {}) => deployment([thing('db', { inputs: { value } })], {}, fields);
const passphrase = { secrets_providers: { type: 'passphrase', state: { salt: 's' } } };

it.each([
  ['is truncated', () => encodeCheckpoint(deployment([])).bytes.subarray(0, 90)],
  ['inflates to more than the limit of 500 MB', () => Buffer.concat(Array(2000).fill(gzipSync(Buffer.alloc(2 ** 20))))],
  [
    /::a uses .*::gone, which is not in the state/,
    () => deployment([thing('a', { dependencies: [thing('gone').urn] })]),
  ],
  [
    /::a comes before .*::b, which it uses/,
    () => deployment([thing('a', { deletedWith: thing('b').urn }), thing('b')]),
  ],
  [
    /::p-2, which is not in the state/,
    () => deployment([thing('a', { provider: thing('a').provider.replace('p-1', 'p-2') })]),
  ],
  ['comes twice', () => deployment([thing('a'), thing('a')])],
  ['of stack prod of project shop', () => statesOf('shop', 'prod').deployment([])],
  ['"db" is not encrypted', () => holding(secret('marker'))],
  ['"db" is not encrypted', () => holding({ ...sealed(cipher.encryptText('1')), ...shown('marker') })],
  ['is not encrypted with a passphrase', () => holding(sealed('marker'), passphrase)],
  ['outside the state', () => deployment([], {}, { metadata: shown('marker') })],
  ['encrypted for another stack or service', () => holding(sealed(new Cipher(randomBytes(32)).encryptText('1')))],
  ['does not hold a JSON value', () => holding(sealed(cipher.encryptText('marker')))],
  [
    "state's plugins pass the limit",
    () => deployment([{ ...thing('p'), type: 'pulumi:providers:x', inputs: { version: 'v'.repeat(70_000) } }]),
  ],
])('refuses an upload with the cause: %s', async (cause, make) => {
  const { message } = await judge({ upload: await upload(make()) }).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).not.toContain('marker');
});

it.each([
  ['as an export shows it', () => holding(shown('marker'))],
  ['as if it were ciphertext', () => holding(sealed('marker'), passphrase)],
  ['in a file that is no checkpoint', () => gzipSync('{"password": "marker"}')],
])('erases an upload that holds a secret %s', async (_, make) => {
  const sha256 = await upload(make());
  const stored = () => api.aws.blobs.size(`imports/${stack.id}/${sha256}.json.gz`);
  expect(await stored()).toBeGreaterThan(0);
  await expect(judge({ upload: sha256 })).rejects.toThrow('Nothing was changed');
  expect(await stored()).toBeUndefined();
});

it('names the resources that an import leaves out, and can replace a checkpoint that is lost', async () => {
  const checkpoint = await api.store.checkpoints.write(stack.id, 4, deployment([thing('kept'), thing('dropped')]));
  const work = { upload: await upload(deployment([thing('kept'), thing('new')])) };
  const { counts, notes } = await judge({ ...work, allowForget: true }, { checkpoint, version: 4 });
  expect(counts).toEqual({ import: 1, forget: 1, same: 1 });
  expect(notes?.[1].detail).toMatch(/::dropped \(id dropped\)\n.*--version 4/);
  expect((await judge(work, { checkpoint: 'checkpoints/lost' })).counts).toEqual({ import: 2 });
});

const inDoubt = (name) => ({ pending_operations: [{ type: 'creating', resource: thing(name, { id: undefined }) }] });
const [a, guarded] = [thing('a'), thing('a', { protect: true })];
const noId = (name) => thing(name, { id: 'none', outputs: { name } });
const BOTH = ['allowForget', 'allowUnprotect'];

it.each([
  ['a resource left out', [[a]], [[]], ['allowForget']],
  ['another id under the same name', [[a]], [[thing('a', { id: 'other' })]], ['allowForget']],
  ['a resource that turns into a read', [[a]], [[thing('a', { external: true })]], ['allowForget']],
  ['an old copy left out', [[a, thing('a', { id: 'old', delete: true })]], [[a]], ['allowForget']],
  ['one of two that share an id', [[a, thing('b', { id: 'a' })]], [[a]], ['allowForget']],
  ['another resource with no id', [[noId('a')]], [[noId('b')]], ['allowForget']],
  ['a create in doubt left out', [[], {}, inDoubt('a')], [[]], ['allowForget']],
  ['a replacement in doubt left out', [[a], {}, inDoubt('a')], [[a]], ['allowForget']],
  ['a protected resource left out', [[guarded]], [[]], BOTH],
  ['protect dropped', [[guarded]], [[a]], ['allowUnprotect']],
  ['protect dropped in a rename', [[guarded]], [[thing('b', { id: 'a' })]], ['allowUnprotect']],
  ['retainOnDelete dropped', [[thing('a', { retainOnDelete: true })]], [[a]], ['allowUnprotect']],
  ['a rename', [[a]], [[thing('b', { id: 'a' })]], []],
  ['a doubt settled with a record', [[], {}, inDoubt('a')], [[a]], []],
  ['protect and a resource added', [[a]], [[guarded, thing('b')]], []],
])('asks whether it is meant, or does not: %s', async (_, before, after, needs) => {
  const at = { checkpoint: await api.store.checkpoints.write(stack.id, 4, deployment(...before)), version: 4 };
  const work = { upload: await upload(deployment(...after)) };
  const given = (flags) => judge({ ...work, ...Object.fromEntries(flags.map((flag) => [flag, true])) }, at);
  for (const flag of needs) {
    const others = BOTH.filter((each) => each !== flag);
    await expect(given(others)).rejects.toThrow(new RegExp(`Nothing was changed.*${flag.replace('w', 'w-')}`, 'is'));
  }
  expect((await given(needs)).deployment).toEqual(deployment(...after));
});

it('rewrites URNs inside secrets too, and opens a secret that Pulumi nested in another', async () => {
  const theirs = statesOf('store', 'prod');
  const reference = ({ urn }) => ({ [SIGNATURE]: REFERENCE_TAG, urn });
  const outputs = { key: shown({ to: reference(theirs.thing('a')), inner: sealed('"marker"') }) };
  const staged = await stageImport(api.store, stack, theirs.deployment([theirs.thing('a')], outputs));
  expect(JSON.stringify(await api.store.checkpoints.readUpload(stack.id, staged.upload))).not.toContain('marker');
  const done = await judge({ ...staged, otherUrns: 'rewrite' });
  const key = secret({ to: reference(thing('a')), inner: 'marker' });
  expect(decryptDeployment(done.deployment as never, cipher)).toEqual(deployment([thing('a')], { key }));
  expect(toValues({ key: shown([sealed('"marker"')]) })).toEqual({ key: secret(['marker']) });
});

it('hands out the stored object, a copy that the pulumi CLI can follow, and no run laid over a big state', async () => {
  const state = holding(sealed(cipher.encryptText('1')));
  const checkpoint = await api.store.checkpoints.write(stack.id, 1, state);
  const at = { ...stack, checkpoint, version: 1 };
  expect((await prepareExport(api.store, at, {})).url).toContain(checkpoint);
  const followed = await (
    await fetch(await pulumiExportUrl(api.store, at, { serviceUrl: 'https://here.test' }))
  ).json();
  const named = { url: 'https://here.test', owner: 'acme', project: 'shop', stack: 'dev' };
  const manifest = { ...state.manifest, time: expect.stringMatching(/^2026-01-02T03:04:05\.\d{9}Z$/) };
  expect(followed).toHaveProperty('deployment', {
    ...state,
    manifest,
    secrets_providers: { type: 'service', state: named },
  });

  await api.aws.blobs.put('checkpoints/big', Buffer.concat(Array(33).fill(gzipSync(Buffer.alloc(2 ** 20)))));
  const busy = await prepareExport(api.store, { ...at, checkpoint: 'checkpoints/big', queue: ['some-run'] }, {});
  expect(busy).toEqual({ url: expect.stringContaining('checkpoints/big'), leavesOutRun: 'some-run' });
});
