// Reading and building the records of a checkpoint.

import type { Resource } from '../model/checkpoint.ts';
import type { Goal } from '../model/goal.ts';
import {
  BARRIER_TYPE,
  isProviderType,
  isTerraformPackage,
  NO_ID,
  packageOf,
  providerUrnOf,
  type Urn,
} from '../model/names.ts';
import { pickOptions, RECORDED_OPTIONS, secondsFromText, type Timeouts } from '../model/options.ts';
import { providerConfigOf } from '../model/pins.ts';
import type { ResourceState } from '../model/provider.ts';
import type { Step } from '../model/steps.ts';
import type { ValueMap } from '../model/values.ts';
import { isMap, mapValues, own, reveal, sameValue, type Value } from '../model/values.ts';
import { MASK } from '../secrets/secret-texts.ts';
import { idValue } from './secrecy.ts';

/** Whether a provider creates and deletes the resource. The root, components, providers and reads are not managed. */
export function isManaged(resource: Resource): boolean {
  return resource.custom && !resource.external && !isProviderType(resource.type);
}

/** A barrier stands between two large groups, so that each resource of one need not list all of the other. */
export const isBarrier = (record: { type: string } | undefined): boolean => record?.type === BARRIER_TYPE;

export const isDefaultProvider = (urn: Urn): boolean => /::pulumi:providers:[^:$]+::default(_[^:]*)?$/.test(urn);

/** A provider's configuration, without the plugin's version that its record keeps beside it. */
export const configOfProvider = (provider: Resource): ValueMap =>
  providerConfigOf(packageOf(provider.type), provider.inputs ?? {});

/** The id in a provider reference, which is `URN::id`. */
export const providerIdOf = (reference: string): string => reference.slice(providerUrnOf(reference).length + 2);

/** Every URN that a record names, except its provider's. */
export function referencesOf(resource: Resource): Urn[] {
  const byProperty = Object.values(resource.propertyDependencies ?? {}).flatMap((urns) => urns ?? []);
  const { parent, deletedWith, replaceWith = [], dependencies = [] } = resource;
  const all = [parent, deletedWith, ...replaceWith, ...dependencies, ...byProperty];
  return [...new Set(all)].filter((urn): urn is Urn => Boolean(urn));
}

export const usedBy = ({ dependencies, parent, provider, options: { deletedWith, replaceWith = [] } }: Goal): Urn[] =>
  [...dependencies, parent, provider, deletedWith, ...replaceWith].filter((urn) => urn !== undefined);

export function stateOf(resource: Resource): ResourceState {
  const state = { id: resource.id ?? '', inputs: resource.inputs ?? {}, outputs: resource.outputs ?? {} };
  return resource.initErrors?.length ? { ...state, tainted: true } : state;
}

/** How many seconds the user allows a call: by a Terraform resource's own `timeouts` block, or else by the option. */
export function timeLimitOf(
  { type, inputs, outputs, customTimeouts }: Pick<Resource, 'type' | 'inputs' | 'outputs' | 'customTimeouts'>,
  operation: keyof Timeouts,
): number | undefined {
  const [block] = isTerraformPackage(packageOf(type))
    ? [reveal(inputs?.timeouts ?? outputs?.timeouts ?? null)].flat()
    : [];
  const text = isMap(block) && own(block as ValueMap, operation);
  return (typeof text === 'string' && secondsFromText(text)) || customTimeouts?.[operation];
}

/** The step that reads a recorded resource again. */
export function refreshStepOf(resource: Resource): Extract<Step, { kind: 'refresh' }> {
  const { urn, type, additionalSecretOutputs: secretOutputs } = resource;
  return { kind: 'refresh', urn, type, old: stateOf(resource), secretOutputs };
}

/** What providers and adapters give as the id of a resource that has none to show. */
const PLACEHOLDER_IDS = new Set(['none', NO_ID, '(secret id)']);

/** An id that holds a secret is recorded as the mask. */
export const hasRealId = ({ id }: Resource): boolean => Boolean(id && id !== MASK && !PLACEHOLDER_IDS.has(id));

