// An error that every retry repeats fails the run with its cause, records what was done, and frees the lock.
import { expect } from 'vitest';
import { POISONS } from './faults.ts';
import { design, scenario, statusOf, up } from './scenario.ts';

const before = design({ label: 'a' });
const after = design({ label: 'b' }, { label: 'c', properties: { key: '${b.id}' } });

for (const poison of POISONS) {
  for (const mode of ['apply', 'plan-and-apply']) {
    scenario(`a run that can never ${poison} ends within seconds, under ${mode}`, async (simulation) => {
      await up(simulation, before);
      const { timeline, pace } = simulation.world;
      const startedAtMs = timeline.nowMs;
      simulation.nextPoison = poison;
      const run = await up(simulation, after, {}, mode);
      expect(statusOf(run)).toBe('failed');
      expect(run.errors.join()).toContain('keeps failing on this run: RangeError: the simulator will never allow this');
      expect(timeline.nowMs - startedAtMs).toBeLessThan(pace.silenceMs);
      expect(simulation.records.stack.queue).toEqual([]);
      // The next run needs no help: it adopts what the failed one made.
      expect(statusOf(await up(simulation, after))).toBe('succeeded');
      expect(simulation.cloud.things.size).toBe(2);
      return after;
    });
  }
}
