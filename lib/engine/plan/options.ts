// The options that a record keeps, as a plan shows them. They change the state, and no provider hears of them.

import { MODULE_TYPE } from '../../model/addresses.ts';
import type { Resource } from '../../model/checkpoint.ts';
import type { PropertyChange } from '../../model/events.ts';
import { displayPoint } from '../../model/hooks.ts';
import { isProviderType, packageOf, parseUrn, providerUrnOf, type Urn } from '../../model/names.ts';
import { GUARD_OPTIONS, RECORDED_OPTIONS } from '../../model/options.ts';
import type { PackageDescription, Properties } from '../../model/schemas.ts';
import { own, sameValue, type Value } from '../../model/values.ts';
import { maskAgainst } from '../../state/diff.ts';
import { isBarrier, isDefaultProvider } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';

const COMPARED = [...RECORDED_OPTIONS, 'type', 'parent', 'provider'] as const;

/** The outputs of a package's types, by token. A description is indexed when it is first asked about. */
const outputsByType = new WeakMap<PackageDescription, Map<string, Properties>>();

function outputsOf(description: PackageDescription, type: string): Properties | undefined {
  // A provider's outputs are its settings.
  if (isProviderType(type)) return description.provider?.inputs;
  if (!outputsByType.has(description)) {
    const schemas = Object.values(description.resources).flatMap((lookup) => ('found' in lookup ? [lookup.found] : []));
    outputsByType.set(description, new Map(schemas.map(({ token, outputs }) => [token, outputs])));
  }
  return outputsByType.get(description)?.get(type);
}

/** Leaves out the outputs that the schema makes secret anyway. Pulumi's YAML adds those to the option, and ours does not. */
function secretOutputsOf({ tables }: PassContext, { type, additionalSecretOutputs: names }: Resource): string[] {
  if (!names?.length) return [];
  const description = tables.packages.get(packageOf(type));
  const outputs = description && outputsOf(description, type);
  return [...new Set(names)].filter((name) => !own(outputs, name)?.secret).sort();
}

/** A record's options as a plan shows them, under the names that programs use. An option that has its default is undefined. */
function optionsOf(pass: PassContext, record: Resource, rename: (urn: Urn) => Urn): Record<string, Value | undefined> {
  const provider = record.provider && providerUrnOf(record.provider);
  const timeouts = Object.entries(record.customTimeouts ?? {}).filter(([, seconds]) => seconds);
  const secretOutputs = secretOutputsOf(pass, record);
  const hooks = Object.entries(record.resourceHooks ?? {}).filter(([, names]) => names?.length);
  // An HCL resource's module shows in its address, and its provider with no alias is a default one.
  const isImplied = (urn: Urn): boolean =>
    urn === pass.root ||
    isDefaultProvider(urn) ||
    (pass.followsGraph && (parseUrn(urn).type === MODULE_TYPE || parseUrn(urn).name === 'provider'));
  return {
    ...Object.fromEntries(RECORDED_OPTIONS.map((name) => [name, record[name] || undefined])),
    // Unlike the other options, a trigger may be zero or false.
    replacementTrigger: record.replacementTrigger ?? undefined,
    // These are shown in another form than they are stored in.
    resourceHooks: undefined,
    hooks:
      hooks.length > 0 ? Object.fromEntries(hooks.map(([point, names]) => [displayPoint(point), names])) : undefined,
    replaceWith: record.replaceWith?.length ? record.replaceWith.map(rename).sort() : undefined,
    deletedWith: record.deletedWith ? rename(record.deletedWith) : undefined,
    additionalSecretOutputs: secretOutputs.length > 0 ? secretOutputs : undefined,
    customTimeouts:
      timeouts.length > 0 ? Object.fromEntries(timeouts.map(([call, seconds]) => [call, `${seconds}s`])) : undefined,
    parent: record.parent && !isImplied(record.parent) ? rename(record.parent) : undefined,
    provider: provider && !isImplied(provider) ? rename(provider) : undefined,
  };
}

