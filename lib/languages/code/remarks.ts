// What the user is told about a project in code before it is sent, whatever its language.
import { posix } from 'node:path';
import type { LeftOut } from '../../bundles/left-out.ts';

const MAX_NAMED = 10;

export function some(names: string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return names.slice(0, MAX_NAMED).join(', ') + more;
}

/**
 * Lists the files that are not sent. The service stops a program that reads one of them, but it cannot see what a child
 * process of the program reads, so the user is told in advance.
 */
export function noteOfLeftOut(leftOut: LeftOut[]): string | undefined {
  const paths = leftOut.filter(({ reason }) => reason !== 'tool' && reason !== 'outside').map(({ path }) => path);
  if (paths.length === 0) return undefined;
  // Files are grouped by folder and extension, so that one folder full of ignored files does not push the others off
  // the list.
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const key = path.endsWith('/') ? path : posix.join(posix.dirname(path), `*${posix.extname(path)}`);
    const group = groups.get(key) ?? [];
    group.push(path);
    groups.set(key, group);
  }
  const names = [...groups].flatMap(([key, group]) => (group.length > 2 ? `${key} (${group.length} files)` : group));
  return `Left out: ${some(names)}. If the program reads any of these, add a line \`!PATH\` to .updraftignore.`;
}
