// The files that a project's folder has and its bundle lacks. A run must never mistake such a file for a deleted one.
// The source text of the two functions here is also run in a program's process, so each must use nothing outside
// itself.
import { z } from 'zod';

export const LeftOutSchema = z.object({
  /**
   * Relative to the project's root. A folder's path ends in `/`. A path starts with `../` only if the reason is
   * `outside`, or the bundle starts above the project.
   */
  path: z.string().min(1),
  /** A file that a `tool` keeps for itself, such as a stack file, does not make its folder incomplete. */
  reason: z.enum(['ignored', 'credentials', 'state', 'link', 'outside', 'tool', 'unused']),
  /** The folder of the linked package that the file belongs to. That package's own .updraftignore decides about it. */
  owner: z.string().optional(),
});
export type LeftOut = z.infer<typeof LeftOutSchema>;

/** These methods take paths relative to the project's root, with no final `/`. The root itself is ''. */
export interface LeftOutIndex {
  /** The entry for this path, or for a folder above it that was left out. */
  at(path: string): LeftOut | undefined;
  /** Something that was left out of this folder: among its own entries or, if `deep` is set, at any depth. */
  missingFrom(folder: string, deep: boolean): LeftOut | undefined;
}

export function indexLeftOut(all: LeftOut[]): LeftOutIndex {
  const byPath = new Map<string, LeftOut>();
  const byParent = new Map<string, LeftOut>();
  const byAncestor = new Map<string, LeftOut>();
  const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));
  const isTop = (path: string): boolean => /^$|(^|\/)\.\.$/.test(path);
  for (const each of [...all].reverse()) {
    let path = each.path.replace(/\/$/, '');
    byPath.set(path, each);
    if (each.reason === 'tool' || each.reason === 'outside') continue;
    byParent.set(parentOf(path), each);
    while (!isTop(path)) {
      path = parentOf(path);
      byAncestor.set(path, each);
    }
  }
  const at = (path: string): LeftOut | undefined =>
    isTop(path) ? undefined : (byPath.get(path) ?? at(parentOf(path)));
  return { at, missingFrom: (folder, deep) => at(folder) ?? (deep ? byAncestor : byParent).get(folder) };
}

/** `action` says what needs the file, such as "The program lists www". */
export function explainLeftOut({ path, reason, owner }: LeftOut, action: string): { summary: string; detail: string } {
  const why = {
    ignored: 'it is ignored',
    credentials: 'it may hold credentials',
    state: 'it is a state or a plan, which may hold secrets',
    link: 'it is a link to nothing inside the project',
    outside: 'it is outside the project',
    tool: "it is a tool's own",
    unused: 'the CLI could not tell that the program uses it',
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

export interface Command {
  command: string;
  args: string[];
  environment: Record<string, string>;
}

/** Where a program runs: a copy of the project, and the same environment that a plugin would get. */
export interface Workplace {
  /** The folder that holds the copy. In a run's own copy, it stands for the root of the paths that `path.cwd` gives. */
  top: string;
  directory: string;
  environment: Record<string, string>;
  leftOut: LeftOutIndex;
  /** The argument that makes Node.js fail clearly when the program needs a file that was left out of the bundle. */
  guard: string;
  /** Sets the pinned Python up with the project's packages, and gives the command that starts our launcher on it. */
  python(): Promise<Command>;
  /**
   * Whether the file at this path under `directory` came in a bundle with this content, and so is on the workers too.
   */
  isBundled(path: string, sha256: string): boolean;
  close(): Promise<void>;
}
