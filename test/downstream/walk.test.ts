// The production walk, coordinator and trigger function on the simulator's store. Programs use only built-in types.
import { describe, expect, it } from 'vitest';
import { describeEffect, effectOf, hasFailed, summarize } from '../../lib/display/downstream.ts';
import { renderDownstream } from '../../lib/display/terminal/downstream.ts';
import { downstreamComment } from '../../lib/display/terminal/downstream-markdown.ts';
import { MAX_COMMENT_LENGTH, renderMarkdown } from '../../lib/display/terminal/markdown.ts';
import { withoutColor } from '../../lib/display/text.ts';
import { reportOn } from '../../lib/downstream/report.ts';
import { advanceWalk, cancelWalk } from '../../lib/downstream/walk.ts';
import { readEventPage } from '../../lib/runs/journal/event-pages.ts';
import { stackCipher } from '../../lib/stacks/stack.ts';
import { WalkStore } from '../../lib/store/walks.ts';
import { data, reference, TriggerWorld } from '../triggers/world.ts';

const thenMs = 5_000;
const db = (value) => ({ type: 'terraform_data', properties: { triggers_replace: value } });
/** A program that reads these projects, each under its own name. */
const reading = (projects: string[], resources = {}, outputs = {}) => ({
  resources: { ...Object.fromEntries(projects.map((each) => [each, reference(each)])), ...resources },
  outputs,
});

async function estate(programs) {
  const service = new TriggerWorld();
  for (const [project, program] of Array.isArray(programs) ? programs : Object.entries(programs))
    expect(await service.run(project, program, { thenMs })).toMatchObject({ status: 'succeeded' });
  return service;
}

const previewOf = (service, project, program, { work = {}, ...rest } = {}) =>
  service.run(project, program, { work: { mode: 'preview', ...work }, thenMs, ...rest });

/** Acts on a preview's walk as the API would. */
function onWalk(service, { id }, action, { mayPreview = (_) => true, afterMs = 2_000 } = {}) {
  return service.call(async ({ store }) => {
    const root = await store.runs.require(id);
    const cipher = await stackCipher(store, await store.stacks.get(root.stackId));
    const caller = { mayPreview, originIn: () => ({ author: 'ana' }), announce: async () => {} };
    const assumed = () => store.runs.getMany(root.assumes ?? []);
    const walk = await action({ store, root, cipher, caller, nowMs: service.nowMs }, assumed);
    return reportOn(store, walk, mayPreview, service.nowMs);
  }, afterMs);
}

async function walked(service, root, options = {}) {
  let answer = await onWalk(service, root, advanceWalk, options);
  while (answer.status === 'running') answer = await onWalk(service, root, advanceWalk, options);
  const eventsOf = (run) =>
    run
      ? service.call(async ({ store }) => (await readEventPage(store, await store.runs.require(run.id), 0)).events)
      : [];
  const effects = [];
  for (const each of answer.stacks)
    effects.push(effectOf(each, await eventsOf(each.run), await eventsOf(each.baseline)));
  const report = { ...answer, effects };
  const of = Object.fromEntries(effects.map((effect) => [effect.stack.project, effect]));
  const said = Object.fromEntries(effects.map((effect) => [effect.stack.project, describeEffect(effect)]));
  return { ...report, of, said, text: renderDownstream(report, withoutColor).join('\n') };
}

const downstream = async (service, project, program, options = {}) =>
  walked(service, await previewOf(service, project, program, options), options);
const steps = (list) => list.map(({ action, urn }) => `${action} ${urn.split('::').at(-1)}`);
const previewsIn = (service, project) =>
  [...service.runs.values()].filter(
    (run) => run.stack.project === project && run.downstream && !run.downstream.isBaseline,
  );

const NET = { outputs: { subnet: 'a', zone: 'z' } };
const APP = reading(['net'], { db: db({ 'fn::default': ['${net.outputs.subnet}', 'none'] }) }, { host: '${db.id}' });
const WEB = reading(['app'], { page: data('${app.outputs.host}') });

