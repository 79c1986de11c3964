// The states that the pulumi CLI uploads before and after each of its steps. Each is stored byte for byte as it came,
// and the last one becomes the stack's checkpoint when the run ends.

import { isDeepStrictEqual } from 'node:util';
import { sha256Of } from '../../encoding/hashes.ts';
import { type Deployment, foreignSecretsProvider, isRoot, type Resource } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { checkPluginList } from '../../stacks/operations/import.ts';
import { decodeCheckpoint, encodeCheckpoint } from '../../state/checkpoint-file.ts';
import { summarize } from '../../state/summary.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import type { Services } from '../services.ts';
import { RunConflictError } from '../submit.ts';
import { guardUpload } from './guards.ts';
import { advanceLeased, type Leased, LeaseEndedError } from './lease.ts';
import { readTip } from './progress.ts';

export interface Upload {
  /** A gzip checkpoint. */
  bytes: Uint8Array;
  /** The same state, parsed. */
  deployment: Deployment;
}

/** An upload with a forbidden step is recorded without that step, and then refused: see guards.ts. */
export async function recordUpload(services: Services, leased: Leased, sent: Upload, ambient?: string): Promise<void> {
  const { store, clock } = services;
  const { run, tip } = leased;
  const before = tip.progress;
  if (before?.end) throw new LeaseEndedError(before.end);
  if (run.readOnly) throw new UserError('A preview holds no lock, so it cannot save a state');
  if (before?.refused && before.refused.sha256 === sha256Of(sent.bytes)) throw new RunConflictError(before.refused.why);
  const { deployment, guard, refusal } = await guardUpload({ store, ambient }, run, sent.deployment, before ?? {});
  const bytes = deployment === sent.deployment ? sent.bytes : encodeCheckpoint(deployment).bytes;
  const state = summarize(deployment, clock.nowMs());
  checkPluginList(state);
  const upload = { key: await store.journal.putUpload(run.id, clock.randomId(), bytes), state };
  const refused = refusal === undefined ? undefined : { sha256: sha256Of(sent.bytes), why: refusal };
  await advanceLeased(services, leased, (progress) => {
    // The CLI uploads one state at a time, so if two overlap, it has given up on one of them. This one fails, so that
    // it cannot overwrite a newer state. If it is the one that the CLI still waits for, the CLI sends it again.
    if (progress.upload?.key !== before?.upload?.key) throw new Error('another upload overtook this one');
    return { progress: { ...progress, upload, guard, refused } };
  });
  if (refused) throw new RunConflictError(refused.why);
}

/**
 * An upload is missing only if its run has just ended. That is no fault of the client's, so the error is one that it
 * retries.
 */
export async function readUpload(store: Store, key: string): Promise<Deployment> {
  return decodeCheckpoint(await store.journal.bytesOf(key));
}

/** The bucket key of the state that the run would leave if it ended now. Undefined if the CLI has uploaded none. */
export async function uploadSoFar(store: Store, run: RunRecord): Promise<string | undefined> {
  const { progress } = await readTip(store, run.id);
  return progress?.end ? progress.end.commit?.checkpoint?.key : progress?.upload?.key;
}

/** Returns only these two parts of the committed state, so that two whole states are never in memory together. */
async function committedRoot(store: Store, stack: StackRecord): Promise<{ root?: Resource; provider: unknown }> {
  const committed = await store.checkpoints.read(stack.checkpoint);
  return { root: committed.resources.find(isRoot), provider: foreignSecretsProvider(committed) };
}

/**
 * An upload with its outputs replaced by those of the committed checkpoint. The pulumi CLI reads a stack reference from
 * an export, and another stack must not see the outputs of a run that has not ended. Undefined if the two states have
 * their secrets under different keys, and so cannot be mixed.
 */
export async function withCommittedOutputs(
  store: Store,
  stack: StackRecord,
  key: string,
): Promise<Deployment | undefined> {
  const { root, provider } = await committedRoot(store, stack);
  const upload = await readUpload(store, key);
  if (root && !isDeepStrictEqual(provider, foreignSecretsProvider(upload))) return undefined;
  const uploaded = upload.resources.find(isRoot);
  if (uploaded) uploaded.outputs = root?.outputs;
  else if (root) upload.resources.unshift(root);
  return upload;
}

/** Call this only for a run that has ended. Its checkpoint is a copy, so no upload is needed any more. */
export async function discardUploads(store: Store, run: RunRecord): Promise<void> {
  if (!run.readOnly) await store.journal.deleteUploads(run.id);
}
