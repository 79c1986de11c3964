// Reads the declarations under `config` and `configuration`.
import { fullConfigKey, type OpenConfigValue, shortConfigKey } from '../../model/config.ts';
import type { Shape } from '../../model/schemas.ts';
import { SIGNATURE } from '../../model/values.ts';
import { hideNode, isNull, type MapEntry, type YamlNode } from '../project/nodes.ts';
import type { Problems } from '../project/places.ts';
import type { ConfigDeclaration } from './declarations.ts';
import { booleanOf, type Fields, readFields, textOf } from './fields.ts';
import { ExpressionReader } from './read-expression.ts';
import { type Reader, usageOf } from './reader.ts';
import { ANY, BOOLEAN, INTEGER, listOf, STRING } from './shapes.ts';
import { quote, suggest } from './suggestions.ts';

export { fullConfigKey, shortConfigKey };

const KEYS = ['type', 'items', 'description', 'secret', 'default', 'value', 'name'] as const;
const TYPES = new Map<string, Shape>([
  ['string', STRING],
  ['integer', INTEGER],
  ['number', { kind: 'number' }],
  ['boolean', BOOLEAN],
  ['array', listOf(ANY)],
  ['object', { kind: 'map', item: ANY }],
  ['int', INTEGER],
  ['bool', BOOLEAN],
]);
const TYPE_NAMES = ['string', 'integer', 'number', 'boolean', 'array', 'object'];

export function readConfig(
  reader: Reader,
  entry: MapEntry,
  project: string,
  inProject: boolean,
): ConfigDeclaration | undefined {
  const { problems } = reader;
  const fields: Fields<(typeof KEYS)[number]> =
    entry.value.kind === 'map'
      ? readFields(entry.value, 'config', KEYS, problems, (other) => reportKey(entry, other, problems))
      : { default: isNull(entry.value) ? undefined : entry.value };
  const key = fullConfigKey(textOf(fields.name, 'name', problems) ?? entry.key, project);
  const declared = fullConfigKey(entry.key, project);
  if (key === undefined || declared === undefined) {
    return problems.error(entry, `${quote(entry.key)} is not a config key`, 'Write name or namespace:name.');
  }
  if (fields.default && fields.value) problems.error(entry, `Config ${quote(entry.key)} has both default and value`);
  const secret = booleanOf(fields.secret, 'secret', problems);
  const given = fields.default ?? fields.value;
  if (given && secret) hideNode(given);

  const usage = usageOf({ ...entry, key: shortConfigKey(declared, project) });
  const declaration: ConfigDeclaration = { ...usage, kind: 'config', key, secret, inProject };
  declaration.shape = readShape(fields, problems);
  // The project file's values are literal, as a stack file's are.
  if (given && !inProject) declaration.computed = new ExpressionReader(reader, usage).read(given);
  else if (given) {
    refuseCalls(given, reader.findings);
    declaration.fallback = configValue(given, problems);
  }
  return declaration;
}

/** Config is literal, so a call in it would be deployed as a map, and that of `fn::secret` in clear. */
export function refuseCalls(node: YamlNode, problems: Problems): void {
  if (node.kind === 'list') for (const item of node.items) refuseCalls(item, problems);
  for (const entry of node.kind === 'map' ? node.entries.values() : []) {
    if (!entry.key.startsWith('fn::')) {
      refuseCalls(entry.value, problems);
      continue;
    }
    hideNode(entry.value);
    const detail =
      entry.key === 'fn::secret'
        ? 'Remove it, and set the value with `updraft config set --secret`.'
        : "Call it under the program's `variables`. If it is data, write the value as JSON text.";
    problems.error(entry, `A config value cannot call ${quote(entry.key)}`, detail);
  }
}

function reportKey(declaration: MapEntry, entry: MapEntry, problems: Problems): void {
  hideNode(declaration.value);
  const hint = suggest(entry.key, KEYS, 'keys');
  const detail = hint.startsWith('Did') ? hint : 'A map here is a declaration. Put an object under "value".';
  problems.error(entry, `The declaration of config ${quote(declaration.key)} has no key ${quote(entry.key)}`, detail);
}

function readShape(fields: Fields<'type' | 'items'>, problems: Problems): Shape | undefined {
  const written = textOf(fields.type, 'type', problems);
  if (!fields.type || written === undefined) return undefined;
  const shape = shapeNamed(written.toLowerCase().replaceAll(' ', '').slice(0, 200));
  if (!shape) {
    const detail = `Use one of ${TYPE_NAMES.join(', ')} or List<string>.`;
    return problems.error(fields.type, `${quote(written)} is not a config type`, detail);
  }
  const item = fields.items && readShape(readFields(fields.items, 'items', ['type', 'items'], problems), problems);
  return shape.kind === 'list' && item ? listOf(item) : shape;
}

function shapeNamed(name: string): Shape | undefined {
  const itemName = /^list<(.*)>$/.exec(name)?.[1];
  if (itemName === undefined) return TYPES.get(name);
  const item = shapeNamed(itemName);
  return item && listOf(item);
}

export function configValue(node: YamlNode, problems: Problems): OpenConfigValue {
  if (node.kind === 'scalar') return { kind: node.type === 'string' ? 'string' : 'plain', text: node.text };
  if (node.kind === 'list') return { kind: 'list', items: node.items.map((item) => configValue(item, problems)) };
  if (node.entries.has(SIGNATURE)) problems.error(node, `The key ${SIGNATURE} is reserved`, 'Use another key.');
  const entries = [...node.entries].map(([key, { value }]) => [key, configValue(value, problems)]);
  return { kind: 'map', entries: Object.fromEntries(entries) };
}
