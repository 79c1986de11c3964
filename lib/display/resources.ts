// What is shown about a resource in a state: its flags and its dependencies.
import type { Resource } from '../model/checkpoint.ts';
import type { Urn } from '../model/names.ts';

type Flagged = Pick<Resource, 'delete' | 'pendingReplacement' | 'external' | 'protect' | 'initErrors'>;

export const isTainted = (resource: Flagged): boolean => !resource.delete && (resource.initErrors?.length ?? 0) > 0;

export function flagsOf(resource: Flagged): string[] {
  const flags = {
    tainted: isTainted(resource),
    'old copy, to be deleted': resource.delete,
    'deleted, to be created again': resource.pendingReplacement,
    protected: resource.protect,
    'read, not managed': resource.external,
  };
  return Object.entries(flags).flatMap(([name, set]) => (set ? [name] : []));
}

/** Maps the URN of each resource that this one depends on to the properties that use it. */
export function dependenciesOf({
  dependencies = [],
  propertyDependencies = {},
  deletedWith,
  replaceWith = [],
}: Resource): Map<Urn, string[]> {
  const used = new Map<Urn, string[]>(
    [...dependencies, ...replaceWith, ...(deletedWith ? [deletedWith] : [])].map((urn) => [urn, []]),
  );
  for (const [property, urns] of Object.entries(propertyDependencies)) {
    for (const urn of urns ?? []) used.set(urn, [...(used.get(urn) ?? []), property]);
  }
  return used;
}
