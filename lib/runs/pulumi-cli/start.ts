// Starts a Pulumi CLI run. In such a run the stock CLI runs the program and the providers on the user's machine, and
// the service only holds the lock and stores the state. That CLI cannot wait in a queue, so it gets the lock at once or
// is refused.

import { sha256Of } from '../../encoding/hashes.ts';
import { messageOf } from '../../model/diagnostics.ts';
import type { RunEvent } from '../../model/events.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { formatStackName } from '../../model/names.ts';
import { changesState, isTargeted, type RunRequest } from '../../model/runs.ts';
import { stackCipher } from '../../stacks/stack.ts';
import { PolicyStore } from '../../store/policies.ts';
import { PreviewList } from '../../store/previews.ts';
import { RequestStore } from '../../store/requests.ts';
import type { RunHead, RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { hashRequest } from '../requests.ts';
import type { Services } from '../services.ts';
import { joinQueue, RunConflictError } from '../submit.ts';
import { endRun } from './end.ts';
import { movesOf } from './guards.ts';
import { newLeaseToken, setLapse } from './lease.ts';
import { advance, type Progress } from './progress.ts';

const NOTE = 'The pulumi CLI performs this run. Its diffs, errors and outputs are shown only there';

/** Throws unless the pulumi CLI may change the stack, by an update or in any other way. */
export async function checkOpenToPulumiCli(store: Store, { name, freeze, settings }: StackRecord): Promise<void> {
  if (freeze) {
    throw new RunConflictError(
      `${formatStackName(name)} was frozen by ${freeze.by}: ${freeze.reason}`,
      'Run `updraft stack unfreeze` first.',
    );
  }
  if (settings.approval) {
    throw new RunConflictError(
      `Changes to ${formatStackName(name)} need approval, and the pulumi CLI cannot be held to an approved plan`,
      'It can still preview. Make the change with `updraft`, or have an admin lift the rule with `updraft stack settings`.',
    );
  }
  const [policy] = await store.open(PolicyStore).over(name);
  if (policy) {
    throw new RunConflictError(
      `The policy ${policy.name} applies to ${formatStackName(name)}, and the pulumi CLI cannot be held to a policy`,
      'It can still preview. Make the change with `updraft`.',
    );
  }
}

/** Throws if a run other than `ownId` holds the lock. */
export async function checkLock(store: Store, stack: StackRecord, ownId?: string): Promise<void> {
  if (stack.queue[0] === undefined || stack.queue[0] === ownId) return;
  const { id, kind, author, outside } = await store.runs.require(stack.queue[0]);
  throw new RunConflictError(
    `Another update is in progress on ${formatStackName(stack.name)}: run ${id} (${kind} by ${author})`,
    outside
      ? 'If its pulumi CLI has died, the lock is freed within six minutes, or at once by `pulumi cancel`.'
      : 'Follow it with `updraft watch`, or end it with `pulumi cancel`.',
  );
}

/**
 * Records the run. It joins neither the stack's queue nor the sweeper's list until it is started, so a run that is
 * never started holds nothing up.
 */
export async function createPulumiCliRun(
  { store, clock }: Services,
  stack: StackRecord,
  request: RunRequest,
  asker: Pick<RunHead, 'author' | 'previewOnly'>,
): Promise<RunRecord> {
  const head: RunHead = {
    id: clock.randomId(),
    stackId: stack.id,
    stack: stack.name,
    kind: request.work.kind,
    readOnly: !changesState(request.work),
    noWait: true,
    ...asker,
    createdAtMs: clock.nowMs(),
    requestHash: hashRequest(request, stack.wrappedKey),
    message: request.message,
    provenance: request.provenance,
    targeted: isTargeted(request) || undefined,
    outside: true,
  };
  if (!head.readOnly) await checkOpenToPulumiCli(store, stack);
  await store.open(RequestStore).save(await stackCipher(store, stack), head, request);
  return store.runs.create(head, head.createdAtMs);
}

async function takeLock(store: Store, run: RunRecord): Promise<StackRecord> {
  const stack = await joinQueue(store, run);
  if (run.readOnly) return stack;
  await checkLock(store, stack, run.id);
  if (stack.queue[0] !== run.id) throw new RunConflictError('The update was cancelled before it began');
  if (stack.removed || formatStackName(stack.name) !== formatStackName(run.stack))
    throw new RunConflictError(`${formatStackName(run.stack)} has just been renamed or removed`);
  await checkOpenToPulumiCli(store, stack);
  return stack;
}

/** Takes the lock. Returns the lease's token, and the stack as it stood when the run began. */
export async function startPulumiCliRun(
  services: Services,
  run: RunRecord,
): Promise<{ token: string; stack: StackRecord }> {
  const { store, clock } = services;
  const token = newLeaseToken();
  const lease = { tokenHash: sha256Of(token), term: clock.randomId() };
  const isOurs = (progress?: Progress): boolean => !progress || progress.lease?.tokenHash === lease.tokenHash;
  const atMs = clock.nowMs();
  const events: RunEvent[] = [
    { type: 'pass', atMs, pass: run.readOnly ? 'plan' : 'apply' },
    { type: 'diagnostic', atMs, diagnostic: { severity: 'info', summary: NOTE } },
  ];
  try {
    // The timer and the sweeper's row come before the lock, so that if the API crashes at any later point, the lease
    // lapses and the lock is freed.
    await setLapse(services, run.id, lease.term);
    await store.runs.activate(run.id);
    if (run.readOnly) await store.open(PreviewList).add(run);
    const stack = await takeLock(store, run);
    const moves = run.readOnly
      ? undefined
      : movesOf(await store.checkpoints.read(stack.checkpoint, { withoutValues: true }));
    const first = { progress: { v: FORMAT_VERSION, lease, moves }, events } as const;
    const progress = await advance(services, run.id, { next: 0, progress: undefined }, (had) =>
      had ? undefined : first,
    );
    if (!isOurs(progress)) throw new RunConflictError(`The update ${run.id} has already been started, or has ended`);
    return { token, stack };
  } catch (error) {
    // The CLI does not retry a start, and without the token it changes nothing. So the lock can be freed at once.
    const message = error instanceof RunConflictError ? messageOf(error) : 'The service failed to start the update.';
    await endRun(services, run, { status: 'refused', message }, isOurs);
    throw error;
  }
}
