// Finds what a plan starts from, and all the values of a resource on both sides of a change.

import type { Deployment, Resource } from '../model/checkpoint.ts';
import type { BeforeAndAfter } from '../model/events.ts';
import { hasAddress, isTerraformPackage, parseUrn, type Urn } from '../model/names.ts';
import type { Pin } from '../model/pins.ts';
import type { PlanBase } from '../model/plan-base.ts';
import { isMap, isUnknown, mapValues, own, UNKNOWN, type Value, type ValueMap } from '../model/values.ts';
import { maskAgainst, maskBothSides, type ShownChange } from './diff.ts';
import { isManaged } from './records.ts';

type State = Pick<Resource, 'id' | 'inputs' | 'outputs'>;

const isTerraform = (urn: Urn): boolean => isTerraformPackage(parseUrn(urn).type);

/** Lays one side of a record over the other. What either keeps secret is masked. */
function overlay(under: ValueMap, over: ValueMap): ValueMap {
  return { ...under, ...mapValues(over, (value, key) => maskAgainst(value, own(under, key))) };
}

/** A Terraform resource's outputs are all its attributes. A Pulumi plugin need not repeat the inputs among its outputs. */
export function valuesOfRecord({ urn, id = '', inputs = {}, outputs = {} }: State & { urn: Urn }): ValueMap {
  return isTerraform(urn) ? outputs : { id, ...overlay(inputs, outputs) };
}

/** Only HCL can use a set that is partly known, so elsewhere the planned outputs have it as unknown. The diff knows more. */
function settle(value: Value, shown: Value | undefined): Value {
  if (isUnknown(value)) return shown ?? value;
  if (Array.isArray(value) && Array.isArray(shown)) return value.map((item, at) => settle(item, shown[at]));
  return isMap(value) && isMap(shown) ? mapValues(value, (item, key) => settle(item, own(shown, key))) : value;
}

/** Both sides of a planned change, masked. */
export function wholeSides(
  urn: Urn,
  old: State | undefined,
  { id = '', inputs = {}, outputs = {} }: State,
  { changes, values, isCreate }: ShownChange & { isCreate: boolean },
): BeforeAndAfter {
  const before = old ? valuesOfRecord({ ...old, urn }) : {};
  if (!isTerraform(urn)) return maskBothSides(before, { id: isCreate ? UNKNOWN : id, ...overlay(outputs, inputs) });
  if (hasAddress(urn)) return maskBothSides(before, outputs);
  const shown =
    values?.after ??
    Object.fromEntries(changes.flatMap(({ path, after }) => (path.length === 1 ? [[path[0], after]] : [])));
  return maskBothSides(before, settle(outputs, shown) as ValueMap);
}

/** The secrets in `deployment` may be open or encrypted. */
export function planBaseOf({ resources }: Deployment, pins: Pin[]): PlanBase {
  return {
    resources: resources.flatMap((record) => {
      if (!isManaged(record) || record.pendingReplacement) return [];
      return { urn: record.urn, deposed: record.delete, values: maskBothSides(valuesOfRecord(record), {}).before };
    }),
    sources: Object.fromEntries(pins.map((pin) => [pin.package, pin.source])),
  };
}
