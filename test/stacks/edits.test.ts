import { describe, expect, it } from 'vitest';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { makeUrn, parseUrn, rootUrn, STACK_REFERENCE_TYPE, STACK_TYPE } from '../../lib/model/names.ts';
import { REFERENCE_TAG, SECRET_TAG, SIGNATURE } from '../../lib/model/values.ts';
import { Cipher } from '../../lib/secrets/cipher.ts';
import { checkpointOfVersion, readHistory } from '../../lib/stacks/history.ts';
import { referrersOf } from '../../lib/stacks/referrers.ts';
import { setTags } from '../../lib/stacks/stack.ts';
import { integrityProblems } from '../../lib/state/integrity.ts';
import { TriggerStore } from '../../lib/store/triggers.ts';
import { memoryService, named } from './memory-service.ts';

const cipher = new Cipher(Buffer.alloc(32));
const THING = 'toy:index:Thing';
const FOREIGN = 'urn:pulumi:dev::other::toy:index:Thing::vpc';
const reference = (urn: string) => ({ [SIGNATURE]: REFERENCE_TAG, urn });
const sealed = (ciphertext: string) => ({ [SIGNATURE]: SECRET_TAG, ciphertext });
const urnOf = (name: string, type = THING) => makeUrn(named('dev'), type, name);
const PROVIDER = urnOf('west', 'pulumi:providers:toy');

/** Every kind of reference, between the resources of a stack of this name. */
function stateOf(name: string, { vpcName = 'vpc' } = {}) {
  const where = named(name);
  const [root, west] = [rootUrn(where), makeUrn(where, 'pulumi:providers:toy', 'west')];
  const [vpc, app] = [makeUrn(where, THING, vpcName), makeUrn(where, 'shop:index:App', 'app')];
  const thing = (name: string, fields = {}) => ({
    ...{ urn: makeUrn(where, THING, name), custom: true, type: THING, id: `${name}-1` },
    ...{ parent: root, provider: `${west}::p1`, ...fields },
  });
  const db = thing('db', {
    dependencies: [vpc],
    propertyDependencies: { network: [vpc], size: null },
    protect: true,
    inputs: { network: [reference(vpc)], other: reference(FOREIGN), underPassphrase: sealed('v1:abc:def') },
    outputs: { network: sealed(cipher.encryptText(JSON.stringify({ of: reference(vpc) }))) },
    futureField: { kept: true },
  });
  return {
    ...emptyDeployment(),
    secrets_providers: { type: 'passphrase', state: { salt: 's' } },
    resources: [
      { urn: root, custom: false, type: STACK_TYPE, outputs: { vpc: reference(vpc) } },
      { urn: west, custom: true, type: 'pulumi:providers:toy', id: 'p1', parent: root },
      thing(vpcName, { id: 'vpc-1', aliases: [makeUrn(where, THING, 'net')] }),
      db,
      { urn: app, custom: false, type: 'shop:index:App', parent: root },
      thing('web', { urn: makeUrn(where, THING, 'web', app), parent: app, dependencies: [db.urn] }),
      thing('logs', { deletedWith: vpc }),
      thing('logs', { id: 'logs-0', delete: true }),
    ],
    pending_operations: [
      { type: 'updating', resource: db },
      { type: 'creating', resource: thing('cache', { id: undefined, dependencies: [vpc] }), step: 'run/1' },
    ],
  };
}

/** Without what differs by chance: the time, and the nonces of secrets. */
const comparable = ({ manifest: _, ...deployment }) =>
  JSON.parse(JSON.stringify(deployment), (key, value) =>
    key === 'ciphertext' && !value.startsWith('v1:') ? JSON.parse(cipher.decryptText(value)) : value,
  );

async function stackWith(deployment = stateOf('dev'), fields = {}) {
  const service = memoryService();
  const { id } = await service.deployed('dev', deployment, fields);
  const record = () => service.store.stacks.get(id);
  const state = async () => service.store.checkpoints.read((await record()).checkpoint);
  const ids = async (test = (_resource) => true) =>
    (await state()).resources.filter(test).map(({ id, urn }) => id ?? parseUrn(urn).name);
  return { ...service, id, record, state, ids, edit: (work) => service.perform(id, work) };
}

