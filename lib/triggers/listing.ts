// Describes a stack's triggers, held config and upstream stacks for a client.
import { addressOf } from '../contract/route.ts';
import type { TriggerInfo, TriggerList } from '../contract/triggers.ts';
import { triggerRoutes } from '../contract/triggers.ts';
import { statusOfRun } from '../display/run-status.ts';
import { currentInfos } from '../runs/current-info.ts';
import { heldConfig } from '../runs/held-config.ts';
import { approvedRunId } from '../runs/proposals.ts';
import { holdsCredential } from '../secrets/credentials.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type HeldValue, type TriggerRecord, TriggerStore } from '../store/triggers.ts';
import { NOT_DEPLOYED, reasonToHoldAll } from './dispatch.ts';
import { changedOutputs } from './upstream/reads.ts';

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
  // An event that holds a credential is refused, but an earlier release may have let one in.
  return [...held, ...coming].map((each) => (holdsCredential(each.value) ? { ...each, value: '[secret]' } : each));
}

export async function listTriggers(
  { store, ambient }: { store: Store; ambient?: string },
  stack: StackRecord,
  origin: string,
): Promise<TriggerList> {
  const record = await store.open(TriggerStore).get(stack.id);
  const runs = await store.runs.getMany(record.triggers.flatMap(({ last }) => last?.run ?? []));
  const statuses = new Map((await currentInfos(store, runs, [stack])).map((run) => [run.id, statusOfRun(run).name]));
  // A run that has no record is either about to be submitted, or was erased by an earlier release.
  const statusOf = (id: string): string => statuses.get(id) ?? (id === record.launch?.runId ? 'running' : 'erased');
  const triggers = record.triggers.map(
    ({ name, spec, author, createdAtMs, nextAtMs, last }): TriggerInfo => ({
      name,
      spec,
      author,
      createdAtMs,
      // The path has the stack's id and not its name, so a sender's URL keeps working after a rename.
      url:
        spec.on === 'webhook'
          ? origin + addressOf(triggerRoutes.receiveWebhook, { stackId: stack.id, name })
          : undefined,
      nextAtMs,
      waiting: record.waiting.find((each) => each.trigger === name)?.reason,
      last: last?.run ? { ...last, status: statusOf(last.run) } : last,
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
