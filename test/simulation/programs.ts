// A program as the simulator thinks of it, and as the YAML evaluator is given it.
import { createHash } from 'node:crypto';
import { loadProgram } from '../../lib/languages/load.ts';
import { formatStackName, makeUrn, STACK_REFERENCE_TYPE, type Urn } from '../../lib/model/names.ts';
import type { ProgramSource } from '../../lib/model/program.ts';
import { STACK, UPSTREAM } from './world.ts';

export type Package = 'sim' | 'tf-mock';

/** Text, in which `${n1.id}` and the like refer to earlier entries, and `${password}` to the secret. */
export type Text = string;

export interface Entry {
  /** The entry's key in the program, which no edit changes. */
  label: string;
  /** The resource's name, as it appears in the URN. */
  name: string;
  kind: 'thing' | 'group' | 'provider';
  package: Package;
  properties: { key?: Text; value?: Text; tags?: Record<string, Text>; region?: Text; token?: Text };
  /** Whether the entry's `value` is passed through a function of its provider. */
  invokes?: boolean;
  /** Labels of earlier entries. */
  parent?: string;
  provider?: string;
  deletedWith?: string;
  dependsOn?: string[];
  /**
   * Makes one thing for each key, or for each key that the upstream stack gives. Other entries refer to the thing of
   * `FIRST_KEY`.
   */
  forEach?: string[] | 'upstream';
  when?: boolean | 'upstream';
  /** The id of a thing to read. */
  get?: string;
  options: {
    protect?: boolean;
    retainOnDelete?: boolean;
    deleteBeforeReplace?: boolean;
    ignoreChanges?: string[];
    replaceOnChanges?: string[];
    additionalSecretOutputs?: string[];
    aliases?: Urn[];
    import?: string;
    customTimeouts?: Record<string, string>;
    pool?: string;
  };
}

export interface Design {
  /** An entry refers only to the entries before it. */
  entries: Entry[];
  /** The plugins that are pinned. */
  packages: Package[];
  /** The stack's config. `password` and `token` are secrets. */
  config: { region: string; token: string; password: string; noDefaults?: string };
  /** The outputs of the upstream stack, if the program refers to one. The output `secret` is a secret. */
  upstream?: { text: string; secret: string; flag: boolean; keys: string[] };
}

/** Every `forEach` has this key. */
export const FIRST_KEY = 'x';

export const isOn = ({ upstream }: Design, { when = true }: Entry) => (when === 'upstream' ? upstream?.flag : when);

/** Every name that a provider can have, default ones included. */
export const PROVIDER_NAMES = ['sim', 'mock', ...'abcdefghijklmnopqrstuvwxyz'];

export const find = (design: Design, label: string | undefined) =>
  design.entries.find((entry) => entry.label === label);

export function typeOf({ kind, package: name }: Pick<Entry, 'kind' | 'package'>): string {
  if (kind === 'group') return 'updraft:index:Group';
  if (kind === 'provider') return `pulumi:providers:${name}`;
  return name === 'sim' ? 'sim:index:Thing' : 'tf-mock:index:mock_thing';
}

export function urnOf(design: Design, entry: Entry): Urn {
  const parent = find(design, entry.parent);
  const name = entry.forEach ? `${entry.name}-${FIRST_KEY}` : entry.name;
  return makeUrn(STACK, typeOf(entry), name, parent && urnOf(design, parent));
}

/** The same resources, written out with no `forEach`, `when` or stack reference. */
export function expanded(design: Design): Design {
  const { upstream } = design;
  const entries = design.entries
    .filter((entry) => isOn(design, entry))
    .flatMap(({ forEach, when: _when, ...entry }) =>
      ((forEach === 'upstream' ? upstream?.keys : forEach) ?? [undefined]).map((key): Entry => {
        const fill = (_whole, output) => (output ? upstream?.[output] : key);
        const text = JSON.stringify(entry.properties).replace(/\$\{(?:each\.key|up\.outputs\.(\w+))\}/g, fill);
        const label = key === undefined || key === FIRST_KEY ? entry.label : `${entry.label}_${key}`;
        return { ...entry, label, name: key ? `${entry.name}-${key}` : entry.name, properties: JSON.parse(text) };
      }),
    );
  return { ...design, entries };
}

/** `deletedWith` is a promise about the cloud, and children inherit it. The property `home` makes it true. */
export function propertiesOf(design: Design, entry: Entry): Entry['properties'] & { home?: Text } {
  let giver: Entry | undefined = entry;
  while (giver && !giver.deletedWith) giver = find(design, giver.parent);
  return giver && entry.kind === 'thing'
    ? { ...entry.properties, home: `\${${giver.deletedWith}.id}` }
    : entry.properties;
}

const instanceOf = (design: Design, label: string) => (find(design, label)?.forEach ? `${label}.${FIRST_KEY}` : label);

function declaration(design: Design, entry: Entry): object {
  const refer = (label: string | undefined) => label && `\${${instanceOf(design, label)}}`;
  const { kind, get, parent, provider, deletedWith, dependsOn, forEach, when } = entry;
  const written = JSON.stringify(propertiesOf(design, entry));
  const properties = JSON.parse(written.replace(/(?<=\$\{)n\d+/g, (label) => instanceOf(design, label)));
  const forKey = (text: string) => (forEach ? text.replace(/(-\w)?$/, '-$${each.key}') : text);
  if (entry.invokes) {
    const call = { function: entry.package === 'sim' ? 'sim:index:echo' : 'mock_echo', return: 'echo' };
    const options = provider && { provider: refer(provider) };
    properties.value = { 'fn::invoke': { ...call, arguments: { value: properties.value }, options } };
  }
  const options = {
    ...entry.options,
    aliases: entry.options.aliases?.map(forKey),
    ...(kind === 'group' ? { providers: provider && [refer(provider)] } : { provider: refer(provider) }),
    parent: refer(parent),
    deletedWith: refer(deletedWith),
    dependsOn: dependsOn?.map((label) => `\${${label}}`),
  };
  return {
    type: typeOf(entry),
    name: forKey(entry.name),
    forEach: forEach === 'upstream' ? '${up.outputs.keys}' : forEach,
    when: when === 'upstream' ? '${up.outputs.flag}' : when,
    ...(get ? { get: { id: get } } : kind !== 'group' && { properties }),
    options,
  };
}

export function programText(design: Design): string {
  const resources = Object.fromEntries(design.entries.map((entry) => [entry.label, declaration(design, entry)]));
  if (design.upstream) resources.up = { type: STACK_REFERENCE_TYPE, properties: { name: formatStackName(UPSTREAM) } };
  const last = design.entries.findLast((entry) => entry.kind === 'thing' && isOn(design, entry));
  const outputs = last && { last: `\${${instanceOf(design, last.label)}.echo}` };
  const config = { password: { type: 'string', secret: true } };
  return JSON.stringify({ name: STACK.project, runtime: 'yaml', config, resources, outputs });
}

/** Programs by their bundle's hash, each read once. */
export class Bundles {
  readonly #programs = new Map<string, ProgramSource>();

  add(design: Design): string {
    const bytes = Buffer.from(programText(design));
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    const files = {
      read: (path: string) => (path === 'Pulumi.yaml' ? bytes : undefined),
      list: () => ['Pulumi.yaml'],
      hash: () => '',
    };
    if (!this.#programs.has(sha256)) this.#programs.set(sha256, loadProgram(files));
    return sha256;
  }

  get(sha256: string): ProgramSource | undefined {
    return this.#programs.get(sha256);
  }
}
