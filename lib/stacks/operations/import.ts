// Replaces a stack's state with an uploaded one, after checking all of it.

import { indentedList, MAX_LINE_CHARACTERS, plural } from '../../display/text.ts';
import { type Deployment, foreignSecretsProvider, resourcesInDoubt } from '../../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { displayUrn, formatStackName } from '../../model/names.ts';
import type { StateSummary } from '../../model/stacks.ts';
import type { StateImport } from '../../model/state-operations.ts';
import { setCiphertext, storedSecretsIn } from '../../secrets/stored-secrets.ts';
import { integrityProblems } from '../../state/integrity.ts';
import { inTurns } from '../../state/slices.ts';
import { summarize } from '../../state/summary.ts';
import { otherStacksIn } from '../../state/transfers.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { stackCipher } from '../stack.ts';
import { isEditOfPresent, unmarkVersion } from './exported-version.ts';
import { admitLosses, lossesBetween, type Tracked, trackedIn } from './import-losses.ts';
import { admitManaged } from './import-managed.ts';
import { checkSecrets } from './import-secrets.ts';
import type { OperationContext, OperationResult } from './operation.ts';
import { moveToStack } from './urns.ts';

/** The list of a state's plugins is kept in the stack's record, which has limited room. */
const MAX_PLUGIN_LIST_CHARACTERS = 64 * 1024;

/** A list that starts a message's detail, and so needs no line break before it. */
const list = (lines: string[]): string => indentedList(lines).slice(1);
const warning = (summary: string, detail: string): Diagnostic => ({ severity: 'warning', summary, detail });

/**
 * Stores a state that the pulumi CLI sent through the API, ready for an import run. That CLI has already checked the
 * stack's name in the URNs, so they are kept as they are.
 */
export async function stageImport(store: Store, stack: StackRecord, deployment: Deployment): Promise<StateImport> {
  const staged = structuredClone(deployment);
  const cipher = await stackCipher(store, stack);
  for (const secret of storedSecretsIn(staged)) {
    if (typeof secret.plaintext === 'string' && !foreignSecretsProvider(staged))
      setCiphertext(secret, cipher.encryptText(secret.plaintext));
  }
  await inTurns(checkSecrets(staged, cipher));
  const upload = await store.checkpoints.writeUpload(stack.id, staged);
  return { kind: 'import-state', upload, otherUrns: 'keep', byPulumi: true };
}

/** An import is also how a damaged checkpoint is replaced, so an unreadable state gives only a warning. */
async function presentResources({ store, stack }: OperationContext, notes: Diagnostic[]): Promise<Tracked> {
  try {
    return trackedIn(await store.checkpoints.read(stack.checkpoint, { withoutValues: true }));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    notes.push(warning('The state that this replaces could not be read', error.message));
    return { managed: [], inDoubt: [] };
  }
}

function underOwnName(
  { stack, cipher }: OperationContext,
  uploaded: Deployment,
  work: StateImport,
  notes: Diagnostic[],
): Deployment {
  const [from, second] = otherStacksIn(uploaded, stack.name);
  if (!from) return uploaded;
  const theirs = `stack ${from.stack} of project ${from.project}`.slice(0, MAX_LINE_CHARACTERS);
  if (work.otherUrns === 'keep') {
    notes.push(
      warning(
        `The URNs name ${theirs}`,
        'Unless the program has aliases for them, an update deletes those resources and creates new ones.',
      ),
    );
    return uploaded;
  }
  if (!work.otherUrns)
    throw new UserError(
      `The state is of ${theirs}, not of ${formatStackName(stack.name)}`,
      'Import it there, or have its URNs rewritten.',
    );
  if (second) throw new UserError('The state mixes resources of several other stacks, so its URNs cannot be rewritten');
  notes.push({
    severity: 'info',
    summary: `Rewrote the URNs of ${theirs}`,
    detail: 'A value that the program builds from either name will change: read the next preview.',
  });
  return moveToStack(uploaded, cipher, from, stack.name);
}

