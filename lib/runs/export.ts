// Exports a stack's state. The API has little memory and time, so an export is a presigned URL of an object in the
// bucket. Only a small checkpoint is ever parsed: to add what a run in progress has done, or to mark its version for
// the stock pulumi CLI.

import type { ExportAnswer } from '../contract/transfers.ts';
import { foldLedger } from '../engine/fold.ts';
import { type Deployment, emptyDeployment } from '../model/checkpoint.ts';
import { rootUrn } from '../model/names.ts';
import { encryptDeployment } from '../secrets/deployments.ts';
import { checkpointOfVersion } from '../stacks/history.ts';
import { markVersion, readForPulumi } from '../stacks/operations/exported-version.ts';
import { stackCipher } from '../stacks/stack.ts';
import { serviceSecretsProvider } from '../state/transfers.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { RunJournal } from './journal/journal.ts';
import { loadBase, readSetup } from './journal/setup.ts';
import { readUpload, uploadSoFar } from './pulumi-cli/uploads.ts';

export interface ExportOptions {
  /**
   * The URL at which the stock pulumi CLI can have the secrets decrypted. Without it, the export names no secrets
   * provider of ours.
   */
  serviceUrl?: string;
  /** Leaves out what a run in progress has done so far. */
  committedOnly?: boolean;
  version?: number;
}

/** The state that the run which holds the lock would leave if it ended now. Undefined unless such a run has begun. */
async function withRunSoFar(store: Store, stack: StackRecord): Promise<Deployment | undefined> {
  if (stack.queue[0] === undefined) return undefined;
  const run = await store.runs.require(stack.queue[0]);
  if (run.outside) {
    const key = await uploadSoFar(store, run);
    return key === undefined ? undefined : readUpload(store, key);
  }
  const cipher = await stackCipher(store, stack);
  const { ledger } = await RunJournal.load(store, cipher, run);
  const setup = readSetup(ledger);
  if (!setup) return undefined;
  const { base } = await loadBase(store, cipher, setup);
  return encryptDeployment(foldLedger(base, ledger, { id: run.id, root: rootUrn(run.stack) }), cipher);
}

/** The stack's state, including what a run in progress has done so far. Its secrets are encrypted. */
export async function currentDeployment(store: Store, stack: StackRecord): Promise<Deployment> {
  return (await withRunSoFar(store, stack)) ?? store.checkpoints.read(stack.checkpoint);
}

/**
 * A presigned URL of the state as a gzip checkpoint. The answer names a run in progress that the state is too big to
 * include.
 */
export async function prepareExport(store: Store, stack: StackRecord, options: ExportOptions): Promise<ExportAnswer> {
  const { serviceUrl, committedOnly, version } = options;
  const key = version === undefined ? stack.checkpoint : await checkpointOfVersion(store, stack, version);
  const run = committedOnly || version !== undefined ? undefined : stack.queue[0];
  const includesRun = run !== undefined && (await store.checkpoints.isSmall(key));
  const source = (includesRun ? await withRunSoFar(store, stack) : undefined) ?? key ?? emptyDeployment();
  const provider = serviceUrl === undefined ? undefined : serviceSecretsProvider(serviceUrl, stack.name);
  const url = await store.checkpoints.exportUrl(stack.id, source, { provider });
  return { url, leavesOutRun: includesRun ? undefined : run };
}

/**
 * A presigned URL that the stock pulumi CLI can follow by redirect: the committed checkpoint, or that of `version`.
 * Secrets under the stack's key name this service and the stack's present name. A passphrase state keeps its provider.
 */
export async function pulumiExportUrl(
  store: Store,
  stack: StackRecord,
  options: { serviceUrl: string; version?: number },
): Promise<string> {
  const { serviceUrl, version } = options;
  const key = version === undefined ? stack.checkpoint : await checkpointOfVersion(store, stack, version);
  const deployment = await readForPulumi(store, key);
  const source = deployment ? markVersion(deployment, stack, version ?? stack.version) : (key ?? emptyDeployment());
  const provider = serviceSecretsProvider(serviceUrl, stack.name);
  return store.checkpoints.exportUrl(stack.id, source, { provider, contentEncoding: 'gzip' });
}
