// Puts a run into the service: records it, queues it on its stack and wakes a coordinator. Also asks a run to stop.
// Every write here is safe to repeat, because a client repeats its call until it gets an answer.

import { UserError } from '../model/diagnostics.ts';
import { formatStackName } from '../model/names.ts';
import { type Cancel, changesState, isTargeted, type RunRequest } from '../model/runs.ts';
import { uploadsOf } from '../model/shelves.ts';
import type { Freeze } from '../model/stacks.ts';
import { stackCipher } from '../stacks/stack.ts';
import { isPreview, PreviewList } from '../store/previews.ts';
import { RequestStore } from '../store/requests.ts';
import type { RunHead, RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { UploadStore } from '../store/uploads.ts';
import { linkToArrival, mayJoinQueue } from './moves.ts';
import { hashRequest } from './requests.ts';

const MAX_QUEUED_RUNS = 100;
/** If no coordinator has taken the run up after this long, the sweeper supposes that the first wake-up was lost. */
const FIRST_WAKE_MS = 3_000;

/** The ids of the runs that the service starts can be foreseen. A client's run that took one would pass for that run. */
const SERVICE_RUN_ID = /^(auto|approved|arrival)-[0-9a-f]{22}$/;

/** The stack cannot take the run as things stand. */
export class RunConflictError extends UserError {}

export interface Submission
  extends Pick<
    RunHead,
    'coauthors' | 'settingsVersion' | 'sharedDigest' | 'move' | 'ambient' | 'previewOnly' | 'maxAccess' | 'downstream'
  > {
  id: string;
  stack: StackRecord;
  request: RunRequest;
  author: string;
  /** What started the run, if no person did. */
  cause?: string;
  approvedBy?: string;
  nowMs: number;
}

export function frozenMessage(stack: StackRecord, freeze: Freeze): string {
  return `${formatStackName(stack.name)} was frozen by ${freeze.by}: ${freeze.reason}. An admin can run \`updraft stack unfreeze\`, or pass --override-freeze.`;
}

export function refuseIfQueueIsFull({ name, queue }: StackRecord): void {
  if (queue.length < MAX_QUEUED_RUNS) return;
  throw new RunConflictError(
    `${formatStackName(name)} has ${MAX_QUEUED_RUNS} runs waiting`,
    'Let some finish, or cancel them.',
  );
}

async function refuseConflicts(store: Store, { stack, request }: Submission): Promise<void> {
  if (stack.freeze && !request.overrideFreeze) throw new RunConflictError(frozenMessage(stack, stack.freeze));
  refuseIfQueueIsFull(stack);
  const name = formatStackName(stack.name);
  if (request.noWait && stack.queue[0]) {
    const holder = await store.runs.require(stack.queue[0]);
    throw new RunConflictError(
      `${name} is busy with run ${holder.id} (${holder.kind} by ${holder.author})`,
      'Follow that one with `updraft watch`, or leave out --no-wait to queue behind it.',
    );
  }
}

/** Submitting the same id and request again returns the same run, and completes whatever the first call left undone. */
export async function submitRun(store: Store, submission: Submission): Promise<RunRecord> {
  const { id, stack, request, nowMs, ...origin } = submission;
  const head: RunHead = {
    id,
    stackId: stack.id,
    stack: stack.name,
    kind: request.work.kind,
    readOnly: !changesState(request.work),
    noWait: request.noWait ?? false,
    ...origin,
    previewOnly: origin.previewOnly ?? false,
    targeted: isTargeted(request) || undefined,
    move: origin.move ?? linkToArrival(id, request),
    createdAtMs: nowMs,
    requestHash: hashRequest(request, stack.wrappedKey),
    message: request.message,
    provenance: request.provenance,
    assumes: request.assumes,
    follows: 'plan' in request.work ? request.work.plan : undefined,
  };
  if (SERVICE_RUN_ID.test(id) && (head.cause ?? head.approvedBy ?? origin.move) === undefined)
    throw new RunConflictError(`The id ${id} is kept for the runs that the service starts`, 'Choose another.');
  let run = await store.runs.get(id);
  if (!run) {
    if (!head.readOnly) await refuseConflicts(store, submission);
    // A triggered, approved or downstream run takes its bundle and plugins from an earlier run. Clean-up could erase them along
    // with that run before it has seen this one, so their use is noted first.
    if (!head.move && (head.cause ?? head.approvedBy ?? head.downstream))
      await store.open(UploadStore).noteUse(uploadsOf(request), nowMs);
    await store.open(RequestStore).save(await stackCipher(store, stack), head, request);
    run = await store.runs.create(head, nowMs + FIRST_WAKE_MS);
  }
  if (run.requestHash !== head.requestHash) {
    throw new RunConflictError(`The id ${id} belongs to another run`, 'Give each run an id of its own.');
  }
  return launchRun(store, run);
}

/** The second half of a submission, which sets a run that is on record going. */
export async function launchRun(store: Store, run: RunRecord): Promise<RunRecord> {
  if (run.end) return run;
  await store.runs.activate(run.id);
  if (!run.readOnly) await joinQueue(store, run);
  if (isPreview(run)) await store.open(PreviewList).add(run);
  await store.wake(run.id);
  return run;
}

/**
 * Adds a run to its stack's queue, whose head is the lock, and returns the stack.
 *
 * A run that has ended must never join again, or it would hold the lock with nobody left to free it. So this reads the
 * stack and then the run, while `commitEnd` sets the run's end and then writes the stack. If the run is read too early
 * to show its end, the stack was read before that write. So either the write here fails on the stack's revision and all
 * is read again, or it lands first and `commitEnd` takes the run out of the queue.
 */
export function joinQueue(store: Store, run: RunHead): Promise<StackRecord> {
  return store.stacks.change(run.stackId, async (stack) => {
    if (run.readOnly || stack.queue.includes(run.id) || (run.noWait && stack.queue.length > 0)) return undefined;
    if (!(await mayJoinQueue(store, run))) return undefined;
    return (await store.runs.require(run.id)).end ? undefined : { ...stack, queue: [...stack.queue, run.id] };
  });
}

/** Asks a run to stop, and returns its record. A run that has ended is left as it is. */
export async function cancelRun(store: Store, run: RunRecord, cancel: Cancel): Promise<RunRecord> {
  if (run.end) return run;
  await store.runs.cancel(run.id, cancel);
  await store.wake(run.id);
  return store.runs.require(run.id);
}
