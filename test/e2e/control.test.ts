// Queueing, watching, cancelling, freezing, and a provider's crash. The queues repeat and reorder messages
// throughout, as SQS may.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { callsIn, chain, fixtures, isChange, runIn, thing, until } from '../crash/stack.ts';
import { type Service, startService } from '../support/service.ts';

let service: Service;
beforeAll(async () => {
  service = await startService({ args: ['--queue-chaos', 'control'] });
});
afterAll(() => service.stop());

it.concurrent('runs a busy stack in order, and says whom each run waits for', async (test) => {
  const stack = await fixtures(test).stack(service, { a: thing({ value: 0 }) });
  const release = stack.cloud.hold('create', 'a');
  const ids = [];
  for (const value of [1, 2, 3]) {
    stack.declare({ a: thing({ value }) });
    ids.push(await stack.detach('up'));
  }
  stack.declare({ a: thing({ value: 4 }) });
  const last = stack.start(['up', '--yes']);
  await last.printed(new RegExp(`Waiting for run ${ids[0]} \\(up by admin.* and 2 more`));
  const [impatient] = await Promise.all([stack.run(['up', '--yes', '--no-wait']), stack.ok(['cancel', ids[2]])]);
  expect(impatient).toMatchObject({ code: 1, stderr: expect.stringContaining(`busy with run ${ids[0]}`) });

  release();
  expect((await last.done).code).toBe(0);
  const changes = stack.cloud.calls().filter(isChange);
  expect(changes.map(({ values }) => values.value)).toEqual([1, 2, 4]);
});

it.concurrent('goes on without its CLI, exports what it has so far, and is watched with nothing missed', async (test) => {
  const stack = await fixtures(test).stack(service, chain(4, thing()));
  const releases = ['link1', 'link3'].map((name) => stack.cloud.hold('create', name));
  const up = stack.start(['up', '--yes']);
  await up.printed(/"link1": creating/);
  up.child.kill('SIGHUP');
  await up.done;
  releases[0]();

  const watch = stack.start(['watch', '--json']);
  await watch.printed(/apply_start.*link3|link3.*apply_start/);
  expect(await stack.state()).toMatchObject({ names: ['link0', 'link1', 'link2'], inDoubt: ['link3'] });
  releases[1]();
  const { code, stdout } = await watch.done;
  const creates = ['create link0', 'create link1', 'create link2', 'create link3'];
  expect([code, callsIn(stdout, 'apply_start'), callsIn(stdout, 'apply_complete')]).toEqual([0, creates, creates]);
});

it.concurrent.for(['cancel', 'Ctrl-C'])(
  'on %s lets the step in flight finish, and starts no other',
  async (how, test) => {
    const stack = await fixtures(test).stack(service, chain(2, thing()));
    const release = stack.cloud.hold('create', 'link0');
    const up = stack.start(['up', '--yes', '--json']);
    await up.printed(/apply_start/);
    if (how === 'cancel') await stack.ok(['cancel']);
    else up.child.kill('SIGINT');
    await until(async () => (await stack.info()).queue[0].cancel);
    release();

    const { code, stdout } = await up.done;
    expect([code, runIn(stdout).status, stack.cloud.changes()]).toEqual([1, 'cancelled', ['create link0']]);
    expect(await stack.state()).toMatchObject({ records: [{ id: stack.cloud.names()[0] }], doubts: [] });
  },
);

it.concurrent('on cancel --now stops the provider, and records what it returns', async (test) => {
  const stack = await fixtures(test).stack(service, {
    half: thing({ name: 'half' }),
    unmade: thing({ onCreate: 'hang' }),
  });
  stack.cloud.delayAnswers(100_000);
  const up = stack.start(['up', '--yes', '--json']);
  await Promise.all([until(() => stack.cloud.get('half')), stack.inside('create', 'unmade')]);
  await stack.ok(['cancel', '--now']);

  expect(runIn((await up.done).stdout).status).toBe('cancelled');
  expect(await stack.state()).toMatchObject({
    records: [{ id: 'half', initErrors: [expect.any(String)] }],
    // Stopped with nothing to show, it may have been in the very request that makes it.
    doubts: [expect.anything()],
  });
});

it.concurrent('on cancel --now ends a provider that goes on, and leaves its create in doubt', async (test) => {
  const stack = await fixtures(test).stack(service, { half: thing({ name: 'half' }) });
  await stack.ok(['env', 'set', 'TOY_IGNORES_CANCEL', '1']);
  stack.cloud.delayAnswers(100_000);
  const up = stack.start(['up', '--yes', '--json']);
  await until(() => stack.cloud.get('half'));
  await stack.ok(['cancel', '--now']);

  expect(runIn((await up.done).stdout).status).toBe('cancelled');
  expect(await stack.state()).toMatchObject({ records: [], doubts: [expect.anything()] });
});

