// Describes a stack's triggers, held config and upstream stacks for a client.
import { addressOf } from '../contract/route.ts';
import type { TriggerInfo, TriggerList } from '../contract/triggers.ts';
import { triggerRoutes } from '../contract/triggers.ts';
import { heldConfig } from '../runs/held-config.ts';
import { whyProposalIsStale } from '../runs/plans.ts';
import { approvedRunId } from '../runs/proposals.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type HeldValue, type TriggerRecord, TriggerStore } from '../store/triggers.ts';
import { NOT_DEPLOYED, reasonToHoldAll } from './dispatch.ts';
import { changedOutputs } from './upstream/reads.ts';

/** The path uses the stack's id and not its name, so a sender's URL keeps working after a rename. */

async function statusOf(store: Store, run: RunRecord, stack: StackRecord): Promise<string> {
  if (!run.end) return 'running';
  const [{ proposal }, { status, changed }] = [run.end, run.end.result];
  if (proposal)
    return (
      run.decision?.verdict ?? ((await whyProposalIsStale(store, proposal, stack)) ? 'stale' : 'awaiting approval')
    );
  return status === 'succeeded' && run.kind === 'refresh' && changed ? 'drifted' : status;
}

/** Lists the values that are held, and then those that may yet come to be held. */
async function listValues(
  store: Store,
  stack: StackRecord,
  { values, launch }: TriggerRecord,
): Promise<TriggerList['config']> {
  const held = Object.entries((await heldConfig(store, stack)) ?? {}).map(([key, value]) => {
    const { trigger = '', atMs = 0 } = { ...values.find((each) => each.key === key), ...stack.overrideOrigins?.[key] };
    return { key, value: 'text' in value ? value.text : '', trigger, atMs, inForce: true };
  });
  const mayHold = ({ takenBy, owed }: HeldValue): boolean =>
    takenBy === undefined ||
    Boolean(owed) ||
    takenBy === launch?.runId ||
    Boolean(stack.proposals?.includes(takenBy)) ||
    stack.queue.includes(approvedRunId(takenBy));
  const coming = values
    .filter(mayHold)
    .map(({ key, value, trigger, atMs }) => ({ key, value: value.text, trigger, atMs, inForce: false }))
    .filter(({ key, value }) => !held.some((each) => each.key === key && each.value === value));
  return [...held, ...coming];
}

export async function listTriggers(
  { store, ambient }: { store: Store; ambient?: string },
  stack: StackRecord,
  origin: string,
): Promise<TriggerList> {
  const record = await store.open(TriggerStore).get(stack.id);
  const runs = await store.runs.getMany(record.triggers.flatMap(({ last }) => last?.run ?? []));
  const statuses = new Map(
    await Promise.all(runs.map(async (run) => [run.id, await statusOf(store, run, stack)] as const)),
  );
  const triggers = record.triggers.map(
    ({ name, spec, author, createdAtMs, nextAtMs, last }): TriggerInfo => ({
      name,
      spec,
      author,
      createdAtMs,
      url:
        spec.on === 'webhook'
          ? origin + addressOf(triggerRoutes.receiveWebhook, { stackId: stack.id, name })
          : undefined,
      nextAtMs,
      waiting: record.waiting.find((each) => each.trigger === name)?.reason,
      last: last?.run ? { ...last, status: statuses.get(last.run) ?? 'running' } : last,
    }),
  );
  const { reads } = record;
  // The settings of the last `up` are not known until the trigger function has looked at the stack.
  const hold = reasonToHoldAll(record, { stack, ambient: reads.lastRun ? ambient : reads.ambient });
  return {
    triggers,
    config: await listValues(store, stack, record),
    upstreams: reads.upstreams.map((each) => ({
      stack: each.stack,
      outputs: each.outputs,
      changed: changedOutputs(each) !== undefined,
    })),
    blocked: stack.deployed ? hold : NOT_DEPLOYED,
  };
}
