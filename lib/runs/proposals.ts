// Proposals and their approval. A run that needs approval does not wait while holding the lock: it ends as a proposal,
// having changed nothing. An approval then starts a second run, which is held to the proposal's plan.

import { stableId } from '../encoding/hashes.ts';
import { formatStackName } from '../model/names.ts';
import { authorAmong, type Decision, type RunRequest, type RunResult } from '../model/runs.ts';
import type { SharedBasis } from '../model/shared.ts';
import { stackCipher } from '../stacks/stack.ts';
import type { RunEnd, RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { type Versions, whyProposalIsStale } from './plans.ts';
import { loadRequest } from './requests.ts';
import { frozenMessage, RunConflictError, refuseIfQueueIsFull, submitRun } from './submit.ts';

/** The end of a run that needs approval. `plan` is the id of the run that saved its plan, if it has one. */
export function proposalEnd(
  run: RunRecord,
  { version, settingsVersion, sharedBasis }: Versions & { sharedBasis?: SharedBasis },
  { atMs, counts, changed, heldByPolicy }: Pick<RunResult, 'atMs' | 'counts' | 'changed' | 'heldByPolicy'>,
  plan?: string,
): RunEnd {
  const message = `Nothing was changed: this needs approval. Whoever may give it can run \`updraft approve ${run.id}\`.`;
  const result = { status: 'refused', approval: 'waiting', atMs, counts, changed, heldByPolicy, message } as const;
  return { result, proposal: { version, settingsVersion, sharedBasis, plan }, ticketCounts: {} };
}

/**
 * The id of the run that an approval starts. It follows from the proposal's, so a repeated approval starts only one
 * run.
 */
export function approvedRunId(proposalId: string): string {
  return `approved-${stableId(proposalId)}`;
}

function approvedRequest(request: RunRequest, run: RunRecord): RunRequest {
  const { version, plan } = proposalOf(run);
  const { work } = request;
  return {
    ...request,
    work: 'mode' in work ? { ...work, mode: 'apply', plan, strict: true } : work,
    expectedVersion: version,
    noWait: undefined,
    approvedHold: run.end?.result.heldByPolicy,
  };
}

/** Throws if the run is not a proposal. */
function proposalOf(run: RunRecord): NonNullable<RunEnd['proposal']> {
  if (run.end?.proposal) return run.end.proposal;
  const remedy = run.end ? '`updraft approvals` lists the runs that are.' : 'Let it finish its plan first.';
  throw new RunConflictError(`Run ${run.id} is not waiting for approval`, remedy);
}

/**
 * Records a decision unless there is one already. Repeating the first verdict is harmless, and the opposite one throws.
 */
async function decide(store: Store, run: RunRecord, decision: Decision): Promise<Decision> {
  const standing = await store.runs.decide(run.id, decision);
  if (standing.verdict !== decision.verdict)
    throw new RunConflictError(`Run ${run.id} was already ${standing.verdict} by ${standing.by}`);
  return standing;
}

/** Takes a proposal off its stack's list of those that wait. */
async function unlist(store: Store, run: RunRecord): Promise<void> {
  await store.stacks.change(run.stackId, (stack) =>
    stack.proposals?.includes(run.id)
      ? { ...stack, proposals: stack.proposals.filter((id) => id !== run.id) }
      : undefined,
  );
}

/** A move waits on both its stacks. The decision on its departure is the one that counts. */
async function passOn(store: Store, arrival: RunRecord, decision: Decision): Promise<void> {
  await store.runs.decide(arrival.id, decision);
  await unlist(store, arrival);
}

async function checkOnItsStack(store: Store, run: RunRecord, asked: RunRecord, approver: string[]): Promise<void> {
  const stack = await store.stacks.get(run.stackId);
  if (stack.erased || (stack.removed && run.kind !== 'restore-stack'))
    throw new RunConflictError(`The stack of run ${run.id} has been removed`);
  const author = authorAmong(approver, run);
  if ((stack.settings.approval || run.end?.result.heldByPolicy) && author) {
    const part = author === run.author ? '' : ` (the run of ${run.author} counts as theirs)`;
    throw new RunConflictError(
      `${formatStackName(stack.name)} needs approval by someone other than the run's author, ${author}${part}`,
      `Ask a colleague to run \`updraft approve ${run.id}\`.`,
    );
  }
  const why = await whyProposalIsStale(store, proposalOf(run), stack);
  if (why) {
    throw new RunConflictError(
      `The plan of run ${run.id} is stale: ${why} since it was made`,
      run.cause
        ? 'Its trigger makes a new plan when it next fires.'
        : 'Its author can run the command again for a new plan.',
    );
  }
  if (stack.freeze && !(await requestOf(store, asked)).overrideFreeze)
    throw new RunConflictError(frozenMessage(stack, stack.freeze));
  refuseIfQueueIsFull(stack);
}

async function requestOf(store: Store, run: RunRecord): Promise<RunRequest> {
  return loadRequest(store, await stackCipher(store, await store.stacks.get(run.stackId)), run);
}

/**
 * Throws if a proposal cannot be approved as things stand. It writes nothing. `approver` holds every name that the
 * approver is known by, and none of them may count as an author of the run.
 */
export async function checkApproval(store: Store, run: RunRecord, approver: string[]): Promise<void> {
  await checkOnItsStack(store, run, run, approver);
  if (run.move) await checkOnItsStack(store, await store.runs.require(run.move.runId), run, approver);
}

/** Returns the run that carries the proposal out. If the approver is a CI job, `actors` are the people behind it. */
export async function approveRun(
  store: Store,
  run: RunRecord,
  by: string,
  nowMs: number,
  actors: string[] = [],
): Promise<RunRecord> {
  const proposal = proposalOf(run);
  if (!run.decision) await checkApproval(store, run, [by, ...actors]);
  const stack = await store.stacks.get(run.stackId);
  const request = await loadRequest(store, await stackCipher(store, stack), run);
  const arrival = run.move && (await store.runs.require(run.move.runId));
  if (request.work.kind === 'state-move') request.work.destVersion = run.end?.arrival?.proposal?.version;
  const decision = await decide(store, run, { verdict: 'approved', by, atMs: nowMs, run: approvedRunId(run.id) });
  // An approval that release 0.1.0 has recorded names its run in another way.
  const id = decision.run ?? approvedRunId(run.id);
  const { author, coauthors, cause } = run;
  const origin = {
    author,
    coauthors,
    cause,
    approvedBy: decision.by,
    settingsVersion: proposal.settingsVersion,
    sharedDigest: proposal.sharedBasis?.digest,
  };
  const next = await submitRun(store, { id, stack, request: approvedRequest(request, run), ...origin, nowMs });
  await unlist(store, run);
  if (arrival) await passOn(store, arrival, decision);
  return next;
}

export async function rejectRun(
  store: Store,
  run: RunRecord,
  rejection: Pick<Decision, 'by' | 'atMs' | 'reason'>,
): Promise<RunRecord> {
  proposalOf(run);
  const decision = await decide(store, run, { ...rejection, verdict: 'rejected' });
  await unlist(store, run);
  const arrival = run.move && (await store.runs.get(run.move.runId));
  if (arrival) await passOn(store, arrival, decision);
  return { ...run, decision };
}