function checkIntegrity(deployment: Deployment): void {
  const problems = integrityProblems(deployment);
  if (problems.length > 0) {
    const remedy =
      'Nothing was changed. Mend the file, or run `pulumi state repair` where it came from and export it again.';
    throw new UserError('The state fails its integrity check', `${list(problems)}\n${remedy}`);
  }
  checkPluginList(summarize(deployment, 0));
}

export function checkPluginList({ plugins }: StateSummary): void {
  if (JSON.stringify(plugins).length > MAX_PLUGIN_LIST_CHARACTERS)
    throw new UserError(
      `The names, sources and versions of the state's plugins pass the limit of ${MAX_PLUGIN_LIST_CHARACTERS} characters`,
    );
}

/** Those of the `features` of Pulumi's version 4 that our runs act on. */
const OUR_FEATURES = ['hooks', 'replaceWith'];

function cautions(deployment: Deployment): Diagnostic[] {
  const names = resourcesInDoubt(deployment).map(({ urn }) => displayUrn(urn));
  const features = [deployment.envelope?.features ?? []]
    .flat()
    .map(String)
    .filter((name) => !OUR_FEATURES.includes(name));
  const warnings: Diagnostic[] = [];
  if (names.length > 0) {
    const advice = 'Look whether each exists, then settle it with `updraft state resolve`.';
    warnings.push(warning('Some creates were cut off, so those resources are in doubt', `${list(names)}\n${advice}`));
  }
  if (features.length > 0) {
    const summary = "The state uses features of Pulumi that updraft's own runs keep but do not act on";
    warnings.push(warning(summary, list(features)));
  }
  return warnings;
}

/** An upload is erased if it cannot be read or its secrets are refused, because it may hold a secret in clear. */
async function readSealedUpload({ store, stack, cipher }: OperationContext, sha256: string): Promise<Deployment> {
  try {
    const uploaded = await store.checkpoints.readUpload(stack.id, sha256);
    await inTurns(checkSecrets(uploaded, cipher));
    return uploaded;
  } catch (error) {
    if (error instanceof UserError) await store.checkpoints.eraseUpload(stack.id, sha256);
    throw error;
  }
}

export async function importState(context: OperationContext, work: StateImport): Promise<OperationResult> {
  const notes: Diagnostic[] = [];
  // The present state is read first and without its values, so that two big states are never in memory together.
  const before = await presentResources(context, notes);
  const { deployment: uploaded, version } = unmarkVersion(await readSealedUpload(context, work.upload), context.stack);
  const deployment = underOwnName(context, uploaded, work, notes);
  checkIntegrity(deployment);

  const exported = work.byPulumi ? version : undefined;
  // Someone who edits the present state has seen everything that they take out of it, and so needs no flag to allow it.
  const isEdit = exported !== undefined && (await isEditOfPresent(context, deployment, exported));
  const after = trackedIn(deployment);
  // Moves are not followed for an older export: if it has a resource under another name, it would undo a rename.
  const losses = lossesBetween(before, after, { followMoves: isEdit || exported === undefined });
  notes.push(
    ...admitLosses(losses, isEdit ? { allowForget: true, allowUnprotect: true } : work, context.stack.version),
  );
  const origins = otherStacksIn(uploaded, context.stack.name);
  notes.push(...(await admitManaged(context, { deployment, origins }, before.managed, work)));
  const size = after.managed.length;
  notes.unshift({
    severity: 'info',
    summary: `The state to import has ${plural(size, 'resource')}, and passes its checks`,
  });
  const same = losses.kept;
  const counts = Object.entries({ import: size - same, forget: before.managed.length - same, same }).filter(
    ([, count]) => count > 0,
  );
  // An import is always destructive. Even with nothing left out, it may drop a protection, or add a resource that the
  // next update deletes.
  return {
    deployment,
    counts: Object.fromEntries(counts),
    notes: [...notes, ...cautions(deployment)],
    destructive: true,
  };
}
