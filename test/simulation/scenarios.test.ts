// Faults that the simulator has found, each told as a story of its own so that no change to the seeds can lose it.
// Every check of the simulator runs throughout, and each story must converge afterwards.
import { describe, expect, test } from 'vitest';
import { PACES } from '../../lib/model/limits.ts';
import { PARTITIONS } from '../../lib/model/topology.ts';
import { newestWithProgram } from '../../lib/runs/past-programs.ts';
import type { Design } from './design.ts';
import { design, idOf, scenario, statusOf, up, urn, withFaults } from './scenario.ts';
import { Simulation } from './simulation.ts';
import { STACK_ID } from './world.ts';

describe('nothing is forgotten or deleted by mistake', () => {
  scenario('a resource whose delete failed is not looked for in the region that it moves to', async (simulation) => {
    const inRegion = (region) =>
      design(
        { label: 'p', kind: 'provider', properties: { region } },
        { label: 'a', provider: 'p', options: { deleteBeforeReplace: true } },
      );
    await up(simulation, inRegion('north'));
    const run = await withFaults(simulation, { 'delete a': 'provider error' }, () => up(simulation, inRegion('south')));
    expect(statusOf(run)).toBe('failed');
    return inRegion('south');
  });

  scenario('a resource that turns into a `get` under another name is let go, not deleted', async (simulation) => {
    await up(simulation, design({ label: 'a' }, { label: 'rider', deletedWith: 'a' }));
    const [id, riderId] = [idOf(simulation, 'a'), idOf(simulation, 'rider')];
    const reading = design({ label: 'b', get: id });
    const run = await up(simulation, reading, {}, 'plan-and-apply');
    expect(run.end.result.counts).toEqual({ forget: 1, delete: 1 });
    expect([id, riderId].map((each) => simulation.cloud.things.has(each))).toEqual([true, false]);
    return reading;
  });

  scenario('a rename that keeps `import` does not delete what it has just imported', async (simulation) => {
    const { id } = simulation.cloud.create({ region: 'north', properties: { key: 'v1', value: 'v1' } });
    await up(simulation, design({ label: 'a', options: { import: id } }));
    const run = await up(simulation, design({ label: 'b', options: { import: id } }));
    expect(run.errors).toEqual([expect.stringContaining('the state has it already')]);
    expect(simulation.cloud.things.has(id)).toBe(true);
    return design({ label: 'b', options: { import: id, aliases: [urn('a')] } });
  });

  test.for([false, true])('no resource that turns into a `get` is deleted unseen (hosted: %s)', async (hosted) => {
    const story = async (simulation) => {
      const a = (key) => ({ label: 'a', properties: { key }, options: { deleteBeforeReplace: true } });
      await up(simulation, design(a('v1'), { label: 'b', properties: { key: `\${a.id}` } }));
      const { id } = simulation.cloud.create({ region: 'north', properties: { key: 'v1', value: 'v1' } });
      const run = await up(simulation, design(a('v2'), { label: 'b', get: id, dependsOn: ['a'] }), {}, 'preview');
      // Only a YAML program can be asked what is to come.
      if (hosted) expect(run.end.result.counts).toEqual({ replace: 1, delete: 1 });
      else expect(run.errors).toEqual([expect.stringContaining('it says `get`')]);
    };
    expect(await new Simulation(0, undefined, { hosted }).play(story)).toBeUndefined();
  });

  test.for([false, true])('no default provider serves a stack that forbids it (hosted: %s)', async (hosted) => {
    const story = async (simulation) => {
      const named = [
        { label: 'p', kind: 'provider', properties: { region: 'south' } },
        { label: 'a', provider: 'p' },
      ];
      const forbidding = (noDefaults, ...more) => {
        const program = design(...named, ...more);
        return { ...program, config: { ...program.config, noDefaults } };
      };
      expect(statusOf(await up(simulation, forbidding('["*"]')))).toBe('succeeded');
      for (const list of ['["*"]', '["mock", "sim"]']) {
        const { errors } = await up(simulation, forbidding(list, { label: 'b' }));
        expect(errors).toEqual([expect.stringContaining('forbids the default provider of sim')]);
      }
      expect(simulation.cloud.things.size).toBe(1);
      expect(statusOf(await up(simulation, forbidding('["mock"]', { label: 'b' })))).toBe('succeeded');
    };
    expect(await new Simulation(0, undefined, { hosted }).play(story)).toBeUndefined();
  });

  scenario('a narrowed run keeps the old copy that a resource left out would be deleted with', async (simulation) => {
    const withKey = (key) =>
      design({ label: 'a', properties: { key } }, { label: 'b', deletedWith: 'a', options: { protect: true } });
    await up(simulation, withKey('v1'));
    expect(statusOf(await up(simulation, withKey('v2'), { excludes: [urn('b')] }))).toBe('succeeded');
    expect(simulation.cloud.things.has(idOf(simulation, 'b'))).toBe(true);
    return withKey('v2');
  });

  scenario(
    'a retained resource does not hide what would be deleted with it from a delete-first',
    async (simulation) => {
      const withKey = (key) =>
        design(
          { label: 'a', properties: { key }, options: { deleteBeforeReplace: true } },
          { label: 'b', deletedWith: 'a', options: { retainOnDelete: true } },
          { label: 'c', deletedWith: 'b', options: { protect: true } },
        );
      await up(simulation, withKey('v1'));
      expect((await up(simulation, withKey('v2'), {}, 'apply')).errors).toEqual([
        expect.stringContaining('is protected'),
      ]);
      return withKey('v2');
    },
  );

  scenario('an old copy stays ahead of its users when a run rewrites only theirs', async (simulation) => {
    const program = (key, value) =>
      design(
        { label: 'a', properties: { key } },
        { label: 'b', properties: { value: '${a.id}' } },
        { label: 'c', dependsOn: ['b'], properties: { value } },
      );
    await up(simulation, program('v1', 'v1'));
    await withFaults(simulation, { 'update b': 'provider error' }, () => up(simulation, program('v2', 'v1')));
    await up(simulation, program('v2', 'v2'), { targets: [urn('c')] });
    return design();
  });

  scenario('a resource made in a new copy is not taken to end with the old one', async (simulation) => {
    const [a, b] = [
      { label: 'a', properties: { key: 'v2' } },
      { label: 'b', properties: { value: '${a.id}' } },
    ];
    await up(simulation, design({ label: 'a' }, b));
    await withFaults(simulation, { 'update b': 'provider error' }, () => up(simulation, design(a, b)));
    await up(simulation, design(a, b, { label: 'c', dependsOn: ['b'], deletedWith: 'a' }), { targets: [urn('c')] });
    return design(a, b);
  });
});

