// Evaluates a resource's declaration into goals: one, none under a false `when`, or many under `forEach`.

import type { Goal } from '../../model/goal.ts';
import { MAX_PROGRAM_RESOURCES } from '../../model/limits.ts';
import { isProviderType, makeUrn, STACK_REFERENCE_TYPE, type Urn } from '../../model/names.ts';
import type { TypeSchema } from '../../model/schemas.ts';
import { isSecret, mapValues, reveal, type Value, type ValueMap } from '../../model/values.ts';
import { rangeOf } from '../project/places.ts';
import { isBuiltinPackage } from '../project/plugins.ts';
import { quote } from '../project/suggestions.ts';
import { itemOf } from './access.ts';
import { DependsOn } from './barriers.ts';
import { Absent, type Datum, describe, isDatumMap, isNothing, Marks, Resource, Unknown } from './data.ts';
import type { Expression, ResourceDeclaration } from './declarations.ts';
import { type Each, type Evaluation, isKnown, settledValue } from './evaluation.ts';
import { takeInputs } from './inputs.ts';
import { providersFor, readOptions } from './options.ts';
import { origins } from './origins.ts';
import { chooseProvider, oneResource } from './relations.ts';
import { scalarText } from './scalars.ts';
import { ANY, BOOLEAN, STRING } from './shapes.ts';
import { choiceOf, schemaFor } from './versions.ts';

export interface Instance {
  resource: Resource;
  each: Each | undefined;
  /** The goal is undefined while the resource's URN is not known. */
  goal: Goal | undefined;
  /** Whether the resource's existence depends on a value that is not known yet. */
  tentative: boolean;
  hasUnknownParent: boolean;
}

export class ResourceEvaluator {
  readonly instances: Instance[] = [];
  readonly #evaluation: Evaluation;
  readonly #declaration: ResourceDeclaration;
  readonly #schema: TypeSchema;
  readonly #dependsOn: DependsOn;

  constructor(evaluation: Evaluation, declaration: ResourceDeclaration) {
    this.#evaluation = evaluation;
    this.#declaration = declaration;
    this.#dependsOn = new DependsOn(evaluation);
    this.#schema = schemaFor(evaluation, declaration.type, declaration.options.provider);
  }

