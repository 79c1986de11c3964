// A plan in the form of `tofu show -json`, for policies and for tools that check or price a plan. Secrets stay masked.
import { type Address, addressOfUrn, compareAddresses, formatAddress } from '../../model/addresses.ts';
import type { Drift } from '../../model/events.ts';
import {
  BUILTIN_SOURCE,
  displayType,
  localPackageName,
  packageOf,
  parseUrn,
  TERRAFORM_BUILTIN,
  type Urn,
} from '../../model/names.ts';
import type { JudgedPlan, PlanBase } from '../../model/plan-base.ts';
import {
  containsSecret,
  containsUnknown,
  isMap,
  isSecret,
  isUnknown,
  mapValues,
  own,
  type Value,
  type ValueMap,
} from '../../model/values.ts';
import { sortChanges } from '../changes.ts';
import type { PlannedEvent } from '../steps.ts';
import { jsonValue } from '../values.ts';
import { propertyChange, terraformType } from './messages.ts';
import { actionsOf, outputSides, placesOf, replacePathsOf, valuesOf } from './plan.ts';

const FORMAT = '1.2';
/** Tools tell a plan from other JSON by this field, so it names the release whose format this is. */
const WRITTEN_AS = '1.11.0';

type Plan = Omit<JudgedPlan, 'base'>;

interface Form {
  /** Each change also says how the resource's options change, and whether only the state does. */
  forPolicy?: boolean;
  /** The objects that do not change are only in the prior state. */
  onlyChanges?: boolean;
}

/** One object before and after the plan. A side is null where the object does not exist. */
interface Row {
  urn: Urn;
  address: Required<Address>;
  deposed?: boolean;
  before: ValueMap | null;
  after: ValueMap | null;
  step?: PlannedEvent;
}

/** An unknown is left out of a map, and is null in a list. */
function knownPart(value: Value): Value {
  if (Array.isArray(value)) return value.map(knownPart);
  if (!isMap(value)) return isUnknown(value) ? null : jsonValue(value);
  return mapValues(Object.fromEntries(Object.entries(value).filter(([, item]) => !isUnknown(item))), knownPart);
}

function changeOf(actions: string[], before: Value = null, after: Value = null): object {
  return {
    actions,
    before: knownPart(before),
    after: knownPart(after),
    after_unknown: containsUnknown(after) ? placesOf(after, isUnknown) : {},
    before_sensitive: placesOf(before, isSecret),
    after_sensitive: placesOf(after, isSecret),
  };
}

/** A resource that is not of HCL is addressed by its type and its name. */
function addressOf(urn: Urn): Address {
  const { type, name } = parseUrn(urn);
  return (
    addressOfUrn(urn) ?? { modules: [], resource: { mode: 'managed', type: displayType(type), name, key: undefined } }
  );
}

/** As in its URN, the types of a resource's parents tell it from another of the same name. */
function textOfAddress({ urn, address }: Pick<Row, 'urn' | 'address'>): string {
  if (addressOfUrn(urn)) return formatAddress(address);
  const { qualifiedType, name } = parseUrn(urn);
  return `${qualifiedType.split('$').map(displayType).join('$')}.${name}`;
}

function addressed<T extends { urn: Urn }>(items: T[]): (T & Pick<Row, 'address'>)[] {
  return items
    .flatMap((item) => {
      const { modules = [], resource } = addressOf(item.urn);
      return resource ? { ...item, address: { modules, resource } } : [];
    })
    .sort((left, right) => compareAddresses(left.address, right.address));
}

const keyOf = (urn: Urn, deposed: boolean | undefined): string => `${Boolean(deposed)} ${urn}`;

/** The objects as the plan has read them, under their new addresses. */
function priorRows({ changes, drift = [] }: Plan, { resources }: PlanBase): Row[] {
  const read = new Map(drift.map((each) => [keyOf(each.previousUrn ?? each.urn, each.deposed), each]));
  const moves = new Map(changes.flatMap(({ urn, previousUrn }) => (previousUrn ? [[previousUrn, urn]] : [])));
  return addressed(
    resources.flatMap(({ urn, deposed, values }) => {
      const found = deposed ? undefined : read.get(keyOf(urn, deposed));
      const now = (found?.whole ?? found?.values)?.after ?? values;
      return found?.action === 'delete' ? [] : { urn: moves.get(urn) ?? urn, deposed, before: now, after: now };
    }),
  );
}

/** Every object, whether or not it changes. */
function plannedRows(plan: Plan, prior: Row[]): Row[] {
  const changes = plan.changes.filter(({ unmanaged }) => !unmanaged);
  const priors = new Map(prior.map(({ urn, deposed, before }) => [keyOf(urn, deposed), before]));
  const changing = new Set(changes.map(({ urn, deposed }) => keyOf(urn, deposed)));
  const changed = changes.map((step) => {
    const { urn, action, deposed } = step;
    // Outside HCL, the event of a delete or of a change to the options alone has only the inputs.
    const recorded = addressOfUrn(urn) ? undefined : priors.get(keyOf(urn, deposed));
    const unchanged = recorded ? { before: recorded, after: recorded } : undefined;
    const { before, after } = step.whole ?? unchanged ?? step.values ?? valuesOf(step.changes);
    const [isNew, leaves] = [action === 'create' || action === 'read', action === 'delete' || action === 'forget'];
    return { urn, deposed, step, before: isNew ? null : before, after: leaves ? null : after };
  });
  return addressed([...prior.filter(({ urn, deposed }) => !changing.has(keyOf(urn, deposed))), ...changed]);
}