describe('an apply keeps to its plan', () => {
  scenario('a dependent that is deleted ahead and then waits on a doubt is shown as deleted', async (simulation) => {
    const a = (key) => ({ label: 'a', properties: { key }, options: { deleteBeforeReplace: true } });
    const b = { label: 'b', properties: { key: '${a.id}' } };
    await up(simulation, design(a('v1'), b));
    await withFaults(simulation, { 'create x': 'provider crash' }, () =>
      up(simulation, design(a('v1'), b, { label: 'x' })),
    );
    const blocked = design(a('v2'), { label: 'x' }, { ...b, dependsOn: ['x'] });
    const { events } = await up(simulation, blocked);
    expect(events.plan.some((event) => event.urn === urn('b') && event.action === 'delete')).toBe(true);
    return blocked;
  });

  scenario(
    'a replacement that shrinks to nothing keeps its ignored values, and its users allow for that',
    async (simulation) => {
      const program = (value) => {
        const { entries, config } = design(
          { label: 'a', properties: { value }, options: { replaceOnChanges: ['value'], deleteBeforeReplace: false } },
          {
            label: 'b',
            package: 'tf-mock',
            properties: { key: '${a.key}', value },
            options: { ignoreChanges: ['value'] },
          },
          { label: 'c', properties: { value: '${b.value}' } },
        );
        return { entries, config, packages: ['sim', 'tf-mock'] } satisfies Design;
      };
      await up(simulation, program('v1'));
      expect(statusOf(await up(simulation, program('v2')))).toBe('succeeded');
      return program('v2');
    },
  );

  scenario('a delete-first replacement knows a dependent by its alias', async (simulation) => {
    const a = (key) => ({ label: 'a', properties: { key }, options: { deleteBeforeReplace: true } });
    await up(simulation, design(a('v1'), { label: 'b', properties: { key: '${a.key}' } }));
    const id = idOf(simulation, 'b');
    const renamed = design(a('v2'), { label: 'x' }, { label: 'c', dependsOn: ['x'], options: { aliases: [urn('b')] } });
    expect(statusOf(await up(simulation, renamed))).toBe('succeeded');
    expect(idOf(simulation, 'c')).toBe(id);
    return renamed;
  });

  scenario('a read through a provider that is not known yet shows the delete that it brings', async (simulation) => {
    await up(simulation, design({ label: 'a' }));
    const { id } = simulation.cloud.create({ region: 'north', properties: { key: 'v1', value: 'v1' } });
    const provider = { label: 'p', kind: 'provider', properties: { token: '${x.id}' } } as const;
    const reading = design({ label: 'x' }, provider, { label: 'a', provider: 'p', get: id });
    expect(statusOf(await up(simulation, reading))).toBe('succeeded');
    return reading;
  });
});

