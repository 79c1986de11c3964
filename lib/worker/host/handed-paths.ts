// A plugin reads the project's copy by itself, and would take a folder that lacks a file for the whole of it.
// No schema says which inputs are paths, so they are told by their names and their spelling.
import { posix } from 'node:path';
import type { LeftOutIndex } from '../../bundles/left-out.ts';
import { insidePath } from '../../bundles/paths.ts';
import { leftOutError } from '../../bundles/tree.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { PlanRequest, Provider, ResourcePlan } from '../../model/provider.ts';
import { isMap, isSecret, type Value } from '../../model/values.ts';

const PATH_NAME = /(dir|directory|directories|folder|path|file|filename|source|src|context|cwd|chart|kubeconfig)s?$/i;
/** What the plugin writes, or finds on another machine. */
const ELSEWHERE = /^(out(put)?|dest(ination)?|target|remote|container|mount|host)([_A-Z]|$)/;

interface Handed {
  name: string;
  path: string;
  /** Its name or its spelling says that it is a path to read. */
  likely: boolean;
}

function* pathsIn(value: Value, name = ''): Generator<Handed> {
  if (isSecret(value)) yield* pathsIn(value.value, name);
  else if (Array.isArray(value)) for (const item of value) yield* pathsIn(item, name);
  else if (isMap(value)) for (const [key, item] of Object.entries(value)) yield* pathsIn(item, key);
  else if (typeof value === 'string' && /^[^/\n][^\n]{0,1024}$/.test(value)) {
    // A pattern reads the folder that it starts in.
    const written = value.replace(/\/[^/]*\*.*/, '/');
    const path = insidePath(written) ?? posix.normalize(written).replace(/\/$/, '');
    yield { name, path, likely: (PATH_NAME.test(name) || written.startsWith('./')) && !ELSEWHERE.test(name) };
  }
}

/**
 * Refuses a folder that is not whole. A single file is refused only in `settings`, since a provider that misses its
 * credentials may quietly use others. A resource may be going to write the file, and fails by itself if it must read it.
 */
export function checkHandedPaths(index: LeftOutIndex, values: Value, { settings = false } = {}): void {
  for (const { name, path, likely } of pathsIn(values)) {
    const missing = likely ? index.missingFrom(path, true) : undefined;
    if (!missing) continue;
    const isFolder = missing.path.startsWith(path === '' ? '' : `${path}/`);
    if (isFolder || settings) throw leftOutError(missing, `${name} names ${JSON.stringify(path || '.')}`);
  }
}

/** Makes a call with these values. If it fails over a file that was left out, the error says so. */
export async function withWholePaths<T>(index: LeftOutIndex, values: Value, call: () => Promise<T>): Promise<T> {
  checkHandedPaths(index, values);
  try {
    return await call();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const { name, path } of pathsIn(values)) {
      const missing = error.message.includes(path) ? index.at(path) : undefined;
      if (missing)
        error.diagnostics.push(...leftOutError(missing, `${name} names ${JSON.stringify(path)}`).diagnostics);
    }
    throw error;
  }
}

/** Most providers first open a file when they apply. */
export async function planWithWholePaths(
  index: LeftOutIndex,
  provider: Provider,
  request: PlanRequest,
): Promise<ResourcePlan> {
  const plan = await withWholePaths(index, request.inputs, () => provider.plan(request));
  return { ...plan, apply: () => withWholePaths(index, request.inputs, () => plan.apply()) };
}
