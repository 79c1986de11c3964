// `state delete`, `protect`, `unprotect` and `rename`: pure edits of a checkpoint in its stored form.

import { isDeepStrictEqual } from 'node:util';
import { indentedList } from '../../display/text.ts';
import { addressOfUrn, formatAddress } from '../../model/addresses.ts';
import { type Deployment, type Resource, resourcesInDoubt } from '../../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import {
  displayUrn,
  isProviderType,
  NO_ID,
  parseUrn,
  providerReference,
  STACK_TYPE,
  type Urn,
} from '../../model/names.ts';
import type { StateEditOf } from '../../model/state-operations.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { orderResources } from '../../state/order.ts';
import { isManaged, referencesOf } from '../../state/records.ts';
import { moveUrns } from './urns.ts';

export interface Edited {
  deployment: Deployment;
  notes: Diagnostic[];
}

const describe = ({ urn, id }: Resource): string => displayUrn(urn) + (id && id !== NO_ID ? ` with id ${id}` : '');
const info = (summary: string, detail?: string): Diagnostic => ({ severity: 'info', summary, detail });

/** Returns the records of each URN: the live one, and any old copies that await deletion. */
function copiesOf(deployment: Deployment, urns: Urn[]): Resource[][] {
  const found = new Map<Urn, Resource[]>(urns.map((urn) => [urn, []]));
  for (const resource of deployment.resources) found.get(resource.urn)?.push(resource);
  for (const [urn, copies] of found) {
    if (copies.length > 0) continue;
    throw resourcesInDoubt(deployment).some((doubt) => doubt.urn === urn)
      ? new UserError(`${displayUrn(urn)} is in doubt`, 'Settle it with `updraft state resolve`.')
      : new UserError(`The state has no resource ${urn}`, '`updraft stack --show-urns` lists those it has.');
  }
  return [...found.values()];
}

/** Copies with different ids are different objects in the cloud, so the user must say which one to forget. */
function chooseCopy(copies: Resource[], id: string | undefined): Resource[] {
  const chosen = copies.filter((copy) => id === undefined || copy.id === id);
  if (new Set(chosen.map((copy) => copy.id)).size === 1) return chosen;
  const choices = copies.map((copy) => describe(copy) + (copy.delete ? ' (an old copy)' : ''));
  throw new UserError(
    id === undefined ? `The state has ${copies.length} copies of that resource` : `No copy of it has the id ${id}`,
    `Choose one with --id:${indentedList(choices)}`,
  );
}

/** Finds what depends on `targets`, directly or not. A URN counts as gone only when its last copy is gone. */
function dependentsOf(deployment: Deployment, targets: Resource[]): Resource[] {
  const users = new Map<string, Resource[]>();
  for (const resource of [...deployment.resources, ...resourcesInDoubt(deployment)]) {
    for (const used of [...referencesOf(resource), ...(resource.provider ? [resource.provider] : [])]) {
      if (!users.get(used)?.push(resource)) users.set(used, [resource]);
    }
  }
  const copiesLeft = new Map<Urn, number>();
  for (const { urn } of deployment.resources) copiesLeft.set(urn, (copiesLeft.get(urn) ?? 0) + 1);
  const recorded = new Set(deployment.resources);
  const gone = new Set(targets);
  // Iterating a set also visits what is added to it meanwhile.
  for (const resource of gone) {
    if (!recorded.has(resource)) continue;
    const { urn, type, id = '' } = resource;
    copiesLeft.set(urn, (copiesLeft.get(urn) ?? 0) - 1);
    const lost = [...(copiesLeft.get(urn) ? [] : [urn]), ...(isProviderType(type) ? [providerReference(urn, id)] : [])];
    for (const user of lost.flatMap((name) => users.get(name) ?? [])) gone.add(user);
  }
  return [...gone].slice(targets.length);
}

function recordsToDelete(deployment: Deployment, work: StateEditOf<'state-delete'>): Resource[] {
  if (work.urns === 'all') return [...deployment.resources, ...resourcesInDoubt(deployment)];
  const targets = copiesOf(deployment, work.urns).flatMap((copies) => chooseCopy(copies, work.id));
  // As with `tofu state rm`, what depends on a resource of HCL stays, and only loses that dependency.
  if (!work.targetDependents && targets.every(({ urn }) => addressOfUrn(urn)?.resource)) return targets;
  const dependents = dependentsOf(deployment, targets);
  if (dependents.length === 0 || work.targetDependents) return [...targets, ...dependents];
  throw new UserError(
    `Other resources depend on ${targets.length === 1 && targets[0] ? displayUrn(targets[0].urn) : 'those'}`,
    `Delete these first, or pass --target-dependents to delete them too:${indentedList(dependents.map(describe))}`,
  );
}

