import { expect, it } from 'vitest';
import { PollPace } from '../../lib/runs/tickets/poll-pace.ts';

/** Waits for news that comes after `newsMs`. */
function wait(pace, newsMs) {
  let [looks, waitedMs] = [1, pace.gapMs()];
  for (; waitedMs < newsMs; looks++) waitedMs += pace.gapMs(waitedMs);
  pace.heard(waitedMs);
  return { looks, lateMs: waitedMs - newsMs };
}

it.each([5, 20, 50])('learns that steps take %d ms, and then hears of each soon and in two looks', (stepMs) => {
  const pace = new PollPace();
  for (const { looks, lateMs } of Array.from({ length: 40 }, () => wait(pace, stepMs)).slice(20)) {
    expect(looks).toBeLessThanOrEqual(2);
    expect(lateMs).toBeLessThanOrEqual(Math.max(2, stepMs * 0.3));
  }
});

it('is not slowed much by one slow step, and never sleeps long', () => {
  const pace = new PollPace();
  expect(wait(pace, 60_000).lateMs).toBeLessThanOrEqual(500);
  expect(pace.gapMs()).toBeLessThan(15);
  expect(wait(pace, 1_400).lateMs).toBeLessThanOrEqual(100);
});
