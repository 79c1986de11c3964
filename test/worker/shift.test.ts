import { setImmediate as settle } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { systemClock } from '../../lib/runs/services.ts';
import { Shift } from '../../lib/worker/shift.ts';

it('keeps its room for steps, however many sessions wait for them, and runs only a few of those at once', async () => {
  const shift = new Shift(systemClock, { concurrency: 1, drain: new AbortController().signal });
  const running = [];
  for (let count = 0; count < 5; count++) {
    await shift.room();
    // A worker learns that a ticket is a session only when it has read it.
    shift.add(settle().then(() => shift.runSession(() => new Promise((end) => running.push(end)))));
  }
  await shift.room();
  expect(running).toHaveLength(2);

  shift.add(new Promise(() => {}));
  running[0]();
  await settle();
  expect([running.length, shift.hasRoom]).toEqual([3, false]);
});
