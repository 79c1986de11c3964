// From a Terraform state whose objects have been read, to a deployment and the program that previews as no change.
import { randomUUID } from 'node:crypto';
import { resolveTypeName } from '../../languages/yaml/tokens.ts';
import { type Deployment, emptyDeployment, type Resource } from '../../model/checkpoint.ts';
import type { Goal } from '../../model/goal.ts';
import { displayType, providerReference, rootUrn, STACK_TYPE, type StackName, type Urn } from '../../model/names.ts';
import { type Pin, providerInputs } from '../../model/pins.ts';
import type { ResourceState } from '../../model/provider.ts';
import { mapChildren, mapValues, secret, type Value, type ValueMap } from '../../model/values.ts';
import { isEmpty } from '../../providers/terraform/types.ts';
import type { SecretTexts } from '../../secrets/secret-texts.ts';
import { orderResources } from '../../state/order.ts';
import { buildRecord, compact } from '../../state/records.ts';
import type { Block } from './blocks.ts';
import { type ConfigSecret, Expressions, reference } from './expressions.ts';
import type { Instance, Layout, Named, ProviderConfiguration } from './layout.ts';
import { Origins } from './references.ts';
import type { StateFile } from './state-file.ts';

/** A block with more instances than this is depended on through a variable that lists them. */
const MAX_LISTED = 4;

export interface Material {
  stack: StackName;
  layout: Layout;
  states: Map<Instance, ResourceState>;
  /** By package. The built-in provider has none. */
  pins: Map<string, Pin>;
  settingsOf(provider: ProviderConfiguration): ValueMap;
  outputs: StateFile['outputs'];
  /** Of the whole state. */
  secretTexts: SecretTexts;
  /** The keys that the stack's config has already. */
  configured: Set<string>;
  now: Date;
}

/** Each key of a program, with its declarations in order. */
export type ProgramParts = Record<'config' | 'variables' | 'resources' | 'outputs', Map<string, unknown>>;

export interface Translation {
  deployment: Deployment;
  program: ProgramParts;
  secrets: ConfigSecret[];
  /** The outputs that refer to no resource. */
  constantOutputs: string[];
}

const urnsOf = (instances: Iterable<Instance>): Urn[] => [...instances].map(({ urn }) => urn);

function withoutEmpty(fields: Record<string, Value | undefined>): ValueMap {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value = null]) => (isEmpty(value) ? [] : [[key, value]])),
  );
}

/** The short name will do unless the provider is not the one that it implies, as with `google-beta`. */
const writtenType = (type: string): string =>
  resolveTypeName(displayType(type))?.token === type ? displayType(type) : type;

