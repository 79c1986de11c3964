// The config that a project file declares under `config`, with its types and defaults.
import {
  fullConfigKey,
  type OpenConfig,
  type OpenConfigValue,
  plainToJson,
  shortConfigKey,
} from '../../model/config.ts';
import type { Shape } from '../../model/schemas.ts';
import type { TextConfig } from '../../model/sessions.ts';
import { mapValues, SIGNATURE } from '../../model/values.ts';
import { booleanOf, type Fields, readFields, textOf } from './fields.ts';
import { hideNode, isNull, type MapEntry, type YamlNode } from './nodes.ts';
import type { Place, Problems } from './places.ts';
import { quote, suggest } from './suggestions.ts';

const KEYS = ['type', 'items', 'description', 'secret', 'default', 'value', 'name'] as const;
const TYPES = new Map<string, Shape>([
  ['string', { kind: 'string' }],
  ['integer', { kind: 'integer' }],
  ['number', { kind: 'number' }],
  ['boolean', { kind: 'boolean' }],
  ['array', { kind: 'list', item: { kind: 'any' } }],
  ['object', { kind: 'map', item: { kind: 'any' } }],
  ['int', { kind: 'integer' }],
  ['bool', { kind: 'boolean' }],
]);
const TYPE_NAMES = ['string', 'integer', 'number', 'boolean', 'array', 'object'];

export interface DeclaredConfig {
  /** What a program calls the value. The project's own namespace is left out. */
  name: string;
  at: Place;
  /** The key in a stack file, as `namespace:name`. */
  key: string;
  shape?: Shape;
  secret?: boolean;
  /** The value for a stack that sets none. */
  fallback?: OpenConfigValue;
}

/** Reads one entry of `config`. Its default is returned unread, because only a YAML program may compute one. */
export function readConfigEntry(
  entry: MapEntry,
  project: string,
  problems: Problems,
): { declared: DeclaredConfig; given: YamlNode | undefined } | undefined {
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

  const shape = readShape(fields, problems);
  return { declared: { name: shortConfigKey(declared, project), at: entry, key, shape, secret }, given };
}

/**
 * Config values are literal, so a `fn::` call in one would be deployed as a map, and the argument of `fn::secret` in
 * clear.
 */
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
  return shape.kind === 'list' && item ? { kind: 'list', item } : shape;
}

function shapeNamed(name: string): Shape | undefined {
  const itemName = /^list<(.*)>$/.exec(name)?.[1];
  if (itemName === undefined) return TYPES.get(name);
  const item = shapeNamed(itemName);
  return item && { kind: 'list', item };
}

export function configValue(node: YamlNode, problems: Problems): OpenConfigValue {
  if (node.kind === 'scalar') return { kind: node.type === 'string' ? 'string' : 'plain', text: node.text };
  if (node.kind === 'list') return { kind: 'list', items: node.items.map((item) => configValue(item, problems)) };
  if (node.entries.has(SIGNATURE)) problems.error(node, `The key ${SIGNATURE} is reserved`, 'Use another key.');
  const entries = [...node.entries].map(([key, { value }]) => [key, configValue(value, problems)]);
  return { kind: 'map', entries: Object.fromEntries(entries) };
}

/** Keys are sorted, as Pulumi sorts them. */
function jsonOf(value: OpenConfigValue): string {
  if (value.kind === 'list') return `[${value.items.map(jsonOf).join(',')}]`;
  if (value.kind === 'map') {
    const entries = Object.entries(value.entries).sort(([left], [right]) => (left < right ? -1 : 1));
    return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${jsonOf(item)}`).join(',')}}`;
  }
  return value.kind === 'plain' ? plainToJson(value.text) : JSON.stringify(value.text);
}

/** Gives config as Pulumi's SDKs and plugins take it: as text, with the project file's defaults filled in. */
export function textConfig(config: OpenConfig, projectConfig: ReadonlyMap<string, DeclaredConfig>): TextConfig {
  const defaults = [...projectConfig].flatMap(([key, { fallback }]) => (fallback ? [[key, fallback] as const] : []));
  return mapValues({ ...Object.fromEntries(defaults), ...config }, (value, key) => ({
    text: 'text' in value ? value.text : jsonOf(value),
    secret: holdsSecret(value) || projectConfig.get(key)?.secret === true,
  }));
}

export function holdsSecret(value: OpenConfigValue): boolean {
  if (value.kind === 'list') return value.items.some(holdsSecret);
  return value.kind === 'map' ? Object.values(value.entries).some(holdsSecret) : value.kind === 'secret';
}
