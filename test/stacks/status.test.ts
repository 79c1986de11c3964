// The rules for the status of a run and of a stack. Runs are submitted and ended by the production code, in memory.
import { expect, it, vi } from 'vitest';
import { statusOfRun } from '../../lib/display/run-status.ts';
import { CONDITIONS, describeDrift, needsAttention, statusOfStack } from '../../lib/display/stack-status.ts';
import { currentInfo } from '../../lib/runs/current-info.ts';
import { createStack } from '../../lib/stacks/stack.ts';
import { PreviewList } from '../../lib/store/previews.ts';
import { NOT_DEPLOYED } from '../../lib/triggers/dispatch.ts';
import { failuresOf } from '../../lib/triggers/failures.ts';
import { statusesOf } from '../../lib/triggers/statuses.ts';
import { installation, PREVIEW, UP } from '../retention/installation.ts';

async function newStack() {
  const world = installation();
  const { store, services } = world;
  const { id } = await createStack(store, { org: 'acme', project: 'shop', stack: 'dev' });

  /** A step is a kind of run, with any of the words failed, cancelled, targeted, pulumi and idle (it changes nothing). */
  async function play(step: string, plan?: string) {
    const words = step.split(' ');
    const [kind, has] = [words.at(-1), (word) => words.includes(word)];
    const status = ['failed', 'cancelled'].find(has) ?? 'succeeded';
    const isWhole = status === 'succeeded' && !has('targeted');
    const options = has('targeted') && !has('pulumi') ? { targets: ['*a'] } : {};
    const work = kind === 'edit' ? { kind: 'state-protect', urns: 'all' } : { ...UP, kind, options, plan };
    world.wait(1);
    const [{ version, state }, atMs] = [await store.stacks.get(id), services.clock.nowMs()];
    const resourceCount = kind === 'up' ? 2 : kind === 'destroy' ? Number(!isWhole) : (state?.resourceCount ?? 0);
    const summary = { updatedAtMs: atMs, resourceCount, inDoubtCount: 0, plugins: [] };
    const key = `checkpoints/${id}/${version + 1}-a.json.gz`;
    return world.run(id, 'shop', {
      work,
      changes: false,
      surroundings: has('pulumi') && has('targeted') ? { 'pulumi.flag.target': 'set' } : undefined,
      end: { result: { status, atMs, counts: {}, changed: !has('idle') } },
      commit: {
        checkpoint: has('idle') ? undefined : { key, version: version + 1, state: summary },
        deployed: has('pulumi') ? null : kind === 'up' ? { runId: 'any', partial: !isWhole } : undefined,
      },
    });
  }
  const status = async () => (await statusesOf({ store }, [await store.stacks.get(id)]))[0];
  /** An earlier release drops the field whenever it writes the record. */
  const forget = () => store.stacks.change(id, (stack) => ({ ...stack, outcome: undefined }));
  return { ...world, id, play, status, forget };
}

// The last column is the step whose run the stack then names as the cause.
const STORIES: [string[], string, number?][] = [
  [[], 'Not deployed'],
  [['idle edit'], 'Not deployed'],
  [['up', 'refresh'], 'Succeeded'],
  [['targeted up'], 'Succeeded'],
  [['up', 'failed up', 'refresh', 'edit', 'targeted up', 'targeted destroy'], 'Update failed', 1],
  [['up', 'cancelled up', 'refresh'], 'Update cancelled', 1],
  [['up', 'idle failed up', 'refresh'], 'Update failed', 1],
  [['up', 'idle cancelled up', 'refresh'], 'Succeeded'],
  [['up', 'failed destroy', 'idle failed up', 'idle cancelled up'], 'Destroy failed', 1],
  [['up', 'cancelled destroy', 'edit'], 'Destroy cancelled', 1],
  [['failed up', 'idle up'], 'Succeeded'],
  [['failed up', 'pulumi up'], 'Succeeded'],
  [['failed pulumi up', 'targeted pulumi up'], 'Update failed', 0],
  [['failed up', 'destroy', 'idle edit', 'idle refresh'], 'Destroyed'],
  [['up', 'destroy', 'targeted up'], 'Succeeded'],
  [['up', 'targeted destroy'], 'Succeeded'],
  [['up', 'failed refresh'], 'Refresh failed'],
  [['failed up', ...Array(40).fill('idle refresh')], 'Update failed', 0],
];

it.each(STORIES)('after %j a stack says %s, whichever release wrote its record', async (steps, text, cause) => {
  const stack = await newStack();
  const runs = [];
  for (const step of steps) runs.push(await stack.play(step));
  const stored = await stack.status();
  expect(statusOfStack(stored).text).toBe(text);
  expect(needsAttention(stored)).toBe(/failed|cancelled/.test(text));
  if (cause !== undefined) expect(stored.outcome.run).toBe(runs[cause]);
  await stack.forget();
  expect((await stack.status()).outcome).toEqual(stored.outcome);
});

it("an old record's history is read once, even if a run has ended since the upgrade", async () => {
  const stack = await newStack();
  const failed = await stack.play('failed up');
  await stack.forget();
  await stack.play('refresh');
  const reads = vi.spyOn(stack.store.stacks, 'history');
  for (const _ of 'ab') expect((await stack.status()).outcome.run).toBe(failed);
  expect(reads).toHaveBeenCalledOnce();
});

