// The default provider of a package, or of one version of a Pulumi package. As in Pulumi, a resource changes its version
// by passing from one default provider to another, and the old one serves what is left to it until it is deleted.
import type { Resource } from '../../model/checkpoint.ts';
import type { Goal } from '../../model/goal.ts';
import { makeUrn, providerType, type Urn } from '../../model/names.ts';
import { hasVersions, type PluginChoice, pluginChoiceOf } from '../../model/pins.ts';
import type { ValueMap } from '../../model/values.ts';
import { defaultProviderName, defaultProviderNameOf, pinAskedFor } from '../../state/provider-versions.ts';
import { isDefaultProvider } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import type { Slot } from '../tables.ts';

/** A version that is not pinned has a provider too, whose failure reports that once for all who ask. */
export function defaultProviderUrn(pass: PassContext, packageName: string, choice?: PluginChoice): Urn {
  const pin = pinAskedFor(pass.inputs.pins, packageName, choice);
  const asked = choice?.version === undefined ? 'default' : defaultProviderName(choice.version, undefined);
  return makeUrn(pass.inputs.stack, providerType(packageName), pin ? defaultProviderNameOf(pin) : asked);
}

export function defaultProviderGoal(pass: PassContext, packageName: string, config: ValueMap, asker: Asker): Goal {
  const { plugin, range } = asker;
  const [urn, type] = [defaultProviderUrn(pass, packageName, plugin), providerType(packageName)];
  const goal = { urn, type, custom: true, inputs: config, dependencies: [], propertyDependencies: {}, plugin };
  const pin = pinAskedFor(pass.inputs.pins, packageName, plugin);
  if (!pin && (plugin || hasVersions(packageName))) return { ...goal, options: {}, range };
  const stored = pass.inventory
    .remaining()
    .flatMap(([, each]) => (each.type === type && isDefaultProvider(each.urn) && !each.delete ? each : []));
  const earlier = stored.find((each) => each.urn === urn) ?? formerSelf(pass, stored, pin?.versioned && pin.version);
  return { ...goal, options: earlier && earlier.urn !== urn ? { aliases: [earlier.urn] } : {} };
}

/** What first needs a default provider. */
export type Asker = Pick<Goal, 'plugin' | 'range'>;

/** The stored provider that has this version under another name, such as `default`. */
function formerSelf(pass: PassContext, stored: Resource[], version: string | undefined): Resource | undefined {
  const same = stored.find(({ inputs }) => pluginChoiceOf(inputs).version === version);
  // A run that deploys nothing needs a provider only to call its functions, and must make do with those that there are.
  const takesAny = version === undefined || pass.rules.program === 'consulted';
  const isFree = ({ urn }: Resource): boolean => !pass.tables.answers.has(urn) && !pass.tables.tasks.has(urn);
  return same ?? (takesAny ? stored.find(isFree) : undefined);
}

/** The default provider of another version has the same settings, so the old one's refusal speaks for all its resources. */
export function leavesRefusedDefault({ inventory, tables }: PassContext, slot: Slot | undefined): boolean {
  const provider = inventory.providerSlot(inventory.old(slot) ?? {});
  return (
    provider !== undefined &&
    tables.refusedProviders.has(provider) &&
    isDefaultProvider(inventory.requireOriginal(provider).urn)
  );
}