describe('a rename', () => {
  it.each(['live', 'acme/store/dev', 'acme/store/live'])(
    'to %s rewrites every reference and nothing else',
    async (to) => {
      const { edit, state, record } = await stackWith();
      expect(await edit({ kind: 'rename-stack', to: named(to) })).toMatchObject({ status: 'succeeded' });
      expect(comparable(await state())).toEqual(comparable(stateOf(to)));
      expect(await record()).toMatchObject({ name: named(to), version: 2 });
    },
  );

  it('warns of what holds the old name, and then stops triggers from repeating the program', async () => {
    const deployed = { runId: 'earlier', partial: false };
    const plain = await stackWith(stateOf('dev'), { deployed });
    expect((await plain.edit({ kind: 'rename-stack', to: named('live') })).text).not.toContain('warning');
    expect(await plain.record()).toMatchObject({ deployed });

    const state = stateOf('dev');
    Object.assign(state.resources[2], { inputs: { tags: { env: 'eu-dev-1', kind: 'device' } } });
    const other = { urn: urnOf('base', STACK_REFERENCE_TYPE), type: STACK_REFERENCE_TYPE, custom: true, id: 'base' };
    const value = { kind: 'string', text: 'x' };
    const { edit, record } = await stackWith(
      { ...state, resources: [...state.resources, other] },
      {
        deployed,
        overrides: { 'shop:image': value, 'aws:region': value },
        tags: { 'pulumi:project': 'shop' },
      },
    );
    const { text } = await edit({ kind: 'rename-stack', to: named('acme/store/live') });
    expect(text).toMatch(/vpc\\": tags\.env"/);
    expect(text).not.toContain('tags.kind');
    expect(text).toContain('Stack references that name no project now mean store');
    const after = await record();
    expect([after.deployed, Object.keys(after.overrides), after.tags]).toEqual([
      undefined,
      ['store:image', 'aws:region'],
      { 'pulumi:project': 'store' },
    ]);
  });

  it('finds the stacks that refer to a name, by their summaries or else their checkpoints', async () => {
    const { store, deployed, record } = await stackWith();
    const summary = { updatedAtMs: 0, resourceCount: 0, inDoubtCount: 0, plugins: [] };
    const cases = { short: 'dev', 'acme/web/full': 'acme/shop/dev', 'acme/web/own': 'dev', longer: 'acme/shop/dev2' };
    for (const [name, written] of Object.entries(cases))
      await deployed(name, emptyDeployment(), { state: { ...summary, references: [written] } });
    const resources = [
      { urn: urnOf('r', STACK_REFERENCE_TYPE), type: STACK_REFERENCE_TYPE, custom: true, id: 'acme/dev' },
    ];
    await deployed('older', { ...emptyDeployment(), resources }, { state: summary });
    await deployed('damaged', emptyDeployment(), { state: summary, checkpoint: 'checkpoints/gone' });
    const stacks = ['older', 'short', 'acme/web/full'].map(named);
    expect(await referrersOf(store, await record())).toEqual({ stacks, unchecked: 1 });
  });

  it('finds a stack whose last run read the outputs, though its state has no reference', async () => {
    const { store, deployed, record } = await stackWith();
    const state = { updatedAtMs: 0, resourceCount: 0, inDoubtCount: 0, plugins: [], references: [] };
    const triggers = store.open(TriggerStore);
    for (const [name, stack] of Object.entries({ reader: 'acme/shop/dev', former: 'acme/shop/other' })) {
      const { id } = await deployed(name, emptyDeployment(), { state });
      const reads = { deployedAtMs: 0, upstreams: [{ stack, seen: [], current: [], gone: false }] };
      await triggers.change(id, (stored) => ({ ...stored, reads }));
      await triggers.addReader('acme/shop/dev', id);
    }
    expect(await referrersOf(store, await record())).toEqual({ stacks: [named('reader')], unchecked: 0 });
  });
});