it('a saved plan says what came of its apply', async () => {
  const { run, play, store, id } = await newStack();
  const plan = await run(id, 'shop', { work: PREVIEW });
  const text = async () => statusOfRun(await currentInfo(store, await store.runs.require(plan))).text;
  await play('idle failed up', plan);
  expect(await text()).toBe('Apply failed');
  await play('up', plan);
  expect(await text()).toBe('Succeeded');
});

it('previews are listed newest first, in pages, until they are erased', async () => {
  const { run, play, store, id, wait, clean, retain } = await newStack();
  const ids = [];
  for (const _ of 'abcd') {
    await play('up');
    ids.unshift(await run(id, 'shop', { work: PREVIEW }));
  }
  await run(id, 'shop', { work: { kind: 'validate' } });
  const list = store.open(PreviewList);
  const first = await list.page(id, 2);
  expect([first.ids, await list.page(id, 2, first.next)]).toEqual([ids.slice(0, 2), { ids: ids.slice(2) }]);
  await retain(1);
  wait(40);
  await clean();
  expect(await list.page(id, 2)).toEqual({ ids: [] });
});

const waiting = { result: { status: 'refused', approval: 'waiting' } };
const approved = { ...waiting, decision: { verdict: 'approved' } };
it.each([
  [waiting, 'Needs approval'],
  [{ ...waiting, stale: 'the stack has changed' }, 'Stale'],
  [{ ...waiting, decision: { verdict: 'rejected' } }, 'Rejected'],
  [{ ...approved, appliedBy: {} }, 'Applying'],
  [{ ...approved, appliedBy: { status: 'succeeded' } }, 'Approved'],
  [{ ...approved, appliedBy: { status: 'failed' } }, 'Apply failed'],
  [{ ...approved, appliedBy: { status: 'cancelled' } }, 'Apply cancelled'],
  [{ ...approved, appliedBy: { status: 'stale' } }, 'Not applied'],
  [{ kind: 'refresh', readOnly: true, result: { status: 'succeeded', changed: true } }, 'Found drift'],
  [{ kind: 'refresh', readOnly: true, result: { status: 'failed', changed: true } }, 'Failed'],
  [{ cancel: 'finish' }, 'Cancelling'],
])('the run %j says %s', (run, text) => expect(statusOfRun(run as never).text).toBe(text));

const failed = { result: { status: 'failed' } };
const clean = { run: 'old', atMs: 1, drifted: 0 };
const deployedAt = (atMs: number, kind = 'up') => ({ kind, status: 'succeeded', atMs });
const [UNKNOWN, UNSTARTED] = ['Unknown: the last check failed', 'Unknown: the last check could not start'];
// The trigger last fired at the time 5.
it.each([
  ['has never fired', 'drift', { drift: undefined, last: undefined }, [], 'Never checked'],
  ['succeeded', 'drift', { run: { result: { status: 'succeeded' } } }, [], 'None'],
  ['failed', 'drift', { run: failed }, ['check'], UNKNOWN],
  ['could not start', 'drift', { problem: 'No plugin' }, ['check'], UNSTARTED],
  ['is held by a freeze', 'drift', { last: undefined, freeze: { reason: 'audit' } }, ['check'], UNSTARTED],
  [
    'read only a part',
    'drift',
    { run: failed, failedCheck: { run: 'r', atMs: 5, drifted: 1 } },
    ['drifted', 'check'],
    'Some was found, and the last check failed',
  ],
  ['failed before a check by hand', 'drift', { run: failed, drift: { ...clean, atMs: 6 } }, ['trigger'], 'None'],
  ['has a destroyed stack', 'drift', { problem: NOT_DEPLOYED, outcome: deployedAt(1, 'destroy') }, [], 'None'],
  ['failed', 'preview', { run: failed, outcome: deployedAt(6) }, ['trigger'], 'None'],
  ['failed', 'up', { run: failed, outcome: deployedAt(4) }, ['trigger'], 'None'],
  ['failed before an up by hand', 'up', { run: failed, outcome: deployedAt(6) }, [], 'None'],
  ['failed before an up by hand', 'destroy', { run: failed, outcome: deployedAt(6) }, ['trigger'], 'None'],
  ['had a bad event', 'up', { problem: 'No such field', outcome: deployedAt(6) }, ['trigger'], 'None'],
  ['waits for approval', 'up', { run: waiting }, [], 'None'],
  [
    'failed once approved',
    'up',
    { run: { ...approved, appliedBy: { run: 'a', status: 'failed' } } },
    ['trigger'],
    'None',
  ],
  ['was refused for good', 'up', { run: { result: { status: 'refused' } } }, ['trigger'], 'None'],
])('a trigger that %s, with the action %s', (_what, action, given: Record<string, never>, conditions, drift) => {
  const { run, problem, freeze } = given;
  const facts = { drift: clean, last: { atMs: 5, run: run && 'r', problem }, ...given };
  const triggers = [{ name: 't', spec: { on: 'event', action }, last: facts.last }];
  const record = { triggers, reads: {}, waiting: freeze ? [{ trigger: 't', sinceMs: 5 }] : [] };
  const failures = failuresOf({ ...facts, stack: { freeze }, record, runs: new Map([['r', run]]) } as never);
  const status = { drift: facts.drift, ...failures } as never;
  expect(CONDITIONS.filter(({ holds }) => holds(status)).map(({ value }) => value)).toEqual(conditions);
  expect(describeDrift(status).text).toBe(drift);
});
