// The options that a record keeps, as a plan shows them. They change the state, and no provider hears of them.
import type { Resource } from '../model/checkpoint.ts';
import type { PropertyChange } from '../model/events.ts';
import { providerUrnOf, type Urn } from '../model/names.ts';
import { own, sameValue, type Value } from '../model/values.ts';
import { isBarrier } from './records.ts';
import type { Scope } from './scope.ts';
import { isDefaultProvider } from './tasks.ts';

/** By the names that programs use. An option that has its default is undefined. */
function optionsOf(record: Resource, root: Urn, rename: (urn: Urn) => Urn): Record<string, Value | undefined> {
  const provider = record.provider && providerUrnOf(record.provider);
  const timeouts = Object.entries(record.customTimeouts ?? {}).filter(([, seconds]) => seconds);
  const secretOutputs = [...new Set(record.additionalSecretOutputs)].sort();
  return {
    protect: record.protect || undefined,
    retainOnDelete: record.retainOnDelete || undefined,
    deletedWith: record.deletedWith ? rename(record.deletedWith) : undefined,
    additionalSecretOutputs: secretOutputs.length > 0 ? secretOutputs : undefined,
    customTimeouts:
      timeouts.length > 0 ? Object.fromEntries(timeouts.map(([call, seconds]) => [call, `${seconds}s`])) : undefined,
    pool: record.pool,
    parent: record.parent && record.parent !== root ? rename(record.parent) : undefined,
    provider: provider && !isDefaultProvider(provider) ? rename(provider) : undefined,
  };
}

/** How the options of `record` differ from those of `old`. A new record's parent shows in its URN. */
export function optionChanges({ root, tables }: Scope, old: Resource | undefined, record: Resource): PropertyChange[] {
  const before = old ? optionsOf(old, root, (urn) => tables.moves.get(urn) ?? urn) : {};
  const after = optionsOf(old ? record : { ...record, parent: undefined }, root, (urn) => urn);
  return Object.entries(after).flatMap(([name, now]): PropertyChange[] => {
    const was = own(before, name);
    if (sameValue(was, now)) return [];
    return [{ path: [name], ...(was !== undefined && { before: was }), ...(now !== undefined && { after: now }) }];
  });
}

/**
 * How `dependsOn` differs, which only the end of a pass can tell. A dependency that comes or goes with the resource
 * that it names, as when a `forEach` grows, is part of that resource's change.
 */
export function dependsOnChanges({ tables, inventory }: Scope, old: Resource, record: Resource): PropertyChange[] {
  const rename = (urn: Urn): Urn => tables.moves.get(urn) ?? urn;
  const onlyIn = (side: Resource, other: Resource): Urn[] => {
    const held = new Set(other.dependencies?.map(rename));
    if (side.dependencies?.every((urn) => held.has(rename(urn))) ?? true) return [];
    // A barrier takes the place of a long list, or gives way to a short one, with no change in the program.
    const barrierAt = (urn: Urn): Resource | undefined =>
      [other === old ? inventory.original(inventory.liveSlot(urn)) : tables.added.get(urn)?.resource].find(isBarrier);
    const shared = new Set(side.dependencies);
    const behind = (other.dependencies ?? []).flatMap((urn) =>
      shared.has(urn) ? [] : (barrierAt(urn)?.dependencies ?? []),
    );
    const referred = Object.values(side.propertyDependencies ?? {}).flatMap((urns) => urns ?? []);
    const excused = new Set([...referred, ...behind, ...(other.dependencies ?? [])].map(rename));
    const stays = (urn: Urn): boolean =>
      tables.added.get(urn)?.from !== undefined || tables.answers.get(urn)?.status === 'kept';
    return (side.dependencies ?? []).map(rename).filter((urn) => !excused.has(urn) && stays(urn));
  };
  const [before, after] = [onlyIn(old, record), onlyIn(record, old)];
  return [
    ...(before.length > 0 ? [{ path: ['dependsOn'], before }] : []),
    ...(after.length > 0 ? [{ path: ['dependsOn'], after }] : []),
  ];
}

/** Whether the change exposes a resource to deletion, lets a later run lose track of it, or uncovers a secret. */
export function dropsAGuard({ path: [name], before, after }: PropertyChange): boolean {
  if (name === 'protect' || name === 'retainOnDelete') return before !== undefined;
  if (name === 'deletedWith') return after !== undefined;
  if (name !== 'additionalSecretOutputs' || !Array.isArray(before)) return false;
  return before.some((output) => !Array.isArray(after) || !after.includes(output));
}
