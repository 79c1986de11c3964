// The resources that a design stands for, and its program as the service is given it.
import { createHash } from 'node:crypto';
import { loadProgram } from '../../lib/languages/load.ts';
import { formatStackName, makeUrn, STACK_REFERENCE_TYPE, type Urn } from '../../lib/model/names.ts';
import type { ProgramSource } from '../../lib/model/program.ts';
import { memoryFiles } from '../languages/driver.ts';
import { type Design, type Entry, FIRST_KEY, find, isOn, type Text } from './design.ts';
import { hclFiles, hclUrn, keyOf } from './hcl.ts';
import { STACK, UPSTREAM } from './world.ts';

export function typeOf({ kind, package: name }: Pick<Entry, 'kind' | 'package'>): string {
  if (kind === 'group') return 'updraft:index:Group';
  if (kind === 'provider') return `pulumi:providers:${name}`;
  return name === 'sim' ? 'sim:index:Thing' : 'tf-mock:index:mock_thing';
}

export function urnOf(design: Design, entry: Entry): Urn {
  if (design.isHcl) return hclUrn(design, entry);
  const parent = find(design, entry.parent);
  const name = entry.forEach ? `${entry.name}-${FIRST_KEY}` : entry.name;
  return makeUrn(STACK, typeOf(entry), name, parent && urnOf(design, parent));
}

/** The same resources, written out with no `forEach`, `when` or stack reference. */
export function expanded(design: Design): Design {
  const { upstream } = design;
  const entries = design.entries
    .filter((entry) => isOn(design, entry))
    .flatMap(({ forEach, when, ...entry }) =>
      ((forEach === 'upstream' ? upstream?.keys : forEach) ?? [undefined]).map((key): Entry => {
        const fill = (_whole, output) => (output ? upstream?.[output] : key);
        const text = JSON.stringify(entry.properties).replace(/\$\{(?:each\.key|up\.outputs\.(\w+))\}/g, fill);
        const label = key === undefined || key === FIRST_KEY ? entry.label : `${entry.label}_${key}`;
        const instance = { ...entry, label, properties: JSON.parse(text) };
        if (design.isHcl) return { ...instance, key: key ?? keyOf({ ...entry, when }) };
        return { ...instance, name: key ? `${entry.name}-${key}` : entry.name };
      }),
    );
  return { ...design, entries };
}

/** `deletedWith` is a promise about the cloud, and children inherit it. The property `home` makes it true. */
export function propertiesOf(design: Design, entry: Entry): Entry['properties'] & { home?: Text } {
  let giver: Entry | undefined = entry;
  while (giver && !giver.deletedWith) giver = find(design, giver.parent);
  return giver && entry.kind === 'thing' && !design.isHcl
    ? { ...entry.properties, home: `\${${giver.deletedWith}.id}` }
    : entry.properties;
}

const instanceOf = (design: Design, label: string) => (find(design, label)?.forEach ? `${label}.${FIRST_KEY}` : label);

const OLDER_VERSION = '0.9.0';
const asksForOlder = ({ package: name, kind, label }: Entry) =>
  name === 'sim' && kind !== 'group' && /[258]$/.test(label);

/** The main version comes first. It goes up and down as entries come and go, which moves resources between providers. */
export const versionsOfSim = ({ entries }: Design) => [
  `1.${entries.length % 2}.0`,
  ...(entries.some(asksForOlder) ? [OLDER_VERSION] : []),
];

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
    version: asksForOlder(entry) && !provider ? OLDER_VERSION : undefined,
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

function yamlText(design: Design): string {
  const resources = Object.fromEntries(design.entries.map((entry) => [entry.label, declaration(design, entry)]));
  if (design.upstream) resources.up = { type: STACK_REFERENCE_TYPE, properties: { name: formatStackName(UPSTREAM) } };
  const last = design.entries.findLast((entry) => entry.kind === 'thing' && isOn(design, entry));
  const outputs = last && { last: `\${${instanceOf(design, last.label)}.echo}` };
  const config = { password: { type: 'string', secret: true } };
  return JSON.stringify({ name: STACK.project, runtime: 'yaml', config, resources, outputs });
}

export const filesOf = (design: Design) => (design.isHcl ? hclFiles(design) : { 'Pulumi.yaml': yamlText(design) });

/** Programs by their bundle's hash, each read once. */
export class Bundles {
  readonly #programs = new Map<string, ProgramSource>();

  add(design: Design): string {
    const files = filesOf(design);
    const sha256 = createHash('sha256').update(Object.values(files).join()).digest('hex');
    if (!this.#programs.has(sha256)) this.#programs.set(sha256, loadProgram(memoryFiles(files)));
    return sha256;
  }

  get(sha256: string): ProgramSource | undefined {
    return this.#programs.get(sha256);
  }
}