class Translator {
  readonly #material: Material;
  readonly #records: Resource[] = [];
  readonly #program: ProgramParts = {
    config: new Map(),
    variables: new Map(),
    resources: new Map(),
    outputs: new Map(),
  };
  readonly #origins = new Origins();
  readonly #expressions: Expressions;
  readonly #providerReferences = new Map<ProviderConfiguration, string>();
  readonly #lists = new Map<Block, string>();
  readonly #constantOutputs: string[] = [];

  constructor(material: Material) {
    this.#material = material;
    this.#expressions = new Expressions(this.#origins, material.layout.keys, material.configured);
  }

  run(): Translation {
    const { layout, now } = this.#material;
    for (const provider of layout.providers.values()) this.#addProvider(provider);
    for (const group of layout.groups.values()) {
      this.#record(group, {}, { custom: false });
      this.#declare(group, {}, {});
    }
    for (const instance of layout.instances) if (!instance.object.deposed) this.#addCurrent(instance);
    this.#addDeposed();
    const root = this.#root();
    const { secrets, variables } = this.#expressions;
    for (const [name, text] of variables) this.#program.variables.set(name, text);
    for (const { key, type } of secrets) this.#program.config.set(key, { type, secret: true });
    const empty = emptyDeployment();
    const manifest = { ...empty.manifest, time: now.toISOString() };
    const deployment = { ...empty, manifest, resources: orderResources([root, ...this.#records]) };
    return { deployment, program: this.#program, secrets, constantOutputs: this.#constantOutputs };
  }

  #record(
    named: Named | Instance | ProviderConfiguration,
    state: Partial<ResourceState>,
    more: Partial<Goal>,
  ): Resource {
    const { stack, now } = this.#material;
    const { urn, type, parent } = named;
    const blank = { custom: true, dependencies: [], propertyDependencies: {}, options: {} };
    const record = buildRecord({
      goal: { ...blank, urn, type, parent: parent?.urn, inputs: state.inputs ?? {}, ...more },
      state,
      root: 'explicit' in named && !named.explicit ? undefined : rootUrn(stack),
      provider: 'provider' in named ? this.#providerReferences.get(named.provider) : undefined,
      modifiedAtMs: now.getTime(),
    });
    this.#records.push(record);
    return record;
  }

  #declare({ type, name, key, parent }: Named, properties: Value, options: Record<string, Value | undefined>): void {
    const declaration = withoutEmpty({
      type: writtenType(type),
      name: name === key ? undefined : name.replaceAll('$', () => '$$'),
      properties,
      options: withoutEmpty({ parent: parent && reference(parent.key), ...options }),
    });
    this.#program.resources.set(key, declaration);
  }

  #addProvider(provider: ProviderConfiguration): void {
    const [id, config] = [randomUUID(), this.#material.settingsOf(provider)];
    const pin = this.#material.pins.get(provider.package);
    const inputs = pin ? providerInputs(pin, config) : config;
    this.#record(provider, { id, inputs, outputs: inputs }, { inputs: config });
    this.#providerReferences.set(provider, providerReference(provider.urn, id));
    const site = { user: undefined, label: provider.key, sources: new Set<Instance>() };
    if (provider.explicit) this.#declare(provider, this.#expressions.write(config, site), {});
  }

  #stateOf(instance: Instance): ResourceState {
    const state = this.#material.states.get(instance);
    if (!state) throw new Error(`${instance.address} has not been read`);
    return instance.object.status === 'tainted' ? { ...state, tainted: true } : state;
  }

  #currentOf(block: Block): Instance[] {
    return this.#material.layout.current.get(block) ?? [];
  }

  #addCurrent(instance: Instance): void {
    const { block, key, object, provider } = instance;
    const state = this.#stateOf(instance);
    const sources = mapValues(state.inputs, () => new Set<Instance>());
    const properties = mapValues(state.inputs, (value, name) =>
      this.#expressions.write(value, { user: block, label: `${key}_${name}`, sources: sources[name] ?? new Set() }),
    );
    const referred = new Set(Object.values(sources).flatMap((each) => [...each]));
    const dependencies = urnsOf([...referred, ...block.direct.flatMap((used) => this.#currentOf(used))]);
    this.#record(instance, state, { dependencies, propertyDependencies: mapValues(sources, urnsOf) });
    this.#declare(instance, properties, {
      provider: provider.explicit ? reference(provider.key) : undefined,
      dependsOn: block.direct.flatMap((used) => this.#dependsOn(used, referred)).map(reference),
      deleteBeforeReplace: object.create_before_destroy ? false : undefined,
    });
    this.#origins.add(instance, state);
  }

  /** The names that make a resource depend on all of `block`, beyond the part that it refers to. */
  #dependsOn(block: Block, referred: Set<Instance>): string[] {
    const { layout } = this.#material;
    const all = this.#currentOf(block);
    const rest = all.filter((instance) => !referred.has(instance));
    if (rest.length <= MAX_LISTED) return rest.map(({ key }) => key);
    if (!this.#lists.has(block)) {
      const name = layout.keys.take(layout.keyOf(block));
      this.#lists.set(block, name);
      this.#program.variables.set(
        name,
        all.map(({ key }) => reference(key)),
      );
    }
    return [this.#lists.get(block) ?? ''];
  }

  /** An old copy may have used others that are old copies too, or that have nothing but an old copy left. */
  #addDeposed(): void {
    const { instances } = this.#material.layout;
    for (const instance of instances.filter(({ object }) => object.deposed)) {
      const dependencies = urnsOf(instances.filter(({ block }) => instance.block.formerDependencies.has(block)));
      this.#record(instance, this.#stateOf(instance), { dependencies }).delete = true;
    }
  }

  /** An output that shows a secret is secret, whether or not Terraform knew. */
  #marked(value: Value): Value {
    if (typeof value !== 'string') return mapChildren(value, (child) => this.#marked(child));
    const origin = this.#origins.find(value, undefined);
    return (origin ? origin.secret : this.#material.secretTexts.isIn(value)) ? secret(value) : value;
  }

  #root(): Resource {
    const { stack, now } = this.#material;
    const outputs = mapValues(this.#material.outputs ?? {}, ({ value, sensitive }) =>
      sensitive ? secret(value) : this.#marked(value),
    );
    for (const [name, value] of Object.entries(outputs)) {
      const site = { user: undefined, label: name, sources: new Set<Instance>() };
      this.#program.outputs.set(name, this.#expressions.write(value, site));
      if (site.sources.size === 0) this.#constantOutputs.push(name);
    }
    const created = now.toISOString();
    return compact({ urn: rootUrn(stack), custom: false, type: STACK_TYPE, outputs, created, modified: created });
  }
}

export const translate = (material: Material): Translation => new Translator(material).run();
