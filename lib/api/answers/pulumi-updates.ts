// Answers the stock pulumi CLI while it performs a run, which Pulumi calls an update. Creating, starting and cancelling
// an update take an access token. The routes that the CLI calls in between take the update's lease instead.

import { z } from 'zod';
import type { pulumiUpdateRoutes } from '../../contract/pulumi-updates.ts';
import type { AnswerOf } from '../../contract/route.ts';
import { FORMAT_VERSION, parseVersioned } from '../../model/formats.ts';
import { RunIdSchema } from '../../model/names.ts';
import { MAX_MESSAGE_LENGTH, NO_BUNDLE, RunRequestSchema } from '../../model/runs.ts';
import { paceOf } from '../../model/topology.ts';
import { cloudWatchObserver, once } from '../../runs/entry-points.ts';
import { cancelPulumiCliRun, completeRun } from '../../runs/pulumi-cli/end.ts';
import { findLeased, type Leased, LeaseEndedError, recordEvents, renewLease } from '../../runs/pulumi-cli/lease.ts';
import { createPulumiCliRun, startPulumiCliRun } from '../../runs/pulumi-cli/start.ts';
import { recordUpload, type Upload } from '../../runs/pulumi-cli/uploads.ts';
import { type Services, systemClock } from '../../runs/services.ts';
import { cancelRun } from '../../runs/submit.ts';
import { changeTags } from '../../stacks/stack.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import { type Answers, type BodyOf, type Call, type ParsedCall, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { fromPulumiConfig, provenanceOf } from '../pulumi/conversions.ts';
import { checkSharedValues } from '../pulumi/shared-values.ts';
import { checkStateSize, readState, readVerbatimState } from '../pulumi/state-bodies.ts';
import { readPath } from '../requests.ts';

const UpdatePathSchema = z.object({ updateId: RunIdSchema });

export const pulumiUpdateAnswers: Answers<typeof pulumiUpdateRoutes> = {
  pulumiCreateUp: (call) => createUpdate(call, 'up'),
  pulumiCreatePreview: (call) => createUpdate(call, 'preview'),
  pulumiCreateRefresh: (call) => createUpdate(call, 'refresh'),
  pulumiCreateDestroy: (call) => createUpdate(call, 'destroy'),

  /** The answer has no `journalVersion`, which makes a newer CLI send whole checkpoints as an older one does. */
  async pulumiStartUpdate(call) {
    const { run, stack: found } = await updateOf(call);
    if (!run.outside) throw new HttpError(409, `Run ${run.id} is not the pulumi CLI's to start.`);
    if (!run.readOnly) demand(call, 'deploy', found.name);
    const { tags } = call.body();
    await audit(call, { action: 'run.submit', detail: `${describeUpdate(run)}, by the pulumi CLI` });
    const services = servicesOf(call);
    const { token, stack } = await startPulumiCliRun(services, run);
    if (run.readOnly) return { version: stack.version, token };
    // The run now holds the lock, so the CLI must get its lease even if the tags cannot be saved.
    await changeTags(call.store, stack.id, (before) => ({ ...before, ...tags })).catch((error: unknown) =>
      services.observer.log('warn', 'the tags of the update were not saved', { runId: run.id, error }),
    );
    return { version: stack.version + 1, token };
  },

  async pulumiCancelUpdate(call) {
    const { run, stack } = await updateOf(call);
    if (!run.readOnly) demand(call, 'deploy', stack.name);
    // When no run is in progress, the CLI names the last run, and is refused. A run that ended as cancelled is
    // accepted, because the CLI may be repeating the very request that cancelled it.
    if (run.end && run.end.result.status !== 'cancelled' && !stack.queue.includes(run.id))
      throw new HttpError(409, `No update is in progress. The last one has ended (${run.end.result.status}).`);
    await audit(call, { action: 'run.cancel', detail: describeUpdate(run) });
    await (run.outside ? cancelPulumiCliRun(servicesOf(call), run) : cancelRun(call.store, run, 'finish'));
  },

  async pulumiSaveState(call) {
    await saveState(call, readState);
  },

  async pulumiSaveVerbatimState(call) {
    await saveState(call, readVerbatimState);
  },

  /**
   * The service does not offer deltas. They would not lift the limit on a state's size, because the first upload of
   * each update is whole. A CLI that sends a delta anyway sends the whole state after this refusal.
   */
  async pulumiSaveDelta(call) {
    await withLease(call, () => {
      throw new HttpError(400, 'This service does not offer delta checkpoints. Send whole ones to `checkpoint`.');
    });
  },

  async pulumiRecordEvents(call) {
    await withLease(call, (lease) => recordEvents(servicesOf(call), lease, call.body().events ?? []));
  },

  async pulumiRenewLease(call) {
    await withLease(call, (lease) => renewLease(servicesOf(call), lease));
    return { token: leaseTokenOf(call) };
  },

  async pulumiCompleteUpdate(call) {
    await withLease(call, (lease) => completeRun(servicesOf(call), lease, call.body().status));
  },
};

