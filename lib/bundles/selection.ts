// Chooses what is sent of a project or a linked package, and keeps account of what is not.

import { DirectoryTree, type Sorted } from './directory.ts';
import type { LeftOut } from './left-out.ts';
import { comparePaths, foldersAbove, withoutSlash } from './paths.ts';
import type { TreeFile } from './tree.ts';

/** Desktops and editors leave these anywhere, and no program means them. */
const LITTER = /(^|\/)(\.DS_Store|Thumbs\.db|\.idea\/|\.vscode\/|\.[^/]+\.sw[op]|[^/]+\.tsbuildinfo)$/;

export interface Gaps {
  leftOut: LeftOut[];
  /** Those that no file is sent of. A program finds them as it would on this machine. */
  folders: string[];
}

export class Selection {
  readonly tree: DirectoryTree;
  readonly files = new Map<string, TreeFile>();
  readonly #folders = new Set<string>();
  /** By path, without a folder's last `/`. */
  readonly #leftOut = new Map<string, LeftOut>();

  /** It begins with what no rule leaves out. `home` is UPDRAFT_HOME, which may lie inside the folder. */
  constructor(folder: string, home?: string) {
    this.tree = new DirectoryTree(folder, home);
    this.#add(this.tree.sortedOut());
  }

  /**
   * Sends a file, or a folder with its ignored files. Naming a folder does not name the states and credentials in it.
   * A path that leads to nothing is passed over.
   */
  take(path: string, options: { withoutPackages?: boolean } = {}): void {
    const file = this.tree.file(path);
    if (file) this.files.set(path, this.files.get(path) ?? file);
    else this.#add(this.tree.sortedOutUnder(path, options));
  }

  /** Whether the path is of a file that is left out only until something names it. */
  isWithheld(path: string): boolean {
    const reason = this.#leftOut.get(path)?.reason;
    return reason === 'credentials' || reason === 'state';
  }

  /** Call it last. A folder that was left out and has since been sent in part gives way to its other entries. */
  gaps(): Gaps {
    const used = new Set([...this.files.keys(), ...this.#folders].flatMap(foldersAbove));
    const leftOut: LeftOut[] = [];
    // The map grows while it is walked.
    for (const [path, each] of this.#leftOut) {
      if (this.files.has(path) || this.#folders.has(path)) continue;
      if (used.has(path)) for (const entry of this.tree.entriesOf(path)) this.#leaveOut({ ...each, path: entry });
      else if (each.reason !== 'link' && this.tree.wishes.names(path)) this.take(path);
      else if (!LITTER.test(each.path) && !this.tree.wishes.callsAbsent(each.path)) leftOut.push(each);
    }
    const filled = new Set([...this.files.keys(), ...this.#folders].flatMap(foldersAbove));
    return {
      leftOut: leftOut.sort((left, right) => comparePaths(left.path, right.path)),
      folders: [...this.#folders].filter((folder) => folder !== '' && !filled.has(folder)).sort(),
    };
  }

  #leaveOut(each: LeftOut): void {
    if (!this.#leftOut.has(withoutSlash(each.path))) this.#leftOut.set(withoutSlash(each.path), each);
  }

  #add({ files, folders, leftOut }: Sorted): void {
    for (const file of files) if (!this.files.has(file.path)) this.files.set(file.path, file);
    for (const folder of folders) this.#folders.add(folder);
    for (const each of leftOut) this.#leftOut.set(withoutSlash(each.path), each);
  }
}