  /** Gives what the declaration's name stands for: a resource, or under `forEach` a map of them. */
  evaluate(): Datum {
    const { forEach } = this.#declaration;
    if (!forEach) return this.instance(undefined) ?? new Absent(this.#checkSwitchedOff());
    const items = this.#items(forEach);
    if (!Array.isArray(items))
      return new Unknown({ kind: 'map', item: ANY }, undefined, this.instance(items) ?? this.#checkSwitchedOff());
    this.#dependsOn.count = items.length;
    const resources = items.flatMap((each) => {
      const resource = this.instance(each);
      return resource ? [[scalarText(each.key) ?? '', resource] as const] : [];
    });
    if (resources.length === 0) this.#checkSwitchedOff();
    const map = Object.fromEntries(resources);
    // An item that `when` has switched off counts as null, as a single resource does.
    origins.set(map, { optional: Object.fromEntries(items.map(({ key }) => [scalarText(key), null])) });
    return map;
  }

  /** Evaluates one resource of the declaration. Gives undefined if `when` is false. */
  instance(each: Each | undefined): Resource | undefined {
    const evaluation = this.#evaluation;
    const { when } = this.#declaration;
    const marks = new Marks();
    [evaluation.each, evaluation.self] = [each, undefined];
    const use = when && { subject: 'when', from: when, marks };
    const wanted = use ? evaluation.conform(this.#decisive(use.from, 'when', 'false'), BOOLEAN, use) : true;
    if (when && isSecret(wanted)) evaluation.fail(when.at, 'when cannot be secret', 'Pass it through fn::unsecret.');
    if (!reveal(wanted)) return undefined;
    const tentative = (when && !isKnown(evaluation, wanted, when, 'when')) || each?.key instanceof Unknown;
    const instance = this.#build(each, marks);
    this.instances.push({ ...instance, each, tentative });
    return instance.resource;
  }

  /**
   * Evaluates `when` or `forEach`. Null is refused, because resources would be deleted merely for want of a value. The
   * output of a resource that is switched off is allowed, since that is meant to switch these off too.
   */
  #decisive(from: Expression, key: string, none: string): Datum {
    const value = this.#evaluation.evaluate(from);
    if (new Marks().open(value) !== null) return value;
    const written = from.kind === 'reference' ? `'${from.written}'` : 'VALUE';
    const detail = `Give it a value. If null means no resource, write fn::default: [${written}, ${none}].`;
    return this.#evaluation.fail(from.at, `${key} is null`, detail);
  }

  /**
   * Checks a resource that this stack leaves out, so that its mistakes show now, and not only in a stack that has it.
   */
  #checkSwitchedOff(): Resource | undefined {
    const evaluation = this.#evaluation;
    if (evaluation.world.phase !== 'check') return undefined;
    const each = this.#declaration.forEach && { key: new Unknown(STRING), value: new Unknown(), index: 0 };
    [evaluation.each, evaluation.switchedOff] = [each, true];
    const { resource } = this.#build(each, new Marks());
    evaluation.switchedOff = false;
    evaluation.awaitedGroups.clear();
    return resource;
  }

  /** Gives the items of a `forEach`. If their keys are not known yet, gives one item that stands for them all. */
  #items(from: Expression): Each[] | Each {
    const evaluation = this.#evaluation;
    const marks = new Marks();
    const collection = marks.open(this.#decisive(from, 'forEach', '[]'));
    const marked = (value: Datum): Datum => {
      const copy = new Marks();
      copy.add(marks);
      return copy.on(value);
    };
    const unknown = (value: Datum = new Unknown()): Each => ({
      key: new Unknown(STRING),
      value: marked(value),
      index: 0,
    });
    if (isNothing(collection)) return [];
    if (collection instanceof Unknown) {
      isKnown(evaluation, evaluation.conform(collection, ANY, { subject: 'forEach', from }), from, 'forEach');
      return unknown(itemOf(collection));
    }
    if (!Array.isArray(collection) && !isDatumMap(collection)) {
      return unknown(evaluation.fail(from.at, `forEach takes a list or a map, not ${describe(collection)}`));
    }
    const entries = Object.entries(collection);
    if (entries.length > MAX_PROGRAM_RESOURCES) {
      return unknown(evaluation.fail(from.at, `forEach has more than the limit of ${MAX_PROGRAM_RESOURCES} items`));
    }
    const items = new Map<string, Each>();
    for (const [index, [position, item]] of entries.entries()) {
      const each = { key: marked(Array.isArray(collection) ? item : position), value: marked(item), index };
      const key = this.#keyOf(each, from);
      if (key === undefined) return unknown(each.value);
      if (items.has(key))
        evaluation.fail(from.at, `forEach has the key ${quote(key)} twice`, 'Each key names one resource.');
      items.set(key, { ...each, key });
    }
    return [...items.values()];
  }

  /** A key is never a position, so that adding or moving an item leaves the other resources alone. */
  #keyOf(each: Each, from: Expression): string | undefined {
    const evaluation = this.#evaluation;
    evaluation.each = each;
    const written = this.#declaration.key;
    const value = written ? evaluation.evaluate(written) : each.key;
    const opened = new Marks().open(value);
    const at = (written ?? from).at;
    if (opened instanceof Unknown || scalarText(opened) !== undefined) {
      return settledValue(evaluation, { datum: value, at }, STRING, 'A key of forEach');
    }
    const detail = 'Give the resource a `key`, such as ${each.value.name}, or use a map.';
    evaluation.fail(at, `A key of forEach must be a string or a number, not ${describe(opened)}`, detail);
    return undefined;
  }