const observer = once(() => cloudWatchObserver('api'));

/**
 * The API does a coordinator's work for a Pulumi CLI run, and ends the run itself, because the CLI's next command
 * follows at once and must find the lock free.
 */
function servicesOf({ store, environment }: Call): Services {
  return { store, clock: systemClock, pace: paceOf(environment), observer: observer() };
}

/** The run that the path names, which must belong to the stack that the path names. */
export async function updateOf(call: Call): Promise<{ stack: StackRecord; run: RunRecord }> {
  const { updateId } = readPath(call.event, UpdatePathSchema);
  const [stack, run] = await Promise.all([stackOf(call), call.store.runs.get(updateId)]);
  if (run?.stackId !== stack.id) throw new HttpError(404, `This stack has no update with the id ${updateId}.`);
  return { stack, run };
}

const describeUpdate = ({ id, kind, readOnly }: RunRecord): string => `${kind} ${id}${readOnly ? ' preview' : ''}`;

async function createUpdate(
  call: ParsedCall<BodyOf<typeof pulumiUpdateRoutes.pulumiCreateUp>>,
  command: 'up' | 'preview' | 'refresh' | 'destroy',
): Promise<AnswerOf<typeof pulumiUpdateRoutes.pulumiCreateUp>> {
  const stack = await stackOf(call);
  const { options, config, metadata } = call.body();
  const preview = command === 'preview' || options?.dryRun === true;
  if (!preview) demand(call, 'deploy', stack.name);
  const request = parseVersioned(RunRequestSchema, 'request', {
    v: FORMAT_VERSION,
    work: { kind: command === 'preview' ? 'up' : command, mode: preview ? 'preview' : 'apply', options: {} },
    bundle: NO_BUNDLE,
    config: fromPulumiConfig(config),
    pins: [],
    noWait: true,
    message: metadata?.message?.slice(0, MAX_MESSAGE_LENGTH) || undefined,
    provenance: provenanceOf(metadata?.environment ?? {}),
    surroundings: metadata?.environment,
  });
  const warning = preview ? undefined : await checkStateSize(call, stack);
  const warnings = [warning, await checkSharedValues(call.store, stack, request)];
  const previewOnly = permits(call, 'deploy', stack.name) ? undefined : true;
  const run = await createPulumiCliRun(servicesOf(call), stack, request, { author: call.holder.user, previewOnly });
  return {
    updateID: run.id,
    messages: warnings.flatMap((message) => (message ? { severity: 'warning', message } : [])),
  };
}

const saveState = (call: Call, read: (call: Call) => Upload): Promise<void> =>
  withLease(call, (lease) =>
    recordUpload(servicesOf(call), lease, read(call), call.environment.UPDRAFT_AMBIENT_DIGEST),
  );

const leaseTokenOf = ({ event }: Call): string | undefined =>
  /^update-token +(\S+)$/i.exec(event.headers.authorization ?? '')?.[1];

async function leaseOf(call: Call): Promise<Leased> {
  const path = call.event.pathParameters ?? {};
  const [id, token] = [UpdatePathSchema.safeParse(path).data?.updateId, leaseTokenOf(call)];
  const leased = id && token && (await findLeased(call.store, id, token));
  if (leased && Object.entries(leased.run.stack).every(([part, name]) => path[part] === name)) return leased;
  throw new HttpError(401, "Send this update's own lease, as the header `Authorization: update-token TOKEN`.");
}

/** Does `work` only if the request carries the lease of the update that its path names. */
async function withLease(call: Call, work: (lease: Leased) => Promise<void>): Promise<void> {
  try {
    await work(await leaseOf(call));
  } catch (error) {
    // The status 403 is what makes the CLI stop renewing its lease.
    throw error instanceof LeaseEndedError ? new HttpError(403, error.message) : error;
  }
}
