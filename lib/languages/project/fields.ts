// Reads YAML nodes of an expected kind, and maps whose keys we define. Each function reports a node that does not fit.
import { describeNode, isNull, type MapEntry, type YamlNode } from './nodes.ts';
import type { Problems } from './places.ts';
import { quote, suggest } from './suggestions.ts';

export type Fields<Name extends string> = Partial<Record<Name, YamlNode>>;

/** An absent or empty node has no entries. */
export function entriesOf(node: YamlNode | undefined, what: string, problems: Problems): MapEntry[] {
  if (node === undefined || isNull(node)) return [];
  if (node.kind === 'map') return [...node.entries.values()];
  if (node.kind === 'list' && node.items.length === 0) return [];
  const detail = node.kind === 'list' ? 'Remove the "- " before its entries.' : 'Write lines of `key: value` under it.';
  problems.error(node, `${what} must be a map, not ${describeNode(node)}`, detail);
  return [];
}

export function itemsOf(node: YamlNode | undefined, what: string, problems: Problems): YamlNode[] {
  if (node === undefined || isNull(node)) return [];
  if (node.kind === 'list') return node.items;
  problems.error(node, `${what} must be a list, not ${describeNode(node)}`, 'Add "- " before each item.');
  return [];
}

export function textOf(node: YamlNode | undefined, what: string, problems: Problems): string | undefined {
  if (node === undefined) return undefined;
  return node.kind === 'scalar' ? node.text : problems.error(node, `${what} must be text, not ${describeNode(node)}`);
}

export function booleanOf(node: YamlNode | undefined, what: string, problems: Problems): boolean | undefined {
  if (node === undefined) return undefined;
  if (node.kind === 'scalar' && node.type === 'boolean') return node.text.toLowerCase() === 'true';
  return problems.error(node, `${what} must be true or false`);
}

export function findName<Name extends string>(key: string, names: readonly Name[]): Name | undefined {
  if (names.includes(key as Name)) return key as Name;
  const lower = key.toLowerCase();
  return names.find((name) => name.toLowerCase() === lower);
}

/**
 * Reads a map whose keys must be among `names`. A key in the wrong case matches, with a warning. A key with no value
 * counts as absent.
 */
export function readFields<Name extends string>(
  node: YamlNode | undefined,
  what: string,
  names: readonly Name[],
  problems: Problems,
  onOther = (entry: MapEntry): void =>
    problems.error(entry, `${what} has no key ${quote(entry.key)}`, suggest(entry.key, names, 'keys')),
): Fields<Name> {
  const fields: Fields<Name> = {};
  for (const entry of entriesOf(node, what, problems)) {
    const name = findName(entry.key, names);
    if (name === undefined) {
      onOther(entry);
      continue;
    }
    if (fields[name]) problems.error(entry, `The key ${quote(name)} is given twice`, 'Remove one of them.');
    else if (name !== entry.key) problems.warn(entry, `${quote(entry.key)} is spelt ${quote(name)}`);
    if (!isNull(entry.value)) fields[name] = entry.value;
  }
  return fields;
}