it('shows that renaming an output replaces a database, carries the unknown on, and changes nothing', async () => {
  const service = await estate({
    net: NET,
    app: APP,
    web: WEB,
    other: reading(['net'], { it: data('${net.outputs.zone}') }),
  });
  await service.add('app', 'follow', { on: 'upstream' });
  const stored = () =>
    JSON.stringify(
      ['net', 'app', 'web'].flatMap((each) => [
        service.world.table.get({ pk: `stack#id-${each}`, sk: 'stack' }),
        service.world.table.get({ pk: `trigger#stack#id-${each}`, sk: 'automation' }),
      ]),
    );
  await service.pass(thenMs);
  const [before, published] = [stored(), service.published.length];
  const report = await downstream(service, 'net', { outputs: { subnetId: 'a', zone: 'z' } });
  expect(report.said).toEqual({ app: '1 to replace', web: '1 to update' });
  expect(report.of.app.reads).toMatchObject([
    { stack: 'acme/net/dev', outputs: [{ name: 'subnet', change: 'removed' }] },
  ]);
  expect(report.text).toContain('Reads from acme/app/dev: host (known after apply)');
  expect(summarize(report)).toBe('2 stacks would change (in all, 1 to update, 1 to replace)');
  expect(hasFailed(report)).toBe(false);
  await service.pass();
  expect(before).toContain('"version');
  expect([stored(), service.published.length, service.triggered]).toEqual([before, published, []]);

  for (const { id } of [report.of.app.run, report.of.app.baseline]) {
    const applied = await service.run('app', APP, { work: { mode: 'apply', plan: id }, thenMs });
    expect(await service.said(applied)).toContain(`This stack has no plan from run ${id}`);
  }
});

it('previews the foot of a diamond once, with both sides, however long one of them is', async () => {
  const relay = (from) => reading([from], {}, { subnet: `\${${from}.outputs.subnet}` });
  const foot = reading(['net', 'left', 'right'], {
    it: data('${net.outputs.subnet}${left.outputs.subnet}${right.outputs.subnet}'),
  });
  const service = await estate({ net: NET, left: relay('net'), mid: relay('net'), right: relay('mid'), foot });
  const report = await downstream(service, 'net', { outputs: { subnet: 'b' } });
  expect(report.effects.at(-1).caused[0].changes).toContainEqual({ path: ['input'], before: 'aaa', after: 'bbb' });
  expect(previewsIn(service, 'foot')).toHaveLength(1);
});

describe('a cycle', () => {
  const ring = (from, value) => reading([from], { it: data(`\${${from}.outputs.out}`) }, { out: value });
  const cycle = (first, second) =>
    estate([
      ['a', { outputs: { out: 'x' } }],
      ['b', second],
      ['a', first],
    ]);

  it('comes back to the changed program, and ends when the outputs settle', async () => {
    const service = await cycle(ring('b', 'x'), ring('a', '${a.outputs.out}'));
    await service.run('below', reading(['b'], { it: data('${b.outputs.out}') }), { thenMs });
    const report = await downstream(service, 'a', ring('b', 'y'));
    expect(report.said).toEqual({ a: '1 to update', b: '1 to update', below: '1 to update' });
    expect(report.of.a.outputs).toEqual({});
    expect(['a', 'b', 'below'].map((each) => previewsIn(service, each).length)).toEqual([1, 1, 1]);
  });

  it('says so if they never do', async () => {
    const service = await cycle(ring('b', 'x'), ring('a', '${a.outputs.out}'));
    const report = await downstream(service, 'a', ring('b', '${b.outputs.out}!'));
    expect(report.text).toContain('still changing after 3 previews');
    expect(previewsIn(service, 'b')).toHaveLength(3);
  });
});

