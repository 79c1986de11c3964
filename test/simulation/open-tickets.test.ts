// How a run's steps are put on workers, on the model of AWS. Times are by the simulated clock.
import { expect, test } from 'vitest';
import { type Deployment, Installation, thing } from '../bench/model/installation.ts';
import type { Create } from '../bench/model/provider.ts';
import { DEFAULTS } from '../bench/predict.ts';

const MINUTE_MS = 60_000;

async function deploy(deployment: Deployment, settings = DEFAULTS) {
  const installation = new Installation(settings);
  await installation.play(() => installation.deploy(deployment));
  return installation;
}

const inFlightAt = (creates: Create[], atMs: number) =>
  creates.filter(({ beganAtMs, endedAtMs }) => beganAtMs <= atMs && atMs < endedAtMs);
const mostAtOnce = (creates: Create[]) =>
  Math.max(...creates.map(({ beganAtMs }) => inFlightAt(creates, beganAtMs).length));
const processesOf = (creates: Create[]) => new Set(creates.map(({ process }) => process)).size;
const spanOf = (creates: Create[]) => Math.max(...creates.map(({ endedAtMs }) => endedAtMs)) - creates[0].beganAtMs;
const named = (creates: Create[], name: string) => creates.find(({ urn }) => urn.endsWith(`::${name}`));

test('slow steps that become ready one by one share a worker, and start at once', async () => {
  const resources = {};
  for (let index = 0; index < 9; index++) {
    resources[`gate${index}`] = thing(1_000, index > 0 ? `gate${index - 1}` : undefined);
    resources[`slow${index}`] = thing(20_000, `gate${index}`);
  }
  const { creates, workers } = await deploy({ resources });
  expect(spanOf(creates)).toBeLessThan(31_000);
  expect([processesOf(creates), workers.invocations]).toEqual([1, 1]);
});

test.each([
  ['by default', {}, 64, 1],
  ['as many as --parallel says', { options: { parallel: 100 } }, 100, 1],
  ["more if the stack's settings spread it", { settings: { spread: ['mock'] } }, 192, 3],
  ['more if it touches nothing outside its state', { plugin: 'random' }, 200, 1],
] as const)("a provider's creates in flight: %s", async (_name, more, most, processes) => {
  const { creates } = await deploy({ size: 200, createMs: MINUTE_MS, ...more });
  expect([mostAtOnce(creates), processesOf(creates)]).toEqual([most, processes]);
});

test('plans spread over workers for a backlog, and the changes that follow do not', async () => {
  const { creates, workers } = await deploy({ size: 1_030 });
  expect([workers.environments.length, processesOf(creates)]).toEqual([3, 1]);
});

test('a backlog spreads over no more workers than can compute at once', async () => {
  const { workers } = await deploy({ size: 700, plugin: 'random' }, { ...DEFAULTS, computing: 1 });
  expect(workers.environments).toHaveLength(1);
});

test('at the time limit the next worker waits for the last, and every change has ten minutes', async () => {
  const { creates, workers } = await deploy({
    size: 40,
    createMs: (index) => MINUTE_MS + 3_000 * index,
    options: { parallel: 6 },
  });
  expect(workers.invocations).toBeGreaterThan(2);
  for (const { beganAtMs, remainingMs } of creates) {
    expect(new Set(inFlightAt(creates, beganAtMs).map(({ process }) => process)).size).toBe(1);
    expect(remainingMs).toBeGreaterThan(10.5 * MINUTE_MS - 5_000);
  }
});

test('after a minute of waiting for an old ticket, only the types that it does not change go ahead', async () => {
  const { creates } = await deploy({
    resources: {
      long: thing(10 * MINUTE_MS),
      gate: thing(5 * MINUTE_MS),
      same: thing(0, 'gate'),
      other: { ...thing(0, 'gate'), type: 'mock_other' },
    },
  });
  const [long, gate, same, other] = ['long', 'gate', 'same', 'other'].map((name) => named(creates, name));
  expect(other.beganAtMs - gate.endedAtMs).toBeGreaterThan(MINUTE_MS);
  expect(other.beganAtMs - gate.endedAtMs).toBeLessThan(2 * MINUTE_MS);
  expect(same.beganAtMs).toBeGreaterThan(long.endedAtMs);
});

test('the slow steps of more providers than there are workers run side by side', async () => {
  const resources = {};
  for (const region of 'abcdef') {
    resources[region] = { type: 'pulumi:providers:tf-mock', properties: { region } };
    resources[`in-${region}`] = { ...thing(3 * MINUTE_MS), options: { provider: `\${${region}}` } };
  }
  const { creates } = await deploy({ resources });
  expect([mostAtOnce(creates), processesOf(creates)]).toEqual([6, 6]);
});

test('steps that a worker cannot read go to another, once that worker has given up and gone silent', async () => {
  const installation = new Installation(DEFAULTS);
  const spoil = installation.world.tickets.listeners;
  spoil.push((item) => {
    if (item.pk.endsWith('#1') && item.addition1) item.addition1 = Buffer.from('not what was sealed');
  });
  expect(await installation.play(() => installation.deploy({ size: 2 }))).toBeLessThan(120);
  expect(installation.workers.invocations).toBe(2);
});

test("a ticket's record does not grow with the steps that it has carried", async () => {
  const installation = new Installation(DEFAULTS);
  const bytesOf = (item) => Object.values(item).reduce((sum, value) => sum + (value.length ?? 8), 0);
  let largest = 0;
  installation.world.tickets.listeners.push((item) => {
    largest = Math.max(largest, bytesOf(item));
  });
  await installation.play(() => installation.deploy({ size: 60, chained: true }));
  expect(installation.workers.invocations).toBe(1);
  expect(largest).toBeLessThan(2_048);
});
