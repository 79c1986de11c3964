// The pulumi CLI edits a state by exporting and importing it, and drops the fields that it does not know on the way.
// Those that our engine acts on are put back from the state that the import replaces.

import type { Deployment, PendingOperation, Resource } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { optionsThatAre } from '../../model/options.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { type DigitRestorer, digitRestorer } from './digits.ts';

const RECORD_FIELDS = [...optionsThatAre('unknownToPulumi'), 'environment'] as const;

interface OwnFields {
  fields: Map<string, Partial<Resource> & Pick<PendingOperation, 'step' | 'providerChanged'>>;
  restoreDigits?: DigitRestorer;
}

const keyOf = ({ urn, id }: Resource): string => JSON.stringify([urn, id]);

/** An import is also how a damaged or oversized state is replaced, so such a one gives nothing. */
export async function ownFieldsOf(store: Store, stack: StackRecord): Promise<OwnFields> {
  const { checkpoint } = stack;
  try {
    if (!(await store.checkpoints.isSmall(checkpoint))) return { fields: new Map() };
    const { resources, pending_operations } = await store.checkpoints.read(checkpoint);
    const records = [
      ...resources.map((resource) => ({ resource, step: undefined, providerChanged: undefined })),
      ...pending_operations,
    ];
    const fields = new Map(
      records.flatMap(({ resource, step, providerChanged }) => {
        const kept = Object.fromEntries(RECORD_FIELDS.map((name) => [name, resource[name]]));
        const fields = { ...kept, deletedWithID: resource.deletedWithID, step, providerChanged };
        return Object.values(fields).some(Boolean) ? [[keyOf(resource), fields]] : [];
      }),
    );
    const before = records.map(({ resource }) => resource);
    return { fields, restoreDigits: await digitRestorer(before, () => stackCipher(store, stack)) };
  } catch (error) {
    if (error instanceof UserError) return { fields: new Map() };
    throw error;
  }
}

export function restoreOwnFields(
  { resources, pending_operations }: Deployment,
  { fields, restoreDigits }: OwnFields,
): void {
  for (const resource of [...resources, ...pending_operations.map((operation) => operation.resource)]) {
    const kept = fields.get(keyOf(resource)) ?? {};
    restoreDigits?.(resource);
    for (const name of RECORD_FIELDS) if (kept[name]) Object.assign(resource, { [name]: resource[name] ?? kept[name] });
    if (kept.deletedWithID && resource.deletedWith) resource.deletedWithID ??= kept.deletedWithID;
  }
  for (const operation of pending_operations) {
    const { step, providerChanged } = fields.get(keyOf(operation.resource)) ?? {};
    if (providerChanged) operation.providerChanged = true;
    if (step) operation.step ??= step;
  }
}