it("tells a stack's staleness from the change, and does not pass it off as the change further down", async () => {
  const both = { zone: '${net.outputs.zone}', subnet: '${net.outputs.subnet}' };
  const resources = (from) => ({ stale: data(`\${${from}.outputs.zone}`), hit: data(`\${${from}.outputs.subnet}`) });
  const service = await estate([
    ['net', NET],
    ['app', reading(['net'], { ...resources('net'), mixed: data(both) }, both)],
    ['web', reading(['app'], resources('app'))],
    ['far', reading(['app'], { stale: data('${app.outputs.zone}') })],
    ['net', { outputs: { subnet: 'a', zone: 'moved' } }],
  ]);
  const { of, text } = await downstream(service, 'net', { outputs: { subnet: 'b', zone: 'moved' } });
  expect([of.app.caused, [...of.app.altered], of.app.own].map(steps)).toEqual([
    ['update hit', 'update mixed'],
    ['update mixed'],
    ['update stale'],
  ]);
  expect([of.web.caused, of.web.own].map(steps)).toEqual([['update hit'], ['update stale']]);
  expect(Object.keys(of)).toEqual(['app', 'web']);
  expect(text).toMatch(/Would change anyway, from drift or staleness:\n.* "stale": update/);

  const reverted = await downstream(service, 'net', { outputs: { subnet: 'b', zone: 'z' } });
  expect(steps(reverted.of.app.averted)).toEqual(['update stale']);
});

it('says why a stack would fail, whether it fails anyway, and what could not be previewed', async () => {
  const needs = (name) =>
    reading(['net'], { it: data(['${net.outputs.subnet}', `\${net.outputs.${name}}`]) }, { host: 'h' });
  const service = await estate([
    ['net', { outputs: { ...NET.outputs, old: 1 } }],
    ['app', needs('zone')],
    ['web', WEB],
    ['rotten', needs('old')],
    ['foreign', APP],
    ['net', NET],
  ]);
  await service.edit('foreign', { deployed: undefined });
  const report = await downstream(service, 'net', { outputs: { subnet: 'b' } });
  expect(report.effects.map(({ stack, verdict, skipped }) => `${stack.project} ${skipped ?? verdict}`)).toEqual([
    'app breaks',
    'web blocked',
    'foreign no-program',
    'rotten broken',
  ]);
  expect(report.of.app.diagnostics[0].summary).toContain('zone');
  expect(hasFailed(report)).toBe(true);
  expect(hasFailed(await downstream(service, 'net', { outputs: { subnet: 'b', zone: 'z' } }))).toBe(false);
  const destroy = await downstream(service, 'net', NET, { work: { kind: 'destroy' } });
  expect(destroy.of.app).toMatchObject({
    verdict: 'breaks',
    reads: [{ outputs: [{ change: 'removed' }, { change: 'removed' }] }],
  });
});

it('takes an error for the same one although its request id differs', () => {
  const failed = { result: { status: 'failed' } };
  const entry = { reads: [], unplanned: [], run: failed, baseline: failed };
  const said = (summary, name?) => [
    {
      type: 'diagnostic',
      diagnostic: { severity: 'error', summary, urn: name && `urn:pulumi:dev::app::a:b:C::${name}` },
    },
  ];
  const verdicts = [
    effectOf(entry, said('Denied, request abc', 'db'), said('Denied, request def', 'db')),
    effectOf(entry, said('Denied, request 7f3a'), said('Denied, request 91bc')),
    effectOf(entry, said('Denied', 'db'), said('Denied', 'cache')),
    effectOf(entry, said('No such output'), said('Denied')),
  ].map(({ verdict }) => verdict);
  expect(verdicts).toEqual(['broken', 'broken', 'breaks', 'breaks']);
});

it('gives a planned secret only to the stacks that are granted it, and shows it nowhere', async () => {
  const net = (password, subnet: unknown = 'a') => ({ outputs: { subnet, password: { 'fn::secret': password } } });
  const service = await estate({ net: net('first-password-1'), app: APP });
  await service.grant('net', { secretReaders: { 'acme/vault/dev': true } });
  await service.run('vault', reading(['net'], { it: data('${net.outputs.password}') }), { thenMs });
  const report = await downstream(service, 'net', net('second-password-2'));
  expect(report.said).toEqual({ vault: '1 to update' });
  expect(JSON.stringify(report)).not.toMatch(/-password-/);

  const hidden = await downstream(service, 'net', net('first-password-1', { 'fn::secret': 'a' }));
  expect(hidden.of.app).toMatchObject({ verdict: 'breaks', reads: [{ outputs: [{ change: 'withheld' }] }] });
  expect(hidden.text).toContain('--secret-reader acme/app/dev');
});