export function isSameResource(left: ResourceState, right: ResourceState): boolean {
  return PLACEHOLDER_IDS.has(left.id)
    ? sameValue(left.outputs, right.outputs)
    : sameValue(idValue(left), idValue(right));
}

/** Whether the record already holds what `import: id` asks for. If its id is only a placeholder, it is taken to. */
export function hasImported(old: Resource | undefined, id: Value): boolean {
  if (!old || old.external) return false;
  const state = stateOf(old);
  if (sameValue(id, idValue(state))) return true;
  return old.importID === undefined ? PLACEHOLDER_IDS.has(state.id) : sameValue(id, old.importID);
}

/** The `initErrors` of a tainted resource. */
export const TAINT = ['Its create or update broke off half way.'];

/** Drops the fields that Pulumi leaves out when they are empty, so that equal records compare equal. */
export function compact(resource: Resource): Resource {
  const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && Object.keys(value).length === 0);
  const isLeftOut = (key: string, value: unknown): boolean =>
    key === 'replacementTrigger' ? value === undefined : key !== 'custom' && OWN_FIELDS.has(key) && isEmpty(value);
  return Object.fromEntries(Object.entries(resource).filter(([key, value]) => !isLeftOut(key, value))) as Resource;
}

const OWN_FIELDS = new Set([
  ...['urn', 'custom', 'type', 'id', 'inputs', 'outputs', 'parent', 'provider', 'dependencies', 'propertyDependencies'],
  ...['delete', 'pendingReplacement', 'external', 'initErrors', 'importID', 'deletedWithID', 'created', 'modified'],
  ...['lifecycle', 'outputTypes', 'sensitivePaths', 'undeclared', 'movedFrom'],
  ...RECORDED_OPTIONS,
]);

/** The record that stands for a create which makes this resource again, while that create is in doubt. */
export function recordToCreateAgain(resource: Resource): Resource {
  return compact({ ...resource, id: undefined, outputs: undefined, pendingReplacement: false });
}

export interface RecordParts {
  goal: Goal;
  state: Partial<ResourceState>;
  root: Urn | undefined;
  provider?: string;
  deletedWithID?: string;
  /** The record that this one continues. Its age and the fields that we do not know carry over. */
  previous?: Resource;
  /** This is given only if the resource has changed. */
  modifiedAtMs?: number;
}

export function buildRecord(parts: RecordParts): Resource {
  const { goal, state, root, provider, deletedWithID, previous, modifiedAtMs } = parts;
  const { options } = goal;
  const modified = modifiedAtMs === undefined ? previous?.modified : new Date(modifiedAtMs).toISOString();
  const sorted = (urns: Urn[] | undefined): Urn[] => [...new Set(urns)].sort();
  // A run that knows the id as a secret leaves it out, so a run that does not must not put it back.
  const isLeftOut = previous && previous.importID === undefined && options.import === state.id;
  // HCL never looks at an `import` again once the resource has a record.
  const needsNoImportId = isLeftOut || goal.lifecycle;
  return compact({
    ...previous,
    urn: goal.urn,
    custom: goal.custom,
    type: goal.type,
    id: state.id,
    inputs: state.inputs,
    outputs: state.outputs,
    parent: goal.parent ?? root,
    provider,
    dependencies: sorted(goal.dependencies),
    propertyDependencies: mapValues(goal.inputs, (_, key) => sorted(own(goal.propertyDependencies, key))),
    delete: false,
    pendingReplacement: false,
    external: goal.readId !== undefined,
    ...pickOptions(options, RECORDED_OPTIONS),
    deletedWithID,
    lifecycle: goal.lifecycle,
    sensitivePaths: goal.sensitivePaths,
    undeclared: undefined,
    movedFrom: undefined,
    initErrors: state.tainted ? TAINT : undefined,
    importID: typeof options.import === 'string' && !needsNoImportId ? options.import : undefined,
    created: previous ? previous.created : modified,
    modified,
  });
}
