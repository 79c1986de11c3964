// A provider orders its conflicting calls with a lock inside its process, so all its changes must come from one.
import { expect, it } from 'vitest';
import { fixtures } from '../crash/stack.ts';
import { makeRosterStack } from '../support/roster.ts';
import { describeWith } from '../support/tools.ts';

const NAMES = Array.from({ length: 50 }, (_, index) => `m${String(index).padStart(2, '0')}`);
const member = (name: string, options = {}) => [
  name,
  { type: 'roster_member', properties: { list: 'team', name }, options },
];

describeWith(['roster', 'time'], 'members that are added to one list at once', () => {
  it('are all there, through hand-overs at the time limit too', async (test) => {
    // With this limit a ticket takes changes for its first 8 seconds, and has 14 more to finish them.
    const service = await fixtures(test).service({ args: ['--function-seconds', '30'] });
    const stack = await makeRosterStack(service);
    await stack.ok(['config', 'set', 'roster:wait_ms', '20']);
    stack.use('2.1.0', Object.fromEntries(NAMES.map((name) => member(name))));
    await stack.up();
    expect(stack.world.read()).toEqual({ 'list-team.json': NAMES });

    // These become ready over 12 seconds, about as fast as the list takes them, so a hand-over finds calls in flight.
    await stack.ok(['config', 'set', 'roster:wait_ms', '250']);
    const later = NAMES.map((name) => `n${name}`);
    const gates = Array.from({ length: 13 }, (_, index) => [
      `gate${index}`,
      { type: 'time_sleep', properties: { create_duration: `${index}s` } },
    ]);
    const added = later.map((name, index) => member(name, { dependsOn: [`\${gate${index % 13}}`] }));
    stack.use('2.1.0', Object.fromEntries([...NAMES.slice(5).map((name) => member(name)), ...gates, ...added]));
    const before = service.invocations().length;
    await stack.up();
    expect(stack.world.read()).toEqual({ 'list-team.json': [...NAMES.slice(5), ...later] });
    const workers = service.invocations().filter((each, index) => index >= before && each.function === 'worker');
    // The first ticket of this run has ended before the run did.
    expect(workers.some(({ billedMs }) => billedMs > 8_000)).toBe(true);
  });
});
