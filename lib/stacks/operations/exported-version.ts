// The pulumi CLI edits a state by exporting and importing it, and its import names no version. But it gives the
// manifest's time back as it got it. So an export carries its version in that time's nanoseconds, where no one sees it.

import { hashOfJson, sha256Of } from '../../encoding/hashes.ts';
import { type Deployment, isRoot, outsideSecretsProvider } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_PULUMI_STATE_BYTES } from '../../model/limits.ts';
import { mask } from '../../model/values.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { checkpointOfVersion, historyRows, versionOfKey } from '../history.ts';
import type { OperationContext } from './operation.ts';

const NANOSECOND_DIGITS = 9;
const FRACTION = /(?<=T\d\d:\d\d:\d\d)(?:\.(\d+))?/;
/** Go drops zeros from the end of a fraction. This last digit keeps it whole, and unlike any time that we write. */
const LAST_DIGIT = '1';
const MODULUS = 10 ** (NANOSECOND_DIGITS - LAST_DIGIT.length);

/** Each stack counts from a number of its own, so that another stack's export is not taken for one of its versions. */
const originOf = ({ id }: StackRecord): number => Number.parseInt(sha256Of(id).slice(0, 12), 16) % MODULUS;

const withFraction = (deployment: Deployment, fraction: string): Deployment => ({
  ...deployment,
  manifest: { ...deployment.manifest, time: deployment.manifest.time.replace(FRACTION, fraction) },
});

export function markVersion(deployment: Deployment, stack: StackRecord, version: number): Deployment {
  const digits = String((originOf(stack) + version) % MODULUS) + LAST_DIGIT;
  return withFraction(deployment, `.${digits.padStart(NANOSECOND_DIGITS, '0')}`);
}

/** Undefined if the checkpoint is damaged, or larger than any state that the pulumi CLI can send back. */
export async function readForPulumi(store: Store, key: string | undefined): Promise<Deployment | undefined> {
  try {
    return await store.checkpoints.read(key, { jsonBytes: MAX_PULUMI_STATE_BYTES });
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** The version of this stack that a state was exported from, if it says so, and the state without that mark. */
export function unmarkVersion(marked: Deployment, stack: StackRecord): { deployment: Deployment; version?: number } {
  const digits = FRACTION.exec(marked.manifest.time)?.[1];
  if (digits?.length !== NANOSECOND_DIGITS || !digits.endsWith(LAST_DIGIT)) return { deployment: marked };
  const version = (Number(digits.slice(0, -LAST_DIGIT.length)) - originOf(stack) + MODULUS) % MODULUS;
  return version <= stack.version ? { deployment: withFraction(marked, ''), version } : { deployment: marked };
}

/**
 * All that a `pulumi state` command can edit, in a form that the CLI's own rewriting leaves alone. The root is left out,
 * since the export of an update in progress has the outputs of the version before.
 */
function digestOf(deployment: Deployment): string {
  const records = deployment.resources
    .filter((resource) => !isRoot(resource))
    .map(({ urn, id, parent, provider, dependencies, protect, taint, inputs, outputs }) =>
      hashOfJson([
        [urn, id, parent, provider, protect, taint].map((field) => field || null),
        dependencies ?? [],
        [inputs, outputs].map((values) => mask(values ?? {})),
      ]),
    );
  return hashOfJson([outsideSecretsProvider(deployment), records]);
}

/** The newest run since `version` that changed the state, other than an import by the same author. */
async function interveningRun(
  { store, stack, run }: OperationContext,
  version: number,
): Promise<RunRecord | undefined> {
  for await (const { runId, checkpoint } of historyRows(store, stack)) {
    if (!checkpoint) continue;
    if (versionOfKey(checkpoint) <= version) break;
    const other = await store.runs.require(runId);
    if (other.kind !== 'import-state' || other.author !== run.author) return other;
  }
  return undefined;
}

/**
 * Whether a state that was exported from `version` is an edit of the stack as it is now. Throws if it is an edit that
 * would undo a later run. An earlier version that comes back unedited is a backup, which is meant to undo them.
 */
export async function isEditOfPresent(
  context: OperationContext,
  deployment: Deployment,
  version: number,
): Promise<boolean> {
  const { store, stack } = context;
  if (version === stack.version) return true;
  const digest = digestOf(deployment);
  const isStoredAs = async (key: string | undefined): Promise<boolean> => {
    const stored = await readForPulumi(store, key);
    return stored !== undefined && digestOf(stored) === digest;
  };
  // So it is with the export of a killed update, once that update has been cancelled.
  if (version + 1 === stack.version && (await isStoredAs(stack.checkpoint))) return true;
  const other = await interveningRun(context, version);
  if (!other || (version > 0 && (await isStoredAs(await checkpointOfVersion(store, stack, version))))) return false;
  throw new UserError(
    `The state was exported at version ${version}, and run ${other.id} (${other.kind} by ${other.author}) has changed the stack since`,
    'Nothing was changed. Run the command again, or export the state again and edit that. To undo the run on purpose, give the file to `updraft stack import`.',
  );
}
