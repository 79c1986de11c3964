// Parses config keys as people type them on the command line.
import { fullConfigKey } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_CONFIG_DEPTH } from '../../model/limits.ts';
import { type Path, parsePath } from '../../model/paths.ts';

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