describe('what a run says and records', () => {
  scenario('a refusal names a renamed resource as the program does', async (simulation) => {
    const program = (key, name, options) =>
      design(
        { label: 'a', properties: { key }, options: { deleteBeforeReplace: true } },
        { label: name, properties: { key: '${a.id}' }, options },
      );
    await up(simulation, program('v1', 'b', {}));
    const aliases = [urn('b')];
    const { errors } = await up(simulation, program('v2', 'c', { aliases, deleteBeforeReplace: false }), {}, 'apply');
    expect(errors).toEqual([expect.stringContaining(`(${urn('c')})`)]);
    return program('v2', 'c', { aliases });
  });

  scenario('a provider that only serves a call which the plan made is still recorded', async (simulation) => {
    const program = design(
      { label: 'p', kind: 'provider' },
      { label: 'g', kind: 'group', provider: 'p' },
      { label: 'a', parent: 'g', invokes: true },
    );
    await up(simulation, program);
    const { resources } = simulation.records.committed;
    expect(resources.at(-1).provider).toContain('::p::');
    expect(resources.map((each) => each.urn)).toContainEqual(expect.stringMatching(/::default_1_1_0$/));
    return program;
  });
});

describe('secrets', () => {
  scenario('an input that quotes a withdrawn secret stays secret', async (simulation) => {
    const withValue = (value) =>
      design({
        label: 'a',
        properties: { value, tags: { a: 'private' } },
        options: { additionalSecretOutputs: ['value'] },
      });
    await up(simulation, withValue('private'));
    return withValue('other');
  });

  scenario('an output that quotes a secret output is secret from the first run', async () =>
    design({ label: 'a', properties: { value: 'private' }, options: { additionalSecretOutputs: ['value'] } }),
  );

  scenario(
    'a secret that an interrupted update has left in the cloud is not shown by the next plan',
    async (simulation) => {
      const withValue = (value) => design({ label: 'a', properties: { value } });
      await up(simulation, withValue('v1'));
      const run = await simulation.submit(withValue('${password}'), { kind: 'up', mode: 'apply', options: {} });
      const hasLanded = () => simulation.cloud.things.get(idOf(simulation, 'a')).properties.value !== 'v1';
      // The worker dies before it can report, and its successor cannot read the resource.
      const faults = { 'tickets.update': ['crash'], 'refresh a': ['provider error'] };
      simulation.world.faults.script = (_site, what) => (hasLanded() ? faults[what]?.pop() : undefined);
      await simulation.wait(run);
      simulation.world.faults.stop();
      expect(statusOf(run)).toBe('failed');
      expect(statusOf(await up(simulation, withValue('v2')))).toBe('succeeded');
      return withValue('v2');
    },
  );
});

