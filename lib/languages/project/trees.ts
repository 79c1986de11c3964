// Addresses, reads and changes the parts of a config value, as data.
import { type ConfigValue, fullConfigKey, isNullText } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_CONFIG_DEPTH } from '../../model/limits.ts';
import { formatPath, type Path, parsePath } from '../../model/paths.ts';
import { mapValues, own } from '../../model/values.ts';

function childOf(value: ConfigValue | undefined, segment: string | number): ConfigValue | undefined {
  if (typeof segment === 'number') return value?.kind === 'list' ? value.items[segment] : undefined;
  return value?.kind === 'map' ? own(value.entries, segment) : undefined;
}

export const configAt = (value: ConfigValue | undefined, path: Path): ConfigValue | undefined =>
  path.reduce(childOf, value);

/** Wraps `value` in a new map or list for each segment of `path`. */
export function nest(path: Path, value: ConfigValue): ConfigValue {
  return path.reduceRight<ConfigValue>(
    (inner, segment) =>
      typeof segment === 'number' ? { kind: 'list', items: [inner] } : { kind: 'map', entries: { [segment]: inner } },
    value,
  );
}

export const isNull = (value: ConfigValue): boolean => value.kind === 'plain' && isNullText(value.text);

/** Writes a path that starts with a config key, in the form that `--path` takes. */
export function describePath([key, ...inside]: Path): string {
  const rest = formatPath(inside);
  return rest === '' || rest.startsWith('[') ? `${key}${rest}` : `${key}.${rest}`;
}

const KINDS = { string: 'text', plain: 'a single value', secure: 'a secret', list: 'a list', map: 'a map' };

/** Gives a copy of `tree` with `value` at `path`, or without that member if `value` is undefined. */
export function changeAt(
  tree: ConfigValue | undefined,
  path: Path,
  value: ConfigValue | undefined,
  depth = 0,
): ConfigValue | undefined {
  const segment = path[depth];
  if (segment === undefined) return value;
  const wanted = typeof segment === 'number' ? 'list' : 'map';
  const where = describePath(path.slice(0, depth));
  if (tree && tree.kind !== wanted && !isNull(tree)) {
    throw new UserError(
      `${where} is ${KINDS[tree.kind]}, not ${KINDS[wanted]}`,
      'Remove it first with `updraft config rm`.',
    );
  }
  const child = changeAt(childOf(tree, segment), path, value, depth + 1);
  if (typeof segment === 'string') {
    const { [segment]: _old, ...others } = tree?.kind === 'map' ? tree.entries : {};
    return { kind: 'map', entries: child ? { ...others, [segment]: child } : others };
  }
  const items = tree?.kind === 'list' ? tree.items : [];
  if (segment > items.length) {
    throw new UserError(`Index ${segment} is past the end of ${where}`, `The next free index is ${items.length}.`);
  }
  return { kind: 'list', items: items.toSpliced(segment, 1, ...(child ? [child] : [])) };
}

export function ciphertextsIn(value: ConfigValue): string[] {
  if (value.kind === 'secure') return [value.ciphertext];
  if (value.kind === 'list') return value.items.flatMap(ciphertextsIn);
  return value.kind === 'map' ? Object.values(value.entries).flatMap(ciphertextsIn) : [];
}

export function mapSecrets(value: ConfigValue, change: (ciphertext: string) => ConfigValue): ConfigValue {
  if (value.kind === 'secure') return change(value.ciphertext);
  if (value.kind === 'list') return { kind: 'list', items: value.items.map((item) => mapSecrets(item, change)) };
  if (value.kind !== 'map') return value;
  return { kind: 'map', entries: mapValues(value.entries, (child) => mapSecrets(child, change)) };
}

export const KEY_RULE = 'Write it as name or namespace:name, with no other colon.';

export interface Address {
  key: string;
  /** The path inside the key's value. */
  path: Path;
}

/** Reads a command's KEY argument. With `--path` the argument may go on into the value, as in `db.hosts[0]`. */
export function parseAddress(text: string, project: string, asPath: boolean): Address {
  const [first, ...path] = asPath ? parsePath(text) : [text];
  const key = typeof first === 'string' ? fullConfigKey(first, project) : undefined;
  if (key === undefined) throw new UserError(`${JSON.stringify(text)} is not a config key`, KEY_RULE);
  if (asPath && /\[\*\]/.test(text.replace(/\["(?:[^"\\]|\\.)*"\]/g, ''))) {
    throw new UserError(`${JSON.stringify(text)} has a wildcard`, 'Name one item, as in hosts[0].');
  }
  if (path.length >= MAX_CONFIG_DEPTH)
    throw new UserError(`A config value may be nested at most ${MAX_CONFIG_DEPTH} levels deep`);
  return { key, path };
}
