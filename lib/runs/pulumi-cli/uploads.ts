// The states that the pulumi CLI sends before and after each step. They are stored byte for byte as they came.
import { isDeepStrictEqual } from 'node:util';
import { summarize } from '../../engine/fold.ts';
import { type Deployment, isRoot, outsideSecretsProvider, type Resource } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { checkPluginList } from '../../stacks/operations/import.ts';
import { decodeCheckpoint } from '../../state/checkpoint-file.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import type { Services } from '../services.ts';
import { advanceLeased, type Leased, LeaseEndedError } from './lease.ts';
import { readTip } from './progress.ts';

export interface Upload {
  /** A gzip checkpoint. */
  bytes: Uint8Array;
  /** What they hold. */
  deployment: Deployment;
}

export async function recordUpload(services: Services, leased: Leased, { bytes, deployment }: Upload): Promise<void> {
  const { store, clock } = services;
  const { run, tip } = leased;
  if (tip.progress?.end) throw new LeaseEndedError(tip.progress.end);
  if (run.readOnly) throw new UserError('A preview holds no lock, so it cannot save a state');
  const state = summarize(deployment, clock.nowMs());
  checkPluginList(state);
  const upload = { key: await store.journal.putUpload(run.id, clock.randomId(), bytes), state };
  await advanceLeased(services, leased, (progress) => {
    // The CLI sends one at a time, so it has given up on one of the two. If that is the other, it sends this again.
    if (progress.upload?.key !== tip.progress?.upload?.key) throw new Error('another upload overtook this one');
    return { progress: { ...progress, upload } };
  });
}

/** One can be missing only if the run has just ended, so that is no fault of the caller, who must try again. */
export async function readUpload(store: Store, key: string): Promise<Deployment> {
  return decodeCheckpoint(await store.journal.bytesOf(key));
}

/** The S3 key of the state that the run would leave if it ended now. Undefined if it has sent none. */
export async function uploadSoFar(store: Store, run: RunRecord): Promise<string | undefined> {
  const { progress } = await readTip(store, run.id);
  return progress?.end ? progress.end.commit?.checkpoint?.key : progress?.upload?.key;
}

/** Keeps so little that two states are never in memory together. */
async function committedRoot(store: Store, stack: StackRecord): Promise<{ root?: Resource; provider: unknown }> {
  const committed = await store.checkpoints.read(stack.checkpoint);
  return { root: committed.resources.find(isRoot), provider: outsideSecretsProvider(committed) };
}

/**
 * An upload with the outputs of the committed checkpoint, since the pulumi CLI reads a stack reference from an export.
 * Undefined if the two have their secrets under different keys, and so cannot be mixed.
 */
export async function withCommittedOutputs(
  store: Store,
  stack: StackRecord,
  key: string,
): Promise<Deployment | undefined> {
  const { root, provider } = await committedRoot(store, stack);
  const upload = await readUpload(store, key);
  if (root && !isDeepStrictEqual(provider, outsideSecretsProvider(upload))) return undefined;
  const uploaded = upload.resources.find(isRoot);
  if (uploaded) uploaded.outputs = root?.outputs;
  else if (root) upload.resources.unshift(root);
  return upload;
}

/** Only for a run that has ended: its checkpoint is a copy. */
export async function discardUploads(store: Store, run: RunRecord): Promise<void> {
  if (!run.readOnly) await store.journal.deleteUploads(run.id);
}