it.concurrent('refuses every change to a frozen stack, even one that was queued, unless overridden', async (test) => {
  const stack = await fixtures(test).stack(service, { a: thing({ name: 'a' }) });
  const release = stack.cloud.hold('create', 'a');
  await stack.detach('up');
  const queued = stack.start(['destroy', '--yes']);
  await Promise.all([queued.printed(/Waiting for run/), stack.inside('create', 'a')]);
  await stack.ok(['stack', 'freeze', '--reason', 'launch week']);
  release();

  const frozen = { code: 1, stderr: expect.stringContaining('frozen by admin: launch week') };
  expect(await queued.done).toMatchObject(frozen);
  const [{ urn }] = (await stack.state()).records;
  const tries = [['up', '--yes'], ['state', 'untaint', urn], ['preview']].map((args) => stack.run(args));
  expect(await Promise.all(tries)).toMatchObject([frozen, frozen, { code: 0 }]);

  stack.declare({ a: thing({ name: 'a', value: 1 }) });
  await stack.ok(['up', '--yes', '--override-freeze']);
  await stack.ok(['stack', 'unfreeze']);
  await stack.ok(['destroy', '--yes']);
  expect(stack.cloud.changes()).toEqual(['create a', 'update a', 'delete a']);
});

it.concurrent('acts once on each message that comes twice', async (test) => {
  const stack = await fixtures(test).stack(service, chain(12, thing({ delayMs: 20 })));
  const names = Array.from({ length: 12 }, (_, link) => `link${link}`);
  const changes = [...names.map((name) => `create ${name}`), ...names.toReversed().map((name) => `delete ${name}`)];
  const stdout = (await stack.ok(['up', '--yes', '--json'])) + (await stack.ok(['destroy', '--yes', '--json']));
  expect([stack.cloud.changes(), callsIn(stdout, 'apply_complete')]).toEqual([changes, changes]);
  // A run has few tickets, so it may take more runs before one of them has reached two workers.
  await until(async () => {
    const lines = readFileSync(join(service.data, 'logs/worker.log'), 'utf8').split('\n');
    const tickets = lines
      .filter((line) => line.includes('working a ticket'))
      .map((line) => JSON.parse(line.slice(line.indexOf('{'))))
      .map(({ runId, ticket }) => `${runId} ${ticket}`);
    if (new Set(tickets).size < tickets.length) return true;
    await stack.ok(['preview']);
    return false;
  });
});

it.concurrent('never overlaps two ups', async (test) => {
  const names = Array.from({ length: 6 }, (_, index) => `t${index}`);
  const valueAt = (index: number) => (index > 1 ? `\${t${index - 2}.id}` : 0);
  const resources = names.map((name, index) => [name, thing({ delayMs: 100, value: valueAt(index) })]);
  const stack = await fixtures(test).stack(service, Object.fromEntries(resources));
  await stack.ok(['plugin', 'install']);
  const up = async () => callsIn(await stack.ok(['up', '--yes', '--json']), 'apply_complete').length;
  expect((await Promise.all([up(), up()])).sort()).toEqual([0, 6]);
  expect(stack.cloud.changes().sort()).toEqual(names.map((name) => `create ${name}`));
});

it.concurrent('never repeats a create in which the provider crashed, and names the command that settles it', async (test) => {
  const { run, ok, cloud } = await fixtures(test).stack(service, {
    a: thing(),
    b: thing({ name: 'b', value: 'one' }, { dependsOn: ['${a}'] }),
    c: thing({ value: '${b.id}' }),
  });
  cloud.failOnce('create', 'b', 'crash-after');
  const { code, stdout, stderr } = await run(['up', '--yes']);
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/toy.*in doubt.*updraft state resolve/s)]);
  expect(JSON.parse(await ok(['stack', 'export'])).deployment.pending_operations).toMatchObject([
    { type: 'creating', resource: { urn: expect.stringMatching(/::b$/) } },
  ]);
  expect((await run(['up', '--yes'])).code).toBe(1);
  expect(cloud.changes()).toEqual(['create a', 'create b']);

  expect(await ok(['stack'])).toMatch(/"b": in doubt.*value: "one".*`updraft state resolve`/s);
  const unasked = await run(['state', 'resolve', '--yes']);
  expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was decided') });
  expect(unasked.stdout).toMatch(/"b": found as planned.*planned +there.*value +"one" +"one"/s);
  expect(await ok(['state', 'resolve', '--json'])).toMatch(/"type":"in_doubt".*"status":"found","looked_by":"name"/);
  await ok(['state', 'resolve', '--as-found']);
  await ok(['up', '--yes']);
  expect(cloud.changes()).toEqual(['create a', 'create b', 'create c']);
});