describe('schedules that are too rare to leave to chance', () => {
  scenario(
    'coordinators that each lose the lease after getting the run further are no crash loop',
    async (simulation) => {
      const { table, timeline } = simulation.world;
      const labels = [...'abcdefgh'];
      const program = design(...labels.map((label, at) => ({ label, dependsOn: labels.slice(at - 1, at) })));
      let crashes = 0;
      table.listeners.push((item, _previous, writer) => {
        crashes = Math.max(crashes, Number(item.crashes ?? 0));
        if (item.pk.startsWith(PARTITIONS.journal) && crashes < 14) timeline.after(0, () => writer.end('crashes'));
      });
      simulation.world.limitsMs.coordinator = 300_000;
      expect([statusOf(await up(simulation, program)), crashes]).toEqual(['succeeded', 14]);
      return program;
    },
    1,
  );

  scenario('a worker whose ticket was closed while it planned makes nothing', async (simulation) => {
    const { world, cloud } = simulation;
    // The failure of one create closes the other tickets, and the run stays open for a slow third.
    const long = { pool: 'long' };
    const program = design({ label: 'a' }, { label: 'b', options: long }, { label: 'c' });
    const faults = { 'create a': 'provider error', 'create c': 'slow call', 'plan b': 'slow call' };
    world.limitsMs.worker = 900_000;
    world.outageMs = () => 10_000;
    const run = await withFaults(simulation, faults, () => up(simulation, program, {}, 'apply'));
    expect(statusOf(run)).toBe('failed');
    expect(cloud.things.size).toBe(1);
    return program;
  });

  scenario(
    'a create of three hours in the long pool outlives its first credentials',
    async (simulation) => {
      const program = design({ label: 'a', options: { pool: 'long' } });
      const { world } = simulation;
      const usual = world.outageMs;
      Object.assign(world, { pace: PACES.standard, outageMs: () => 90 * 60_000 });
      const run = await withFaults(simulation, { 'create a': 'slow call' }, async () => {
        const submitted = await simulation.submit(program, { kind: 'up', mode: 'apply', options: {} });
        await simulation.wait(submitted, 4 * 3_600_000);
        return submitted;
      });
      expect([statusOf(run), world.timeline.nowMs > 3 * 3_600_000]).toEqual(['succeeded', true]);
      world.outageMs = usual;
      return program;
    },
    1,
  );

  test('a program in the long pool waits three hours for a step of the same job, and hands over on the way', async () => {
    const story = async (simulation: Simulation) => {
      const { world, cloud } = simulation;
      await simulation.route({ program: 'long' });
      const program = design({ label: 'a', options: { pool: 'long' } }, { label: 'b', dependsOn: ['a'] });
      Object.assign(world, { pace: PACES.standard, outageMs: () => 90 * 60_000 });
      const run = await withFaults(simulation, { 'create a': 'slow call' }, async () => {
        const submitted = await simulation.submit(program, { kind: 'up', mode: 'apply', options: {} });
        await simulation.wait(submitted, 4 * 3_600_000);
        return submitted;
      });
      expect([statusOf(run), cloud.things.size, world.timeline.nowMs > 3 * 3_600_000]).toEqual(['succeeded', 2, true]);
      expect(run.end.ticketCounts).not.toHaveProperty('_program');
      // Its links to plugins last an hour.
      expect(run.end.ticketCounts.long).toBeGreaterThan(4);
    };
    expect(await new Simulation(0, undefined, { hosted: true }).play(story)).toBeUndefined();
  });

  scenario('a worker that is cut off inside an update stops it before another begins', async (simulation) => {
    const { world, cloud } = simulation;
    const withValue = (value) => design({ label: 'a', properties: { value } });
    await up(simulation, withValue('v1'));
    const faults = { 'update a': ['slow call'] };
    world.limitsMs.worker = 900_000;
    world.outageMs = () => 200_000;
    world.faults.script = (_site, what) => faults[what]?.pop();
    const run = await simulation.submit(withValue('v2'), { kind: 'up', mode: 'apply', options: {} });
    while (cloud.inFlight.size === 0) await world.timeline.sleep(1);
    for (const { machine } of cloud.inFlight) machine.cutOff(200_000);
    await simulation.wait(run);
    expect(statusOf(run)).toBe('succeeded');
    return withValue('v2');
  });

  scenario('a create that reports after it was declared absent is named as an orphan', async (simulation) => {
    const { world, cloud, records } = simulation;
    const program = design({ label: 'a' });
    world.limitsMs.worker = 900_000;
    const run = await simulation.submit(program, { kind: 'up', mode: 'apply', options: {} });
    while (cloud.inFlight.size === 0) await world.timeline.sleep(1);
    for (const { machine } of cloud.inFlight) machine.pause(400_000);
    await simulation.wait(run);
    expect(statusOf(await simulation.perform(program, { kind: 'resolve', urn: urn('a') }))).toBe('succeeded');
    await world.timeline.sleep(400_000);
    const { events } = await up(simulation, program);
    expect(JSON.stringify(events).includes('exists and is not in the state')).toBe(true);
    expect(records.stack.watched).toEqual([]);
    return program;
  });
});