  #build(each: Each | undefined, marks: Marks): Pick<Instance, 'resource' | 'goal' | 'hasUnknownParent'> {
    const [evaluation, declaration, schema] = [this.#evaluation, this.#declaration, this.#schema];
    const resource = new Resource(declaration, schema);
    const { component } = evaluation.context;
    const parent = oneResource(evaluation, declaration.options.parent, 'parent') ?? component?.self;
    resource.parent = parent instanceof Resource ? parent : undefined;
    evaluation.self = resource;
    const name = this.#nameOf(each, marks);
    // A URN does not hold its parent's name, so two components of one type would otherwise have the same children.
    resource.name = component && name !== undefined ? `${component.self.name}-${name}` : name;
    if (resource.name !== undefined && (!parent || resource.parent?.urn !== undefined)) {
      resource.urn = makeUrn(evaluation.context.stack, schema.token, resource.name, resource.parent?.urn);
    }
    resource.options = readOptions(evaluation, resource, marks);
    const provider = this.#provider(resource);
    const { inputs, sources, readId } = this.#inputs(resource, marks);
    const barriers = this.#dependsOn.read(declaration.options.dependsOn, marks);
    for (const each of sources.values()) for (const source of each) marks.sources.add(source);
    const dependencies = [...urnsOf(evaluation.withDescendants(marks.sources)), ...barriers];
    const byProperty = [...sources]
      .map(([name, each]) => [name, urnsOf(each)] as const)
      .filter(([, urns]) => urns.length > 0);
    const goal: Goal | undefined =
      resource.urn === undefined
        ? undefined
        : {
            urn: resource.urn,
            type: schema.token,
            custom: !resource.isComponent,
            ...(schema.component && { remote: { providers: this.#providersInside(resource) } }),
            inputs,
            ...(resource.parent && { parent: resource.parent.urn }),
            ...(provider ? { provider: provider.urn } : choiceOf(declaration.type)),
            dependencies,
            propertyDependencies: Object.fromEntries(byProperty),
            options: resource.options,
            ...(readId !== undefined && { readId }),
            range: rangeOf(declaration.at),
          };
    return { resource, goal, hasUnknownParent: parent instanceof Unknown };
  }

  #nameOf(each: Each | undefined, marks: Marks): string | undefined {
    const { name, urnName, at } = this.#declaration;
    const chosen = urnName ? this.#writtenName(urnName, marks) : defaultName(name, each);
    if (chosen === undefined || /^\P{Cc}{1,1000}$/u.test(chosen)) return chosen;
    this.#evaluation.fail(
      urnName?.at ?? at,
      `${quote(chosen)} cannot name a resource`,
      'Use 1 to 1000 characters on one line.',
    );
    return undefined;
  }

  #writtenName(from: Expression, marks: Marks): string | undefined {
    const value = this.#evaluation.evaluate(from);
    if (isNothing(new Marks().open(value))) this.#evaluation.fail(from.at, 'name is null', 'Give it a value.');
    return settledValue(this.#evaluation, { datum: value, at: from.at }, STRING, 'name', marks);
  }

  #provider(resource: Resource): Resource | undefined {
    const { type, options } = this.#declaration;
    resource.providers = providersFor(this.#evaluation, resource);
    if (resource.isGroup || isProviderType(type.token)) return undefined;
    if (isBuiltinPackage(type.package) && !options.provider) return undefined;
    const provider = chooseProvider(this.#evaluation, type.package, options.provider, resource);
    if (!(provider instanceof Resource)) return undefined;
    if (options.provider)
      resource.providers = new Map(resource.providers).set(type.package, { provider, chosen: false });
    return provider;
  }

  /** Gives, by package, the providers that a resource of the program would get as a child of this component. */
  #providersInside(resource: Resource): Record<string, Urn> {
    const { defaultedPackages } = this.#declaration;
    const entries = [...new Set([...resource.providers.keys(), ...defaultedPackages])].flatMap((name) => {
      const provider = defaultedPackages.has(name)
        ? chooseProvider(this.#evaluation, name, undefined, resource)
        : resource.providers.get(name)?.provider;
      return provider instanceof Resource && provider.urn ? [[name, provider.urn]] : [];
    });
    return Object.fromEntries(entries);
  }

  #inputs(resource: Resource, marks: Marks): ReturnType<typeof takeInputs> & { readId?: Value } {
    const [evaluation, { at, type, name, properties, readId }] = [this.#evaluation, this.#declaration];
    const optional = (): TypeSchema['inputs'] =>
      mapValues(this.#schema.outputs, ({ shape, secret }) => ({ shape, secret }));
    const schema = readId ? { ...this.#schema, inputs: optional() } : this.#schema;
    const taken = takeInputs(evaluation, properties, { schema, at, subject: `${type.written} ${quote(name)}` });
    if (readId && (resource.isComponent || isProviderType(type.token)))
      evaluation.fail(readId.at, `A ${type.written} cannot be read with get`);
    const id = readId && evaluation.take(readId, STRING, 'get.id', marks);
    if (readId && !reveal(id ?? null)) evaluation.fail(readId.at, 'get.id is empty');
    if (schema.token !== STACK_REFERENCE_TYPE) return { ...taken, readId: id };
    const stack = taken.inputs.name ?? id ?? resource.name ?? '';
    if (isSecret(stack)) evaluation.fail(properties.at, "A stack reference's name cannot be secret");
    const inputs: ValueMap = { name: stack };
    return { ...taken, inputs, readId: stack };
  }
}

export const urnsOf = (resources: Iterable<Resource>): Urn[] =>
  [...new Set([...resources].flatMap(({ urn }) => urn ?? []))].sort();

/** Returns undefined while the item's key is not known. */
function defaultName(name: string, each: Each | undefined): string | undefined {
  if (!each) return name;
  const key = scalarText(each.key);
  return key === undefined ? undefined : `${name}-${key}`;
}
