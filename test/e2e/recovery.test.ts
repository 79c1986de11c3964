// A run, with one of its real processes killed or paused at a chosen point. test/crash does the same at random.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { descendantsOf, signal } from '../crash/processes.ts';
import { callsIn, chain, fixtures, pause, runIn, thing, until } from '../crash/stack.ts';
import { type Service, startService } from '../support/service.ts';
import { describeWith } from '../support/tools.ts';

describeWith(['time'], 'recovery', () => {
  let shared: Service;
  beforeAll(async () => {
    shared = await startService();
  });
  afterAll(() => shared.stop());

  async function killAll(service: Service, victim: string) {
    for (const each of await descendantsOf(service.pid)) if (each.role === victim) signal(each, 'SIGKILL');
  }

  it.concurrent('frees the lock of a dead worker, and holds its creates in doubt until they are resolved', async (test) => {
    const service = await fixtures(test).service();
    const program = {
      slow: thing({ name: 'slow' }),
      nap: pause(3),
      made: thing({ name: 'made-1' }),
      dependent: thing({ name: 'dependent', value: '${made.url}' }),
    };
    const stack = await fixtures(test).stack(service, program);
    const release = stack.cloud.hold('create', 'slow');
    stack.cloud.delayAnswers(100_000);
    const first = stack.start(['up', '--yes']);
    await Promise.all([
      first.printed(/"nap": creating/),
      stack.inside('create', 'slow'),
      until(() => stack.cloud.get('made-1')),
    ]);
    const { provider } = await stack.processesOf(await stack.inside('create', 'slow'));
    await killAll(service, 'worker');
    signal(provider, 'SIGKILL');
    stack.cloud.delayAnswers(0);
    release();

    stack.declare({ ...program, other: thing({ name: 'other' }) });
    const second = await stack.run(['up', '--yes']);
    expect(await first.done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/"made": Its create was cut off/),
    });
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('The run is incomplete') });
    expect(stack.cloud.changes().sort()).toEqual(['create made', 'create other', 'create slow']);
    const shown = /"made": in doubt.*\n.*created with:\n +name: "made-1"/;
    const [preview, page] = await Promise.all([stack.run(['preview', '--expect-no-changes']), stack.ok(['stack'])]);
    expect(preview.stderr).toMatch(shown);
    expect(preview.stderr.match(/updraft state resolve/g)).toHaveLength(1);
    expect(preview.stderr).toContain('No changes were expected, and a resource is in doubt');
    expect(page).toMatch(shown);
    // A sleep leaves nothing behind, so it is never in doubt.
    expect(page).not.toMatch(/"nap": in doubt/);
    expect(page).toMatch(/Lock: +free/);

    stack.cloud.failOnce('read', 'made');
    const unread = await stack.run(['state', 'resolve', 'made', '--id', 'made-1']);
    expect(unread).toMatchObject({ code: 1, stderr: expect.stringMatching(/still in doubt.*by hand/s) });
    const wrong = await stack.run(['state', 'resolve', 'made', '--id', 'made-2']);
    expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('No resource has that id') });
    await Promise.all([
      stack.ok(['state', 'resolve', 'made', '--id', 'made-1']),
      stack.ok(['state', 'resolve', 'slow', '--absent']),
    ]);
    stack.declare({ ...program, other: thing({ name: 'other' }) });
    const done = callsIn(await stack.ok(['up', '--yes', '--json']), 'apply_complete');
    expect(done.sort()).toEqual(['create dependent', 'create slow']);
    expect(stack.cloud.names()).toEqual(['dependent', 'made-1', 'other', 'slow']);
  });

  it.concurrent('reads, and tries again, an update and a delete whose provider was killed', async (test) => {
    const stack = await fixtures(test).stack(shared, { kept: thing({ value: 1 }), removed: thing() });
    await stack.ok(['up', '--yes', '--skip-preview']);
    stack.declare({ kept: thing({ value: 2 }) });
    const calls = [['update', 'kept'] as const, ['delete', 'removed'] as const];
    const releases = calls.map(([operation, name]) => stack.cloud.hold(operation, name));
    const up = stack.start(['up', '--yes', '--skip-preview', '--json']);
    for (const [index, [operation, name]] of calls.entries()) {
      signal((await stack.processesOf(await stack.inside(operation, name))).provider, 'SIGKILL');
      await stack.inside(operation, name, 1);
      releases[index]();
    }
    const { code, stdout } = await up.done;
    expect([code, callsIn(stdout, 'apply_complete')]).toEqual([0, ['update kept', 'delete removed']]);
    expect(stack.cloud.calls('read').map(({ resource }) => resource)).toEqual(['kept', 'removed']);
    expect(stack.cloud.names().map((name) => stack.cloud.get(name).value)).toEqual([2]);
  });

  it.concurrent('goes on under another coordinator, and repeats nothing', async (test) => {
    const stack = await fixtures(test).stack(shared, chain(8, thing({ delayMs: 300 })));
    const up = stack.start(['up', '--yes', '--json']);
    const hasCrashed = () =>
      shared.invocations().some((each) => each.function === 'coordinator' && each.outcome === 'crashed');
    // A coordinator that is only waiting has exited, so one kill may hit nothing.
    for (let link = 1; link < 8 && !hasCrashed(); link += 2) {
      await stack.inside('create', `link${link}`);
      if (!hasCrashed()) await killAll(shared, 'coordinator');
    }
    const { code, stdout } = await up.done;
    const creates = Array.from({ length: 8 }, (_, link) => `create link${link}`);
    expect([code, hasCrashed()]).toEqual([0, true]);
    expect([stack.cloud.changes(), callsIn(stdout, 'apply_complete')]).toEqual([creates, creates]);
  });

  it.concurrent('goes on after the whole service is killed, with the same CLI watching', async (test) => {
    const service = await fixtures(test).service();
    const stack = await fixtures(test).stack(service, chain(3, thing({ value: 1 })));
    await stack.ok(['up', '--yes', '--skip-preview']);
    stack.declare(chain(3, thing({ value: 2 })));
    const release = stack.cloud.hold('update', 'link1');
    const up = stack.start(['up', '--yes', '--skip-preview', '--json']);
    await stack.inside('update', 'link1');
    await service.kill();
    await fixtures(test).service({ data: service.data, args: ['--port', new URL(service.url).port] });
    release();

    const { stdout } = await up.done;
    expect(runIn(stdout).status).toBe('succeeded');
    expect(callsIn(stdout, 'apply_complete')).toEqual(['update link0', 'update link1', 'update link2']);
    expect(stack.cloud.changes().slice(3)).toEqual(['update link0', 'update link1', 'update link1', 'update link2']);
  });

  it.concurrent('adopts a result that comes late, or names it as an orphan if it was resolved meanwhile', async (test) => {
    const stack = await fixtures(test).stack(shared, { awaited: thing(), abandoned: thing() });
    const releases = ['awaited', 'abandoned'].map((name) => stack.cloud.hold('create', name));
    const up = stack.start(['up', '--yes']);
    const [awaited, abandoned] = await Promise.all(
      ['awaited', 'abandoned'].map((name) => stack.inside('create', name)),
    );
    // The two are sent together.
    expect(abandoned.pid).toBe(awaited.pid);
    const { worker } = await stack.processesOf(awaited);
    signal(worker, 'SIGSTOP');
    // Unlike any other, a paused process would outlive its service.
    test.onTestFinished(() => void signal(worker, 'SIGCONT'));
    for (const release of releases) release();
    expect((await up.done).stderr).toMatch(/"awaited": Its create was cut off/);
    await stack.ok(['state', 'resolve', 'abandoned', '--absent']);

    const ended = () => shared.invocations().filter(({ pid }) => pid === worker.pid).length;
    const before = ended();
    signal(worker, 'SIGCONT');
    await until(() => ended() > before);
    const next = await stack.run(['up', '--yes']);
    expect(next).toMatchObject({ code: 0, stderr: expect.stringMatching(/"awaited" is no longer in doubt/) });
    expect(next.stderr).toContain(`"${abandoned.values.name}" exists and is not in the state`);
    expect(stack.cloud.changes().sort()).toEqual(['create abandoned', 'create abandoned', 'create awaited']);
    const { records, doubts } = await stack.state();
    expect([...records.map(({ id }) => id), abandoned.values.name].sort()).toEqual(stack.cloud.names());
    expect(doubts).toEqual([]);
  });
});