scenario(
  'one delete-first may delete an old copy that another is still planning',
  async (simulation) => {
    const first = { options: { deleteBeforeReplace: true } };
    await up(
      simulation,
      design(
        { label: 'a', ...first },
        { label: 'c', ...first },
        { label: 'b', properties: { key: `\${a.id}` }, deletedWith: 'c' },
      ),
    );
    const next = design(
      { label: 'b', options: { deleteBeforeReplace: false } },
      { label: 'a', properties: { key: `\${b.id}` }, ...first },
      { label: 'c', properties: { key: `\${b.id}` }, ...first },
    );
    expect((await up(simulation, next, {}, 'preview')).end.result.counts).toEqual({ replace: 3 });
    return next;
  },
  4,
);

scenario('the newest program is one of a version that the request has seen', async (simulation) => {
  await up(simulation, design({ label: 'a' }));
  let [stale, newest] = [];
  await simulation.service.request(async ({ store }) => {
    stale = await store.stacks.get(STACK_ID);
  });
  await up(simulation, design({ label: 'b' }));
  await simulation.service.request(async ({ store }) => {
    newest = await newestWithProgram(store, stale);
  });
  expect(newest).toBe(1);
  return design({ label: 'b' });
});

scenario(
  'a narrowed run that closes a cycle drops the old references, and keeps the declared ones',
  async (simulation) => {
    const [a, rider] = [{ label: 'a' }, { label: 'rider', deletedWith: 'a' }];
    await up(simulation, design(a, rider, { label: 'c', dependsOn: ['a', 'rider'] }));
    const reversed = design({ label: 'c' }, { ...a, dependsOn: ['c'] }, rider);
    await up(simulation, reversed, { targets: [urn('a'), urn('rider')] });
    const recordOf = (name) => simulation.records.committed.resources.find((each) => each.urn === urn(name));
    expect(recordOf('rider')).toMatchObject({ deletedWith: urn('a'), dependencies: [urn('a')] });
    expect(recordOf('a').dependencies).toEqual([urn('c')]);
    expect(recordOf('c').dependencies).toBeUndefined();
    return reversed;
  },
);
