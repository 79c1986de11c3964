// What a project's folder holds and its bundle does not. A run must never take such a file for one that was deleted.
// The two functions here are also run from their source text in a program's process, so each must use nothing outside itself.
import { z } from 'zod';

export const LeftOutSchema = z.object({
  /** From the project's root. A folder's ends in `/`, and only that of something `outside` starts with `../`. */
  path: z.string().min(1),
  /** What a `tool` keeps for itself, such as a stack file, does not make its folder incomplete. */
  reason: z.enum(['ignored', 'credentials', 'state', 'link', 'outside', 'tool']),
  /** The folder of the linked package that it belongs to, whose own .updraftignore decides. */
  owner: z.string().optional(),
});
export type LeftOut = z.infer<typeof LeftOutSchema>;

/** Its paths start at the project's root, which is '', and do not end in `/`. */
export interface LeftOutIndex {
  /** What was left out at this path, or the folder that was left out and holds it. */
  at(path: string): LeftOut | undefined;
  /** Something that a listing of this folder lacks: among its own entries or, if `deep`, at any depth. */
  missingFrom(folder: string, deep: boolean): LeftOut | undefined;
}

export function indexLeftOut(all: LeftOut[]): LeftOutIndex {
  const byPath = new Map<string, LeftOut>();
  const byParent = new Map<string, LeftOut>();
  const byAncestor = new Map<string, LeftOut>();
  const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));
  for (const each of [...all].reverse()) {
    let path = each.path.replace(/\/$/, '');
    byPath.set(path, each);
    if (each.reason === 'tool' || each.reason === 'outside') continue;
    byParent.set(parentOf(path), each);
    while (path !== '') {
      path = parentOf(path);
      byAncestor.set(path, each);
    }
  }
  const at = (path: string): LeftOut | undefined =>
    path === '' ? undefined : (byPath.get(path) ?? at(parentOf(path)));
  return { at, missingFrom: (folder, deep) => at(folder) ?? (deep ? byAncestor : byParent).get(folder) };
}

/** `action` is what needs it, such as "The program lists www". */
export function explainLeftOut({ path, reason, owner }: LeftOut, action: string): { summary: string; detail: string } {
  const why = {
    ignored: 'it is ignored',
    credentials: 'it may hold credentials',
    state: 'it is a state or a plan, which may hold secrets',
    link: 'it is a link to nothing inside the project',
    outside: 'it is outside the project',
    tool: "it is a tool's own",
  }[reason];
  const line = owner ? path.slice(owner.length + 1) : path;
  const file = owner ? "that package's .updraftignore" : '.updraftignore';
  const send =
    reason === 'link' || reason === 'outside'
      ? 'put a copy of it in the project'
      : `add the line \`!${line}\` to ${file}; the service then keeps it in clear`;
  return {
    summary: `${action}, but ${JSON.stringify(path)} was not sent to the service: ${why}`,
    detail: `To send it, ${send}. To run as if it did not exist, add the line \`# absent: ${line}\` to ${file}.`,
  };
}

/** Where a program runs: the project's copy, and the environment that a plugin would have. */
export interface Workplace {
  directory: string;
  environment: Record<string, string>;
  leftOut: LeftOutIndex;
  /** The argument that has Node.js refuse to miss what was left out. */
  guard: string;
  /** Whether the file at this path from `directory` came in a bundle with this content, so that workers have it too. */
  isBundled(path: string, sha256: string): boolean;
  close(): Promise<void>;
}
