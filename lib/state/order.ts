// Puts records in an order that Pulumi's integrity check accepts, changing the given order as little as it can.
import type { Resource } from '../model/checkpoint.ts';
import { isProviderType, STACK_TYPE, type Urn } from '../model/names.ts';
import { mapValues } from '../model/values.ts';
import { compact, providerIdOf, referencesOf } from './records.ts';

/** Changes each URN that a record refers to, except its provider's. Where `change` gives undefined, the reference is dropped. */
export function mapReferences(resource: Resource, change: (urn: Urn) => Urn | undefined): Resource {
  const changeAll = (urns: Urn[] | null | undefined): Urn[] => (urns ?? []).flatMap((urn) => change(urn) ?? []);
  const deletedWith = resource.deletedWith && change(resource.deletedWith);
  return compact({
    ...resource,
    parent: resource.parent && change(resource.parent),
    deletedWith,
    deletedWithID: deletedWith && resource.deletedWithID,
    replaceWith: changeAll(resource.replaceWith),
    dependencies: changeAll(resource.dependencies),
    propertyDependencies: mapValues(resource.propertyDependencies ?? {}, changeAll),
  });
}

/**
 * A run that was narrowed or cut short can leave an untouched record naming a resource that is gone, or one that
 * now depends on it in turn. Such a reference is no longer true, so it is dropped. The references of the records that the
 * run has `declared` are true, so a cycle is cut elsewhere.
 */
export function orderResources(resources: Resource[], declared: ReadonlySet<Resource> = new Set()): Resource[] {
  const byUrn = new Map<Urn, Resource>();
  const providers = new Map<string | undefined, Resource>();
  /** A record that follows an old copy may still use it, and only the order says so. */
  const oldCopiesUsed = new Map<Resource, Resource[]>();
  const oldCopies = new Map<Urn, Resource[]>();
  for (const resource of resources) {
    if (oldCopies.size > 0)
      oldCopiesUsed.set(
        resource,
        referencesOf(resource).flatMap((urn) => oldCopies.get(urn) ?? []),
      );
    if (resource.delete) oldCopies.set(resource.urn, [...(oldCopies.get(resource.urn) ?? []), resource]);
    if (!resource.delete || !byUrn.has(resource.urn)) byUrn.set(resource.urn, resource);
    if (isProviderType(resource.type)) providers.set(resource.id, resource);
  }
  /** These must precede the record even if that costs a reference: its provider, and for an old copy the live record. */
  const musts = (resource: Resource): Resource[] =>
    [resource.provider ? providers.get(providerIdOf(resource.provider)) : undefined, byUrn.get(resource.urn)].filter(
      (each): each is Resource => each !== undefined && each !== resource,
    );
  const entered = new Set<Resource>();
  const open = new Set<Resource>();
  const closesCycle = (resource: Resource): boolean => open.has(resource) || musts(resource).some(closesCycle);
  const ordered: Resource[] = [];
  const placed = new Set<Urn>();
  let root: Urn | undefined;

  const place = (resource: Resource): void => {
    const keep = (urn: Urn): Urn | undefined => (placed.has(urn) ? urn : undefined);
    const mended = referencesOf(resource).every(keep) ? resource : mapReferences(resource, keep);
    ordered.push(resource.parent && !mended.parent && root ? { ...mended, parent: root } : mended);
    placed.add(resource.urn);
    if (resource.type === STACK_TYPE) root ??= resource.urn;
  };

  // The search keeps its own stack, because a long chain of resources would overflow the call stack.
  const path: { resource: Resource; before: Resource[] }[] = [];
  const enter = (resource: Resource): void => {
    entered.add(resource);
    open.add(resource);
    const wanted = referencesOf(resource).flatMap((urn) => byUrn.get(urn) ?? []);
    path.push({ resource, before: [...musts(resource), ...wanted, ...(oldCopiesUsed.get(resource) ?? [])].reverse() });
  };
  /** Goes back to the last untouched record on the way from `start`, which then gives up the reference that led here. */
  const leaveCycle = (start: Resource): void => {
    const mayLetGo = ({ resource }: (typeof path)[number], at: number): boolean =>
      !declared.has(resource) && !musts(resource).some((must) => must === path[at + 1]?.resource);
    const at = path.findLastIndex((step, at) => mayLetGo(step, at) || step.resource === start);
    for (const { resource } of path[at] && mayLetGo(path[at], at) ? path.splice(at + 1) : []) {
      open.delete(resource);
      entered.delete(resource);
    }
  };
  for (const start of resources) {
    if (!entered.has(start)) enter(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.before.pop();
      if (!next) {
        path.pop();
        open.delete(top.resource);
        place(top.resource);
      } else if (open.has(next)) leaveCycle(next);
      else if (!entered.has(next) && !closesCycle(next)) enter(next);
    }
  }
  return ordered;
}