/** How the options of `record` differ from those of `old`. A new record's parent shows in its URN. */
export function optionChanges(pass: PassContext, old: Resource | undefined, record: Resource): PropertyChange[] {
  if (old && pass.tables.moves.size === 0 && COMPARED.every((name) => old[name] === record[name])) return [];
  const before = old ? optionsOf(pass, old, (urn) => pass.tables.moves.get(urn) ?? urn) : {};
  const after = optionsOf(pass, old ? record : { ...record, parent: undefined }, (urn) => urn);
  return Object.entries(after).flatMap(([name, now]): PropertyChange[] => {
    const was = own(before, name);
    if (sameValue(was, now)) return [];
    return [
      {
        path: [name],
        ...(was !== undefined && { before: maskAgainst(was, now) }),
        ...(now !== undefined && { after: maskAgainst(now, was) }),
      },
    ];
  });
}

/**
 * How `dependsOn` differs, which only the end of a pass can tell. A dependency that comes or goes with the resource
 * that it names, as when a `forEach` grows, is part of that resource's change.
 */
export function dependsOnChanges(
  { tables, inventory, followsGraph }: PassContext,
  old: Resource,
  record: Resource,
): PropertyChange[] {
  // OpenTofu's plans have no such change. The state's new references are announced, and held for approval, all the same.
  if (followsGraph) return [];
  const rename = (urn: Urn): Urn => tables.moves.get(urn) ?? urn;
  const stays = (urn: Urn): boolean =>
    tables.added.get(urn)?.from !== undefined || tables.answers.get(urn)?.status === 'kept';
  const barrierIn = (side: Resource, urn: Urn): Resource | undefined =>
    [side === old ? inventory.original(inventory.liveSlot(urn)) : tables.added.get(urn)?.resource].find(isBarrier);
  const onlyIn = (side: Resource, other: Resource): Urn[] => {
    const held = new Set(other.dependencies?.map(rename));
    const extra = (side.dependencies ?? []).filter((urn) => !held.has(rename(urn)));
    if (extra.length === 0) return [];
    const shared = new Set(side.dependencies);
    const barriers = (other.dependencies ?? []).flatMap((urn) =>
      shared.has(urn) ? [] : (barrierIn(other, urn) ?? []),
    );
    // If one barrier has taken the place of another, only their names count. To compare their lists for each user would be quadratic.
    if (barriers.length > 0 && extra.every((urn) => barrierIn(side, urn))) return extra.filter(stays);
    // A barrier appears when a list of dependencies grows long, and goes when it shrinks. That is no change to `dependsOn`.
    const behind = barriers.flatMap(({ dependencies }) => dependencies ?? []);
    const referred = Object.values(side.propertyDependencies ?? {}).flatMap((urns) => urns ?? []);
    const excused = new Set([...referred, ...behind, ...(other.dependencies ?? [])].map(rename));
    const counts = (urn: Urn): boolean => !excused.has(rename(urn)) && stays(rename(urn));
    return extra.filter((urn) => (barrierIn(side, urn)?.dependencies ?? [urn]).some(counts)).map(rename);
  };
  const [before, after] = [onlyIn(old, record), onlyIn(record, old)];
  return [
    ...(before.length > 0 ? [{ path: ['dependsOn'], before }] : []),
    ...(after.length > 0 ? [{ path: ['dependsOn'], after }] : []),
  ];
}

/** Whether the change exposes a resource to deletion, lets a later run lose track of it, or uncovers a secret. */
export function dropsAGuard({ path: [name], before, after }: PropertyChange): boolean {
  if (GUARD_OPTIONS.some((guard) => guard === name)) return before !== undefined;
  if (name === 'deletedWith') return after !== undefined;
  if (name !== 'additionalSecretOutputs' || !Array.isArray(before)) return false;
  return before.some((output) => !Array.isArray(after) || !after.includes(output));
}