/** The URN of a resource that has moved to another stack stands for the note of that, which forbids its create. */
export function deleteRecords(deployment: Deployment, work: StateEditOf<'state-delete'>): Edited {
  const named = new Set(work.urns === 'all' ? deployment.movedOut?.map(({ urn }) => urn) : work.urns);
  const freed = new Set(deployment.movedOut?.flatMap(({ urn }) => (named.has(urn) ? urn : [])));
  if (freed.size === 0) return deleteFromState(deployment, work);
  const rest = { ...deployment, movedOut: deployment.movedOut?.filter(({ urn }) => !freed.has(urn)) };
  const note = info(
    `These were moved to another stack, and may now be created here again:${indentedList([...freed].map(displayUrn))}`,
  );
  const urns = work.urns === 'all' ? work.urns : work.urns.filter((urn) => !freed.has(urn));
  const done = urns.length > 0 ? deleteFromState(rest, { ...work, urns }) : { deployment: rest, notes: [] };
  return { ...done, notes: [...done.notes, note] };
}

function deleteFromState(deployment: Deployment, work: StateEditOf<'state-delete'>): Edited {
  const doomed = recordsToDelete(deployment, work);
  const guarded = doomed.filter(({ protect }) => protect);
  if (guarded.length > 0 && !work.force) {
    throw new UserError(
      'A protected resource cannot be deleted from the state',
      `Pass --force, or first run \`updraft state unprotect\` on:${indentedList(guarded.map(describe))}`,
    );
  }
  const gone = new Set(doomed);
  const identity = ({ urn, id }: Resource): string => JSON.stringify([urn, id]);
  const goneIds = new Set(doomed.map(identity));
  const pending_operations = deployment.pending_operations.filter(({ type, resource }) =>
    type === 'creating' ? !gone.has(resource) : work.urns !== 'all' && !goneIds.has(identity(resource)),
  );
  const left = deployment.resources.filter((resource) => !gone.has(resource));
  // A resource that depended on a deleted copy now depends on a remaining one, and so has to come after that copy.
  const goneUrns = new Set(doomed.map(({ urn }) => urn));
  const isAffected = (resource: Resource): boolean =>
    [resource.urn, ...referencesOf(resource)].some((urn) => goneUrns.has(urn));
  const resources = left.some(isAffected) ? orderResources(left) : left;
  const note =
    doomed.length === 0
      ? info('The state is empty already')
      : info(
          'Deleting from the state',
          `Whatever exists of these is left as it is:${indentedList(doomed.map(describe))}`,
        );
  return { deployment: { ...deployment, resources, pending_operations }, notes: [note] };
}

export function protectRecords(deployment: Deployment, work: StateEditOf<'state-protect' | 'state-unprotect'>): Edited {
  const protect = work.kind === 'state-protect';
  const named =
    work.urns === 'all'
      ? deployment.resources.filter((resource) => !protect || isManaged(resource))
      : copiesOf(deployment, work.urns).flat();
  // An old copy is never protected: it has been replaced already, and protecting it would only stop the next run.
  const changing = new Set(named.filter((each) => Boolean(each.protect) !== protect && !(protect && each.delete)));
  const resources = deployment.resources.map((resource) => {
    if (!changing.has(resource)) return resource;
    const { protect: _was, ...unprotected } = resource;
    return protect ? { ...resource, protect } : unprotected;
  });
  const verb = protect ? 'protect' : 'unprotect';
  // HCL has no `protect` option, so its program leaves the record's as it is.
  const isHcl = [...changing].some(({ urn }) => addressOfUrn(urn));
  const detail = isHcl ? undefined : 'The next `updraft up` undoes this, unless the program says the same.';
  const note =
    changing.size === 0
      ? info(`There is nothing to ${verb}`)
      : info(`${protect ? 'Protecting' : 'Unprotecting'}:${indentedList([...changing].map(describe))}`, detail);
  return { deployment: { ...deployment, resources }, notes: [note] };
}

/** The record of an HCL resource also names its module and its type, so neither may change. */
function checkNewAddress(urn: Urn, renamed: Urn): void {
  const [from, to] = [addressOfUrn(urn), addressOfUrn(renamed)];
  if (!from) return;
  const isSibling = to?.resource?.mode === 'managed' && isDeepStrictEqual(from.modules, to.modules);
  if (from.resource && isSibling && formatAddress(to) === parseUrn(renamed).name) return;
  throw new UserError(
    `${displayUrn(urn)} can only be renamed to an address of the same type in the same module`,
    'Write the whole address. For any other move, write a `moved` block.',
  );
}

export function renameRecord(
  deployment: Deployment,
  cipher: Cipher,
  { urn, name }: StateEditOf<'state-rename'>,
): Edited {
  copiesOf(deployment, [urn]);
  const parts = parseUrn(urn);
  if (parts.qualifiedType === STACK_TYPE) {
    throw new UserError('The root resource is named after its stack', 'Use `updraft stack rename`.');
  }
  const renamed = urn.slice(0, urn.length - parts.name.length) + name;
  checkNewAddress(urn, renamed);
  if ([...deployment.resources, ...resourcesInDoubt(deployment)].some((resource) => resource.urn === renamed)) {
    throw new UserError(`The state already has ${displayUrn(renamed)}`, 'Choose another name.');
  }
  return {
    deployment: moveUrns(deployment, cipher, (each) => (each === urn ? renamed : each)),
    notes: [
      info(
        `Renaming ${displayUrn(urn)} to ${JSON.stringify(name)}`,
        'Rename it in the program too, or the next `updraft up` deletes it and creates another.',
      ),
    ],
  };
}
