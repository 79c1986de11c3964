// Paths into values, as people write them: `tags.owner`, `rules[0].port`, `labels["a.b"]`, `rules[*].port`.
import { z } from 'zod';
import { UserError } from './diagnostics.ts';

export const PathSchema = z.array(z.union([z.string(), z.int()]));
export type Path = z.infer<typeof PathSchema>;
export const WILDCARD = '*';

const SEGMENT = /\.([^.[\]"]+)|\[(\d+)\]|\[\*\]|\["((?:[^"\\]|\\.)*)"\]/y;

export function parsePath(text: string): Path {
  const source = text.startsWith('[') ? text : `.${text}`;
  const path: Path = [];
  for (SEGMENT.lastIndex = 0; SEGMENT.lastIndex < source.length; ) {
    const match = SEGMENT.exec(source);
    if (!match) {
      throw new UserError(`${JSON.stringify(text)} is not a property path`, 'Write it like a.b, a[0] or a["b.c"].');
    }
    const [, name, index, quoted] = match;
    if (index !== undefined) path.push(Number(index));
    else if (quoted !== undefined) path.push(quoted.replace(/\\(.)/g, '$1'));
    else path.push(name ?? WILDCARD);
  }
  return path;
}

export function formatPath(path: Path): string {
  const segments = path.map((segment, position) => {
    if (typeof segment === 'number' || !/^[\w-]+$/.test(segment)) return `[${JSON.stringify(segment)}]`;
    return position === 0 ? segment : `.${segment}`;
  });
  return segments.join('');
}

/** Whether one path lies at, inside or around the other. `pattern` may hold wildcards. */
export function pathsOverlap(pattern: Path, path: Path): boolean {
  return pattern.every((segment, index) => index >= path.length || segment === WILDCARD || segment === path[index]);
}
