// Plays seeds, and prints one JSON line for each that fails. It runs as a process of its own: see launch.ts.
import { setImmediate } from 'node:timers/promises';
import { takeShortcuts } from './shortcuts.ts';
import { Simulation } from './simulation.ts';
import { randomStory } from './story.ts';
import { FIRST_HCL_SEED } from './world.ts';

const { from, count, stride, trace } = JSON.parse(process.argv[2]);
// Every abort of a timer builds an error, and its stack costs more than the timer. A replay shows stacks.
if (!trace) Error.stackTraceLimit = 0;
let stray: string | undefined;
process.on('unhandledRejection', (error: Error) => {
  stray = `a promise was rejected with nobody waiting: ${error.stack}`;
});

for (let seed = from; seed < from + count; seed += stride) {
  stray = undefined;
  takeShortcuts(seed % 47 !== 0);
  const print = trace ? (line) => console.log(JSON.stringify({ line })) : undefined;
  const hosted = seed % 16 === 5 && seed < FIRST_HCL_SEED;
  const simulation = new Simulation(seed, print, { hosted });
  const failure = await simulation.play(async () => {
    if (hosted && seed % 48 === 21) await simulation.route({ program: 'long' });
    await randomStory(simulation);
  });
  await setImmediate();
  console.log(JSON.stringify({ seed, failure: failure ?? stray, faults: [...simulation.world.faults.seen] }));
}