describe('an edit', () => {
  const remove = (urn: string, flags = {}) => ({ kind: 'state-delete', urns: [urn], ...flags });

  it.each([
    [remove(urnOf('none')), /no resource/],
    [remove(urnOf('cache')), /in doubt.*state resolve/],
    [remove(urnOf('vpc')), /--target-dependents.*db.*logs-1.*cache.*web/],
    [remove(PROVIDER), /--target-dependents/],
    [remove(urnOf('app', 'shop:index:App')), /--target-dependents.*web/],
    [remove(urnOf('vpc'), { targetDependents: true }), /protected.*--force.*db/],
    [{ kind: 'state-delete', urns: 'all' }, /protected/],
    [remove(urnOf('logs')), /2 copies.*--id.*logs-0 \(an old copy\)/],
    [remove(urnOf('logs'), { id: 'logs-9' }), /No copy/],
    [{ kind: 'state-protect', urns: [urnOf('vpc'), urnOf('none')] }, /no resource/],
    [{ kind: 'state-rename', urn: urnOf('vpc'), name: 'db' }, /already has/],
    [{ kind: 'state-rename', urn: urnOf('vpc'), name: 'cache' }, /already has/],
    [{ kind: 'state-rename', urn: rootUrn(named('dev')), name: 'x' }, /stack rename/],
    [{ kind: 'remove-stack', force: false }, /still has resources.*--force.*cache\\" \(in doubt\)/],
  ])('is refused, and changes nothing: %j', async (work, message) => {
    const { edit, record } = await stackWith();
    expect(await edit(work)).toEqual({ status: 'failed', text: expect.stringMatching(message) });
    expect(await record()).toMatchObject({ version: 1, queue: [] });
  });

  it('deletes one copy, or a resource with all that depends on it, or everything', async () => {
    const { edit, ids, state } = await stackWith();
    await edit(remove(urnOf('vpc'), { targetDependents: true, force: true }));
    expect(await ids()).toEqual(['shop-dev', 'p1', 'app', 'logs-0']);
    expect((await state()).pending_operations).toEqual([]);

    const other = await stackWith();
    await other.edit(remove(urnOf('logs'), { id: 'logs-0' }));
    expect((await other.ids()).slice(-2)).toEqual(['web-1', 'logs-1']);
    expect((await other.state()).pending_operations).toHaveLength(2);
    await other.edit({ kind: 'state-delete', urns: 'all', force: true });
    expect(await other.edit({ kind: 'remove-stack', force: false })).toMatchObject({ status: 'succeeded' });
  });

  it('protects and unprotects, and makes a version only of a change', async () => {
    const { edit, ids, record } = await stackWith();
    const guarded = () => ids(({ protect }) => protect);
    for (const _again of [1, 2]) await edit({ kind: 'state-protect', urns: 'all' });
    expect([await guarded(), (await record()).version]).toEqual([['vpc-1', 'db-1', 'web-1', 'logs-1'], 2]);
    await edit({ kind: 'state-unprotect', urns: [urnOf('db'), urnOf('logs')] });
    expect(await guarded()).toEqual(['vpc-1', 'web-1']);
    await edit({ kind: 'state-unprotect', urns: 'all' });
    expect(await guarded()).toEqual([]);
  });

  it('renames a resource or a provider wherever it is named', async () => {
    const { edit, state } = await stackWith();
    await edit({ kind: 'state-rename', urn: urnOf('vpc'), name: 'a::b $&' });
    expect(comparable(await state())).toEqual(comparable(stateOf('dev', { vpcName: 'a::b $&' })));
    await edit({ kind: 'state-rename', urn: PROVIDER, name: 'east' });
    expect(integrityProblems(await state())).toEqual([]);
    expect(JSON.stringify(await state())).not.toContain('west');
  });

  it('works on a flawed state, and can mend it', async () => {
    const flawed = stateOf('dev');
    const stray = { urn: urnOf('stray'), type: THING, custom: true, id: 's', dependencies: [urnOf('gone')] };
    const { edit, state } = await stackWith({ ...flawed, resources: [...flawed.resources, stray] });
    expect(await edit({ kind: 'state-rename', urn: stray.urn, name: 'lost' })).toMatchObject({ status: 'succeeded' });
    expect((await edit({ kind: 'state-rename', urn: urnOf('vpc'), name: 'net' })).status).toBe('succeeded');
    expect(integrityProblems(await state())).toHaveLength(1);
    await edit(remove(urnOf('lost')));
    expect(integrityProblems(await state())).toEqual([]);
  });

  it('may add no flaw', async () => {
    const flawed = stateOf('dev');
    // Only a create in doubt counts as a dependent, so this one would lose its provider.
    const resource = { ...flawed.resources[2], urn: urnOf('read'), id: 'r' };
    const { edit } = await stackWith({ ...flawed, pending_operations: [{ type: 'reading', resource }] });
    const { text } = await edit(remove(PROVIDER, { targetDependents: true, force: true }));
    expect(text).toMatch(/would damage the state.*lost its provider/);
  });
});

it('pages through history with the version that each run left, the last run even before its row is written', async () => {
  const { store, table, edit, record, id } = await stackWith();
  // Versions 2 and 3, with more runs that changed nothing between them than one query gives.
  for (const kind of [...Array(40).fill('state-protect'), 'state-unprotect']) await edit({ kind, urns: 'all' });
  table.delete(table.query({ pk: `history#${id}`, reverse: true })[0]);
  const stack = await record();
  const versions = ({ entries }) => entries.map(({ version, checkpoint }) => (checkpoint ? `+${version}` : version));

  const first = await readHistory(store, stack, { limit: 3 });
  expect(versions(first)).toEqual(['+3', 2, 2]);
  const rest = await readHistory(store, stack, { limit: 38, after: first.next });
  expect([versions(rest), rest.next]).toEqual([[...Array(37).fill(2), '+2'], undefined]);
  expect((await readHistory(store, stack, { limit: 2, skip: 3 })).entries).toEqual(rest.entries.slice(0, 2));
  expect(await checkpointOfVersion(store, stack, 2)).toBe(rest.entries.at(-1).checkpoint);
  for (const version of [0, 4])
    await expect(checkpointOfVersion(store, stack, version)).rejects.toThrow('Its newest is 3');
});

it('keeps tags of any name within the limits', async () => {
  const { store, id, record } = await stackWith();
  const tags = JSON.parse('{"__proto__": "a", "constructor": "", "vcs:owner": "é"}');
  await setTags(store, id, tags);
  const many = Object.fromEntries(Array.from({ length: 101 }, (_, n) => [n, '']));
  for (const bad of [{ 'a b': '' }, { ['x'.repeat(41)]: '' }, { a: 'é'.repeat(129) }, many])
    await expect(setTags(store, id, bad)).rejects.toThrow(/tag/);
  expect(Object.entries((await record()).tags)).toEqual(Object.entries(tags));
});