function identify({ urn, address }: Pick<Row, 'urn' | 'address'>, { sources }: PlanBase): object {
  const { mode, type, name, key } = address.resource;
  const packageName = packageOf(parseUrn(urn).type);
  const source = packageName === TERRAFORM_BUILTIN ? BUILTIN_SOURCE : own(sources, packageName);
  return {
    address: textOfAddress({ urn, address }),
    urn: addressOfUrn(urn) ? undefined : urn,
    mode,
    type,
    name,
    index: key,
    provider_name: source ?? localPackageName(packageName),
  };
}

const REASONS: Partial<Record<NonNullable<PlannedEvent['reason']>, string>> = {
  tainted: 'replace_because_tainted',
  requested: 'replace_by_request',
  triggered: 'replace_by_triggers',
};

function reasonOf({ action, reason }: PlannedEvent): string | undefined {
  if (action === 'read')
    return reason === 'unknown' ? 'read_because_config_unknown' : 'read_because_dependency_pending';
  return action === 'replace' ? ((reason && REASONS[reason]) ?? 'replace_because_cannot_update') : undefined;
}

/** A deposed object has no key here, so its place among the rows stands in for one. */
function placeOf({ address, deposed }: Pick<Row, 'address' | 'deposed'>, at: number, previousUrn?: Urn): object {
  return {
    previous_address:
      previousUrn && textOfAddress({ urn: previousUrn, address: addressOf(previousUrn) as Row['address'] }),
    module_address: formatAddress({ modules: address.modules }) || undefined,
    deposed: deposed ? at.toString(16).padStart(8, '0') : undefined,
  };
}

function resourceChange(row: Row, at: number, base: PlanBase, { forPolicy }: Form): object {
  const { step, before, after } = row;
  const paths = step ? replacePathsOf(step) : [];
  return {
    ...identify(row, base),
    ...placeOf(row, at, step?.previousUrn),
    change: {
      ...changeOf(step ? actionsOf({ ...step, options: undefined }) : ['no-op'], before, after),
      replace_paths: paths.length > 0 ? paths : undefined,
      ...(forPolicy && {
        options: step?.options && sortChanges(step.options).map(propertyChange),
        state_only: step?.stateOnly,
      }),
      importing: step?.action === 'import' ? { id: knownPart(before?.id ?? null) } : undefined,
    },
    action_reason: step && reasonOf(step),
  };
}

function resourceDrift(drift: Drift & Pick<Row, 'address'>, at: number, base: PlanBase): object {
  const values = drift.whole ?? drift.values;
  const after = drift.action === 'delete' ? null : values?.after;
  return {
    ...identify(drift, base),
    ...placeOf(drift, at, drift.previousUrn),
    change: changeOf([drift.action], values?.before, after),
  };
}

interface ModuleValues {
  address?: string;
  resources?: object[];
  child_modules?: ModuleValues[];
}

function moduleTree(rows: Row[], base: PlanBase): ModuleValues {
  const modules = new Map<string, ModuleValues>([['', {}]]);
  const moduleAt = (steps: Address['modules']): ModuleValues => {
    const address = formatAddress({ modules: steps });
    const known = modules.get(address);
    if (known) return known;
    const [made, parent] = [{ address }, moduleAt(steps.slice(0, -1))];
    parent.child_modules ??= [];
    parent.child_modules.push(made);
    modules.set(address, made);
    return made;
  };
  for (const row of rows) {
    if (row.after === null || row.deposed) continue;
    const module = moduleAt(row.address.modules);
    module.resources ??= [];
    module.resources.push({
      ...identify(row, base),
      values: knownPart(row.after),
      sensitive_values: placesOf(row.after, isSecret),
    });
  }
  return moduleAt([]);
}

function outputValues(outputs: Record<string, Value | undefined>): object {
  const present = Object.entries(outputs).flatMap(([name, value]): [string, object][] => {
    if (value === undefined) return [];
    const known = containsUnknown(value) ? {} : { type: terraformType(jsonValue(value)), value: jsonValue(value) };
    return [[name, { sensitive: containsSecret(value), ...known }]];
  });
  return Object.fromEntries(present);
}

/** An output is sensitive as a whole, or not at all. */
function outputChange({ actions, before = null, after = null }: ReturnType<typeof outputSides>): object {
  return {
    ...changeOf(actions, before, after),
    after_unknown: containsUnknown(after) && placesOf(after, isUnknown),
    before_sensitive: containsSecret(before),
    after_sensitive: containsSecret(after),
  };
}

export function terraformPlanJson(plan: Plan, base: PlanBase, form: Form = {}): object {
  const prior = priorRows(plan, base);
  const rows = plannedRows(plan, prior).filter(({ step }) => step || !form.onlyChanges);
  const outputs = mapValues(plan.outputs, outputSides);
  const valuesAt = (side: 'before' | 'after', of: Row[]): object => ({
    outputs: outputValues(mapValues(outputs, (each) => each[side])),
    root_module: moduleTree(of, base),
  });
  return {
    format_version: FORMAT,
    terraform_version: WRITTEN_AS,
    variables: base.variables && mapValues(base.variables, (value) => ({ value: knownPart(value) })),
    planned_values: valuesAt('after', rows),
    resource_drift: addressed(plan.drift ?? []).map((each, at) => resourceDrift(each, at, base)),
    resource_changes: rows.map((row, at) => resourceChange(row, at, base, form)),
    output_changes: mapValues(outputs, outputChange),
    prior_state: { format_version: '1.0', terraform_version: WRITTEN_AS, values: valuesAt('before', prior) },
    configuration: base.configuration,
    errored: false,
  };
}
