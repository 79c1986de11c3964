// Many stacks on one local service.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { updraftProject } from './contestants.ts';
import { freshService, WARM_UP_SIZE } from './race.ts';

export interface Crowd {
  stacks: number;
  each: number;
  /** Each stack's own, when all start together. */
  togetherSeconds: number[];
  large: number;
  largeSeconds: number;
  /** Of the small runs that began and ended within the large one. */
  besideSeconds: number[];
}

const SMALL_RUNS = 3;
/** Time for the large run to be submitted and to fill the queue. */
const HEAD_START_MS = 2_000;

export async function crowd(scratch: string, stacks = 25): Promise<Crowd> {
  const [each, large] = [WARM_UP_SIZE, stacks * 200];
  const service = await freshService(scratch);
  const twoAtOnce = pLimit(2);
  const open = (count: number, size: number) =>
    twoAtOnce.map(Array(count).fill(size), () =>
      updraftProject({ shape: 'pets', size, scratch, crowded: true }, service),
    );
  try {
    const [first, ...smalls] = await open(1 + SMALL_RUNS, each);
    await first.perform('up');
    const many = await open(stacks, each);
    const together = await Promise.all(many.map((project) => project.time('up')));

    const [big] = await open(1, large);
    let ended = false;
    const besideSeconds = [];
    const runSmalls = async () => {
      await sleep(HEAD_START_MS);
      for (const small of smalls) {
        const { seconds } = await small.time('up');
        if (!ended) besideSeconds.push(seconds);
      }
    };
    const [{ seconds: largeSeconds }] = await Promise.all([big.time('up').finally(() => (ended = true)), runSmalls()]);
    await twoAtOnce.map([...many, big, ...smalls], (project) => project.check('up'));
    return {
      stacks,
      each,
      togetherSeconds: together.map(({ seconds }) => seconds),
      large,
      largeSeconds,
      besideSeconds,
    };
  } finally {
    await service.stop();
  }
}
