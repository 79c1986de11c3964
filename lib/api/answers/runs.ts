// Starts, reads, cancels, approves and rejects runs.

import { z } from 'zod';
import { WholeNumberSchema } from '../../contract/route.ts';
import type { runRoutes } from '../../contract/runs.ts';
import type { Role } from '../../model/access.ts';
import { formatStackName, RunIdSchema, type StackName } from '../../model/names.ts';
import { noSuchRun } from '../../model/retention.ts';
import { changesState, type RunRequest } from '../../model/runs.ts';
import { currentInfo, currentInfos } from '../../runs/current-info.ts';
import { openInputVariables } from '../../runs/input-variables.ts';
import { readEventPage, runInfo } from '../../runs/journal/event-pages.ts';
import { approveRun, rejectRun } from '../../runs/proposals.ts';
import { cancelRun, submitRun } from '../../runs/submit.ts';
import { decryptConfig } from '../../secrets/deployments.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { RunHead, RunRecord } from '../../store/runs.ts';
import { checkSameSettings } from '../../triggers/ambient-check.ts';
import { affectedReaders } from '../../triggers/upstream/affected-readers.ts';
import { checkAssumed } from '../assumed-plans.ts';
import { type Answers, type Call, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { nameManagers } from '../managers.ts';
import { admitMove, runToDecide } from '../moves.ts';
import { readPath } from '../requests.ts';
import { ROLE_TO, runStatus, runToApprove } from '../run-status.ts';
import { placeUploads } from '../uploads.ts';

/** In base64, a piece of this size still fits in Lambda's limit on an answer. */
const PIECE_BYTES = 3 * 1024 * 1024;

const RunPathSchema = z.object({ runId: RunIdSchema });
const PiecePathSchema = z.object({ position: WholeNumberSchema });

export const runAnswers: Answers<typeof runRoutes> = {
  async startRun(call) {
    const { store, event } = call;
    const { runId: id } = readPath(event, RunPathSchema);
    const request = call.body();
    const stack = await stackOf(call);
    await audit(call, { action: 'run.submit', detail: describeRequest(id, request) });
    if (changesState(request.work)) demand(call, 'deploy', stack.name);
    if (request.overrideFreeze) demand(call, 'admin', stack.name);
    if ('to' in request.work) demand(call, 'deploy', request.work.to);

    // A run that is bound to fail is refused here, before it waits in the queue or takes the lock.
    const placed = { ...(await placeUploads(call, stack, request)), ...(await admitMove(call, id, stack, request)) };
    // The results are not needed: these throw if a secret was not made with the stack's key.
    const cipher = await stackCipher(store, stack);
    decryptConfig(request.config, cipher);
    openInputVariables(request, cipher);
    const ambient = call.environment.UPDRAFT_AMBIENT_DIGEST;
    const planned = 'plan' in request.work && request.work.plan && (await store.runs.get(request.work.plan));
    if (planned) await checkSameSettings({ store, ambient }, planned);

    if ('to' in request.work && permits(call, 'admin', stack.name)) placed.adminOf = call.holder.scope ?? '';
    const origin = { ...originOf(call, stack.name), maxAccess: await checkAssumed(call, stack, request) };
    return runInfo(await submitRun(store, { id, stack, request: placed, ...origin, nowMs: Date.now() }));
  },

  async getRun(call) {
    return currentInfo(call.store, await runOf(call, () => 'read'));
  },

  async getRunStatus(call) {
    const run = await runOf(call, () => 'read');
    return { run: await currentInfo(call.store, run), ...(await runStatus(call, run)) };
  },

  async getEvents(call) {
    const { from } = call.query();
    const run = await runOf(call, () => 'read');
    const page = await nameManagers(call, await readEventPage(call.store, run, from));
    const remarks = await affectedReaders(call.store, run, page, (stack) => permits(call, 'read', stack));
    // The remarks go before the summary, because a summary must be the last event of its pass.
    const at = page.events.findIndex(({ type }) => type === 'summary');
    return { ...page, events: page.events.toSpliced(at < 0 ? page.events.length : at, 0, ...remarks) };
  },

  async cancelRun(call) {
    const { cancel } = call.body();
    const run = await runOf(call, ROLE_TO.cancel);
    return runInfo(await cancelRun(call.store, run, cancel));
  },

  async approveRun(call) {
    const { store, holder } = call;
    const run = await runToApprove(call, await runOf(call, ROLE_TO.approve));
    return runInfo(await approveRun(store, run, holder.user, Date.now(), holder.actors));
  },

  async rejectRun(call) {
    const run = await runToDecide(call, await runOf(call, ROLE_TO.reject));
    const { reason } = call.body();
    return runInfo(await rejectRun(call.store, run, { by: call.holder.user, atMs: Date.now(), reason }));
  },

  async listProposals(call) {
    const stack = await stackOf(call);
    const runs = await call.store.runs.getMany(stack.proposals ?? []);
    // A change of shared values writes to no stack, so the proposals that it has made stale are still on the list.
    const infos = await currentInfos(call.store, runs, [stack]);
    return { runs: infos.filter(({ decision, stale }) => decision?.verdict !== 'rejected' && !stale) };
  },

  async getEventPiece(call) {
    const { journal } = call.store;
    const run = await runOf(call, () => 'read');
    const { position } = readPath(call.event, PiecePathSchema);
    const { start } = call.query();
    // Only the first entry is read. Its `events` is a key in the bucket if the events were too large for the entry.
    for await (const { events } of journal.read(run.id, position)) {
      const bytes = typeof events === 'string' && (await journal.readPart(events, { start, bytes: PIECE_BYTES }));
      if (!bytes) break;
      const next = bytes.length === PIECE_BYTES ? start + PIECE_BYTES : undefined;
      return { gzip: Buffer.from(bytes).toString('base64'), next };
    }
    throw new HttpError(404, `Run ${run.id} keeps no events apart at position ${position}.`);
  },
};

/** What a run's record says of the caller who has asked for it. */
export function originOf(
  call: Call,
  stack: StackName,
): Pick<RunHead, 'author' | 'coauthors' | 'ambient' | 'previewOnly'> {
  return {
    author: call.holder.user,
    coauthors: call.holder.actors,
    ambient: call.environment.UPDRAFT_AMBIENT_DIGEST,
    previewOnly: permits(call, 'deploy', stack) ? undefined : true,
  };
}

/** The run that the path names. The caller must have `role` over the run's stack, under the stack's present name. */
export async function runOf(call: Call, role: (run: RunRecord) => Role): Promise<RunRecord> {
  const { store, event } = call;
  const { runId } = readPath(event, RunPathSchema);
  const run = await store.runs.get(runId);
  if (!run) throw new HttpError(404, noSuchRun(runId));
  // A token with no scope may read every run, so a client that polls with such a token costs no read of the stack.
  if (role(run) === 'read' && call.holder.scope === undefined) return run;
  demand(call, role(run), (await store.stacks.get(run.stackId)).name);
  return run;
}

/** For the audit log. */
function describeRequest(id: string, { work, overrideFreeze }: RunRequest): string {
  const remarks = [
    'dest' in work && `to ${formatStackName(work.dest)}`,
    'to' in work && `to ${formatStackName(work.to)}`,
    !changesState(work) && '(read-only)',
    overrideFreeze && '(overrides a freeze)',
  ];
  return [work.kind, id, ...remarks].filter(Boolean).join(' ');
}
