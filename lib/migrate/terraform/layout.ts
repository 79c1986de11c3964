// What each thing in a Terraform state is called here: in the program, and in the stack's state.

import { GROUP_TYPE } from '../../languages/yaml/tokens.ts';
import { UserError } from '../../model/diagnostics.ts';
import {
  localPackageName,
  makeUrn,
  providerType,
  type StackName,
  TERRAFORM_BUILTIN,
  terraformPackage,
  terraformToken,
  type Urn,
} from '../../model/names.ts';
import { parseProviderName } from '../../plugins/names.ts';
import { BUILTIN_SOURCE, parseProvider } from './addresses.ts';
import type { Block } from './blocks.ts';
import type { StateObject } from './state-file.ts';

/** Leaves room for a suffix, within the 1000 characters that a name may have. */
const MAX_NAME_LENGTH = 900;

export interface Named {
  type: string;
  /** In its URN. */
  name: string;
  urn: Urn;
  /** In the program. */
  key: string;
  parent?: Named | undefined;
}

export interface ProviderConfiguration extends Named {
  package: string;
  source: string;
  /** As the state file has it. */
  address: string;
  /** The program declares it. The other kind takes its settings from the stack's config. */
  explicit: boolean;
}

/** One object that a provider manages. A deposed one shares its names with the current one. */
export interface Instance extends Named {
  address: string;
  block: Block;
  object: StateObject;
  provider: ProviderConfiguration;
}

/** Hands out names, none of them twice. */
export class Names {
  readonly #taken: Set<string>;

  constructor(taken: Iterable<string> = []) {
    this.#taken = new Set(taken);
  }

  /** `wanted`, or else that with a number. */
  take(wanted: string, isRefused: (name: string) => boolean = () => false): string {
    let name = wanted;
    for (let number = 2; this.#taken.has(name) || isRefused(name); number++) name = `${wanted}-${number}`;
    this.#taken.add(name);
    return name;
  }
}

/** A name that needs no quotes in a reference, a config key or a shell. */
export const plainKey = (text: string): string =>
  text.replace(/[^\p{L}\p{N}_-]+/gu, '_').replace(/^(?![\p{L}_])/u, '_');

const nameFrom = (labels: (string | number)[]): string =>
  labels
    .join('-')
    .slice(0, MAX_NAME_LENGTH)
    .toWellFormed()
    .replace(/\p{Cc}/gu, '_');

export class Layout {
  readonly groups = new Map<string, Named>();
  readonly providers = new Map<string, ProviderConfiguration>();
  /** In the order of their blocks. */
  readonly instances: Instance[] = [];
  /** The current objects of each block. */
  readonly current = new Map<Block, Instance[]>();
  /** The program's one namespace. */
  readonly keys: Names;
  readonly #stack: StackName;
  readonly #urns = new Names();
  readonly #packages = new Map([[BUILTIN_SOURCE, TERRAFORM_BUILTIN]]);
  readonly #packageNames = new Names([TERRAFORM_BUILTIN]);
  /** How many blocks of the state would like each key. */
  readonly #claims = new Map<string, number>();

  constructor(stack: StackName, blocks: Block[], takenKeys: string[]) {
    this.#stack = stack;
    this.keys = new Names(['pulumi', ...takenKeys]);
    const managed = blocks.filter(({ resource }) => resource.mode === 'managed');
    for (const block of managed) {
      const stem = this.#stemOf(block);
      this.#claims.set(stem, (this.#claims.get(stem) ?? 0) + 1);
    }
    for (const block of managed) this.#addInstances(block);
  }

  /** The key of a block as a whole. Terraform's names are unique only within a type. */
  keyOf(block: Block): string {
    const stem = this.#stemOf(block);
    return plainKey(this.#claims.get(stem) === 1 ? stem : `${block.resource.type}-${stem}`);
  }

  #stemOf({ modules, resource }: Block): string {
    return nameFrom([...modules.map(({ label }) => label), resource.name]);
  }

  #name(type: string, name: string, key: string, parent?: Named): Named {
    const wanted = makeUrn(this.#stack, type, name, parent?.urn);
    const urn = this.#urns.take(wanted);
    return { type, name: name + urn.slice(wanted.length), urn, key: this.keys.take(plainKey(key)), parent };
  }

  #groupOf({ modules }: Block): Named | undefined {
    return modules.reduce<Named | undefined>((parent, { address, label }) => {
      const name = nameFrom(parent ? [parent.name, label] : [label]);
      const group = this.groups.get(address) ?? this.#name(GROUP_TYPE, name, name, parent);
      this.groups.set(address, group);
      return group;
    }, undefined);
  }

  #packageOf(source: string): string {
    const name =
      this.#packages.get(source) ?? this.#packageNames.take(terraformPackage(parseProviderName(source).name));
    this.#packages.set(source, name);
    return name;
  }

  #providerAt(address: string): ProviderConfiguration {
    const { source, labels } = parseProvider(address);
    const explicit = labels.length > 0 && source !== BUILTIN_SOURCE;
    const identity = JSON.stringify([source, explicit && labels]);
    const known = this.providers.get(identity);
    if (known) return known;
    const packageName = this.#packageOf(source);
    const [type, name] = [providerType(packageName), nameFrom([localPackageName(packageName), ...labels])];
    const named = explicit
      ? this.#name(type, name, name)
      : { type, name: 'default', urn: makeUrn(this.#stack, type, 'default'), key: '' };
    const provider = { ...named, package: packageName, source, address, explicit };
    this.providers.set(identity, provider);
    return provider;
  }

  #addInstances(block: Block): void {
    const { resource } = block;
    const parent = this.#groupOf(block);
    const names = new Map<string, Named>();
    const current = new Map<string, Instance>();
    for (const object of resource.instances) {
      const index = object.index_key ?? undefined;
      const address = index === undefined ? block.address : `${block.address}[${JSON.stringify(index)}]`;
      const provider = this.#providerAt(object.provider ?? resource.provider ?? '');
      const type = terraformToken(provider.package, resource.type);
      const withIndex = (stem: string): string => nameFrom(index === undefined ? [stem] : [stem, index]);
      const named =
        names.get(`${type} ${address}`) ??
        this.#name(type, withIndex(this.#stemOf(block)), withIndex(this.keyOf(block)), parent);
      names.set(`${type} ${address}`, named);
      const instance = { ...named, address, block, object, provider };
      this.instances.push(instance);
      if (object.deposed) continue;
      if (current.has(address)) throw new UserError(`This Terraform state is damaged: it has ${address} twice`);
      current.set(address, instance);
    }
    this.current.set(block, [...current.values()]);
  }
}
