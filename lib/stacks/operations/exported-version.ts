// Stops a `pulumi state` edit from undoing a later run. The pulumi CLI edits a state by exporting it and importing it
// again, and the import does not say which version it started from. But the CLI does return the manifest's time
// unchanged. So an export hides its version in the nanoseconds of that time, and an import reads it back from there.

import { hashOfJson, sha256Of } from '../../encoding/hashes.ts';
import { type Deployment, foreignSecretsProvider, isRoot } from '../../model/checkpoint.ts';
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
/**
 * Go drops trailing zeros from a fraction. This last digit keeps the fraction whole, and tells it from any real time
 * that updraft writes.
 */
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

/** Returns undefined if the checkpoint is damaged, or larger than any state that the pulumi CLI can send back. */
export async function readForPulumi(store: Store, key: string | undefined): Promise<Deployment | undefined> {
  try {
    return await store.checkpoints.read(key, { jsonBytes: MAX_PULUMI_STATE_BYTES });
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** Returns the state without its mark, and the version of this stack that it was exported from if it has a mark. */
export function unmarkVersion(marked: Deployment, stack: StackRecord): { deployment: Deployment; version?: number } {
  const digits = FRACTION.exec(marked.manifest.time)?.[1];
  if (digits?.length !== NANOSECOND_DIGITS || !digits.endsWith(LAST_DIGIT)) return { deployment: marked };
  const version = (Number(digits.slice(0, -LAST_DIGIT.length)) - originOf(stack) + MODULUS) % MODULUS;
  return version <= stack.version ? { deployment: withFraction(marked, ''), version } : { deployment: marked };
}

/**
 * A digest of everything that a `pulumi state` command can edit, normalised so that a mere round trip through the CLI
 * does not change it. The root resource is left out, because the export of an update in progress has the outputs of the
 * version before.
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
  return hashOfJson([foreignSecretsProvider(deployment), records]);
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
 * Says whether a state that was exported from `version` is an edit of the stack as it is now. Throws if the state is an
 * edit of an older version, which would undo a later run. An older version that comes back unedited is not refused: it
 * is a backup, and is meant to undo the later runs.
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
  // An export of a killed update names the version before it. Cancelling that update then commits the same state.
  if (version + 1 === stack.version && (await isStoredAs(stack.checkpoint))) return true;
  const other = await interveningRun(context, version);
  if (!other || (version > 0 && (await isStoredAs(await checkpointOfVersion(store, stack, version))))) return false;
  throw new UserError(
    `The state was exported at version ${version}, and run ${other.id} (${other.kind} by ${other.author}) has changed the stack since`,
    'Nothing was changed. Run the command again, or export the state again and edit that. To undo the run on purpose, give the file to `updraft stack import`.',
  );
}
