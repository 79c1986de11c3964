// Reads one entry of `resources`. For a key at the wrong level of indentation, the error says where it belongs.

import { isProviderType } from '../../../model/names.ts';
import { booleanOf, findName, readFields } from '../../project/fields.ts';
import { hideNode, isNull, type MapEntry } from '../../project/nodes.ts';
import type { Problems } from '../../project/places.ts';
import { ALL_OPTIONS, OPTION_NAMES } from '../../project/settings.ts';
import { nearest, quote, suggest } from '../../project/suggestions.ts';
import { declaredAt, type ResourceDeclaration } from '../declarations.ts';
import { ExpressionReader, emptyMap } from './expression.ts';
import type { Reader } from './reader.ts';

export const RESOURCE_KEYS = [
  'type',
  'name',
  'properties',
  'options',
  'get',
  'defaultProvider',
  'forEach',
  'key',
  'when',
] as const;
const UNSUPPORTED_OPTIONS = ['envVarMappings'];

/** `above` is the name of the resource written before this one. */
export function readResource(reader: Reader, entry: MapEntry, above?: string): ResourceDeclaration | undefined {
  const { findings, problems } = reader;
  const what = `The resource ${quote(entry.key)}`;
  if (reportSlip(entry, above, findings)) return undefined;
  const fields = readFields(entry.value, what, RESOURCE_KEYS, findings, (other) => reportKey(what, other, findings));
  const options = readFields(fields.options, 'options', ALL_OPTIONS, findings, (other) =>
    reportOption(other, findings),
  );
  const get = readFields(fields.get, 'get', ['id', 'state'], findings);
  if (!fields.type) {
    if (entry.value.kind !== 'map' && !isNull(entry.value)) problems.error(entry, `${what} must be a map with a type`);
    else problems.error(entry, `${what} has no type`, 'Add `type:` under it, indented one level more.');
    return undefined;
  }
  const type = reader.typeName(fields.type, 'resources', options);
  if (!type) return undefined;

  if (fields.get && !get.id) findings.error(fields.get, 'get has no id', 'Add the id of the resource to read.');
  if (fields.get && fields.properties) {
    findings.error(fields.properties, `${what} has both get and properties`, 'Put known values under get.state.');
  }
  if (fields.key && !fields.forEach) findings.error(fields.key, 'key has a meaning only beside forEach');
  const defaultProvider = booleanOf(fields.defaultProvider, 'defaultProvider', findings) ?? false;
  if (defaultProvider && (!isProviderType(type.token) || fields.forEach)) {
    findings.error(fields.defaultProvider ?? entry, 'Only a single provider resource can be a defaultProvider');
  }

  const declared = declaredAt(entry);
  if (!options.provider && !isProviderType(type.token)) declared.defaultedPackages.add(type.package);
  const expressions = new ExpressionReader(reader, declared);
  return {
    ...declared,
    ...expressions.all(fields, ['forEach', 'key', 'when']),
    kind: 'resource',
    type,
    urnName: expressions.optional(fields.name),
    properties: expressions.optional(fields.get ? get.state : fields.properties) ?? emptyMap(entry),
    readId: expressions.optional(get.id),
    options: expressions.all(options, OPTION_NAMES),
    defaultProvider: defaultProvider && isProviderType(type.token) && !fields.forEach,
  };
}

/** Catches a resource's own key written one level too far left, as if it were another resource. */
function reportSlip(entry: MapEntry, above: string | undefined, findings: Problems): boolean {
  const key = findName(entry.key, RESOURCE_KEYS);
  const keys = entry.value.kind === 'map' ? [...entry.value.entries.keys()] : [];
  if (key === undefined || above === undefined || keys.some((each) => each.toLowerCase() === 'type')) return false;
  if (key === 'properties') entry.file.hideLikelySecrets();
  const summary = `${quote(entry.key)} is indented as if it were a resource`;
  findings.error(
    entry,
    summary,
    `It belongs under the resource ${quote(above)}: indent it to the level of its "type".`,
  );
  return true;
}

function reportKey(what: string, entry: MapEntry, findings: Problems): void {
  const summary = `${what} has no key ${quote(entry.key)}`;
  const near = nearest(entry.key, RESOURCE_KEYS);
  if (entry.key === 'condition') {
    findings.error(entry, summary, 'Use `when` to make a resource conditional.');
  } else if (entry.key === 'metadata') {
    findings.warn(entry, `${quote(entry.key)} has no effect`);
  } else if (findName(entry.key, [...ALL_OPTIONS, ...UNSUPPORTED_OPTIONS])) {
    findings.error(entry, summary, 'It belongs under "options".');
  } else if (entry.key === 'id' || entry.key === 'state') {
    findings.error(entry, summary, 'It belongs under "get", or under "properties" if it is an input.');
  } else {
    if (entry.value.kind === 'map' && entry.value.entries.has('fn::secret')) hideNode(entry.value);
    findings.error(entry, summary, near ? `Did you mean ${quote(near)}?` : 'An input belongs under "properties".');
  }
}

function reportOption(entry: MapEntry, findings: Problems): void {
  if (findName(entry.key, UNSUPPORTED_OPTIONS)) {
    findings.error(entry, `The option ${quote(entry.key)} is not supported`, 'Remove it.');
    return;
  }
  const detail = findName(entry.key, RESOURCE_KEYS)
    ? 'It belongs beside "options", one level further left.'
    : suggest(entry.key, ALL_OPTIONS, 'options').replace(/^Its/, 'The');
  findings.error(entry, `There is no option ${quote(entry.key)}`, detail);
}