it('only counts a stack that the caller may not preview, and goes no further', async () => {
  const service = await estate({ net: NET, app: APP, web: WEB });
  const report = await downstream(service, 'net', { outputs: {} }, { mayPreview: ({ project }) => project !== 'app' });
  expect(report).toMatchObject({ status: 'done', hidden: 1, effects: [] });
  expect([...service.runs.values()].filter((run) => run.downstream)).toEqual([]);
});

it('runs no program with more access than the code that has planned its inputs', async () => {
  const service = await estate({ net: NET, app: APP, web: WEB });
  const accesses = async (options) => {
    const { effects } = await downstream(service, 'net', { outputs: {} }, options);
    return effects.map(({ run, baseline }) => [run, baseline].map(({ id }) => service.runs.get(id).maxAccess).join());
  };
  expect(await accesses({})).toEqual(['deploy,deploy', 'deploy,deploy']);
  expect(await accesses({ origin: { previewOnly: true } })).toEqual(['preview,preview', 'preview,preview']);
  await service.edit('app', { settings: { approval: 'all' } });
  expect((await accesses({}))[1]).toBe('propose,propose');
});

it('walks from the plans that a preview assumes too, and previews its own change again with what lies between', async () => {
  const service = await estate({ net: NET, app: APP, web: WEB });
  const net = await previewOf(service, 'net', { outputs: { subnet: 'b' } });
  const changed = reading(['app'], { page: data('${app.outputs.host}'), added: db('${app.outputs.host}') });
  const { of } = await downstream(service, 'web', changed, { fields: { assumes: [net.id] } });
  expect(steps(of.app.caused)).toEqual(['replace db']);
  expect(steps(of.web.caused)).toEqual(['create added', 'update page']);
});

it('starts nothing twice if its record is lost, and nothing more once it is cancelled or abandoned', async () => {
  const service = await estate({ net: NET, app: APP, web: WEB });
  const root = await previewOf(service, 'net', { outputs: {} });
  const crash = (context, assumed) => {
    const { store } = context;
    const open = (kind) =>
      kind === WalkStore ? { read: async () => undefined, replace: async () => true } : store.open(kind);
    return advanceWalk(
      {
        ...context,
        store: new Proxy(store, {
          get: (_, key) => (key === 'open' ? open : (store[key]?.bind?.(store) ?? store[key])),
        }),
      },
      assumed,
    );
  };
  await onWalk(service, root, crash);
  await onWalk(service, root, advanceWalk, { afterMs: 200_000 });
  expect(previewsIn(service, 'app')).toHaveLength(1);
  const look = ({ store, cipher }) => store.open(WalkStore).read(cipher, root.id);
  expect(await onWalk(service, root, look)).toMatchObject({ status: 'abandoned' });
  await onWalk(service, root, cancelWalk);
  const report = await walked(service, root);
  expect([report.status, report.said, hasFailed(report)]).toEqual([
    'cancelled',
    { app: 'its preview did not finish' },
    true,
  ]);
  expect(previewsIn(service, 'web')).toEqual([]);
});

it('stops a preview that nobody has asked after for two minutes', async () => {
  const service = await estate({ net: NET, app: APP });
  const root = await previewOf(service, 'net', { outputs: {} });
  await onWalk(service, root, (context, assumed) =>
    advanceWalk({ ...context, nowMs: context.nowMs - 121_000 }, assumed),
  );
  expect(await service.said(previewsIn(service, 'app')[0])).toContain('the command that started it has gone');
});

it('fits any number of stacks into a comment, the gravest first', async () => {
  const service = await estate({ net: NET, app: APP, web: WEB });
  const report = await downstream(service, 'net', { outputs: {} });
  const big = { ...report.of.web, caused: Array(300).fill(report.of.web.caused[0]) };
  const effects = [...Array(199).fill(big), report.of.app];
  const lines = renderMarkdown({ diagnostics: [], downstream: downstreamComment({ ...report, effects }) });
  expect(Buffer.byteLength(lines.join('\n'))).toBeLessThan(MAX_COMMENT_LENGTH);
  expect(lines.find((line) => line.startsWith('####'))).toBe('#### Downstream `acme/app/dev`: 1 to replace');
  expect(lines.at(-1)).toMatch(/^Left out for length: \d+ more downstream stacks/);
});
