// Reads a project from its folder on disk. Links are followed as long as they stay inside the project.
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { sha256Of } from '../encoding/hashes.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { MAX_BUNDLE_FILES } from '../model/limits.ts';
import type { ProjectFiles } from '../model/program.ts';
import { Directives, enclosingRules, type IgnoreRules, isAskedFor, isIgnored, rulesInside } from './ignored.ts';
import type { LeftOut } from './left-out.ts';
import { childPath, comparePaths, insidePath, isHousekeeping, isInPackages, isStackFile } from './paths.ts';
import { projectFiles, type Tree, type TreeFile } from './tree.ts';
import { reasonToWithhold } from './withheld.ts';
import { isExecutable } from './zip.ts';

export const directoryFiles = (root: string): ProjectFiles => projectFiles(new DirectoryTree(root));

interface Found {
  path: string;
  /** The absolute path, with every link resolved. */
  location: string;
  stats: Stats;
}

/** What a walk of a folder found, and what it left out. */
export interface Listing {
  files: TreeFile[];
  folders: string[];
  leftOut: LeftOut[];
}

interface Walk extends Listing {
  visited: number;
  withoutPackages?: boolean;
  /** The walk chooses files for a bundle, and so leaves out states and credentials. */
  withholds?: boolean;
}

const PACKAGES = 'node_modules';
const ABSENT = ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ELOOP'];
const LINK_HINT = "Only the project's folder is sent to the service. Put a copy of the target in place of the link.";

export class DirectoryTree implements Tree {
  readonly #root: string;
  readonly #home: string | undefined;
  #directives: Directives | undefined;

  /** `home` is UPDRAFT_HOME. */
  constructor(root: string, home?: string) {
    this.#root = reading(root, () => realpathSync.native(root));
    this.#home = home && unlessAbsent(home, () => realpathSync.native(home));
  }

  get directives(): Directives {
    this.#directives ??= reading('.updraftignore', () => new Directives(this.#root));
    return this.#directives;
  }

  file(path: string): TreeFile | undefined {
    const found = this.#find(path);
    return found?.stats.isFile() ? treeFile(found) : undefined;
  }

  /** Every file of a folder that the program needs. A link that cannot be followed is an error. */
  filesUnder(folder: string, { withoutPackages = false } = {}): TreeFile[] {
    const { files } = this.#walkFrom(folder, undefined, { withoutPackages });
    return files.sort((left, right) => comparePaths(left.path, right.path));
  }

  /** Like `filesUnder`, except that states and credentials are left out and reported. */
  listUnder(folder: string, { withoutPackages = false } = {}): Listing {
    return this.#walkFrom(folder, undefined, { withoutPackages, withholds: true });
  }

  /**
   * The files that no ignore rule leaves out. They may never be needed, so a link that cannot be followed is skipped.
   */
  unignoredFiles(): TreeFile[] {
    return this.listUnignored().files;
  }

  /** Like `unignoredFiles`, with the folders too and what was left out. */
  listUnignored(): Listing {
    return this.#walkFrom('', enclosingRules(this.#root), { withholds: true });
  }

  /** The paths of a folder's own entries. The path of a folder ends in `/`. */
  entriesOf(folder: string): string[] {
    return reading(folder, () => readdirSync(join(this.#root, folder), { withFileTypes: true }))
      .filter(({ name }) => !isHousekeeping(childPath(folder, name)))
      .map((entry) => childPath(folder, entry.name) + (entry.isDirectory() ? '/' : ''));
  }

  #walkFrom(folder: string, rules: IgnoreRules | undefined, options: Partial<Walk>): Listing {
    const walk: Walk = { files: [], folders: [], leftOut: [], visited: 0, ...options };
    const found = this.#find(folder);
    if (found?.stats.isDirectory()) this.#walk(walk, found, [], rules);
    return walk;
  }

  /**
   * Without `outerRules` the folder is one that the program needs whole: no ignore rule applies, and a bad link throws.
   */
  #walk(walk: Walk, folder: Found, ancestors: string[], outerRules: IgnoreRules | undefined): void {
    const entries = reading(folder.path, () => readdirSync(folder.location, { withFileTypes: true }));
    const rules = outerRules && reading(folder.path, () => rulesInside(outerRules, join(this.#root, folder.path)));
    const chain = [...ancestors, folder.location];
    walk.folders.push(folder.path);
    for (const entry of entries) {
      const path = childPath(folder.path, entry.name);
      const leaveOut = (reason: LeftOut['reason'], isFolder = entry.isDirectory()): void =>
        void walk.leftOut.push({ path: isFolder ? `${path}/` : path, reason });
      if (isStackFile(entry.name) && (rules || isHousekeeping(path))) {
        leaveOut('tool');
        continue;
      }
      if (isHousekeeping(path) || (walk.withoutPackages && entry.name === PACKAGES) || (rules && path === PACKAGES))
        continue;
      if ((rules || walk.withoutPackages) && !entry.isFile() && isVirtualenv(join(folder.location, entry.name))) {
        leaveOut('tool', true);
        continue;
      }
      const isLeftOut = (isFolder: boolean): boolean => rules !== undefined && this.#isIgnored(rules, path, isFolder);
      if (isLeftOut(entry.isDirectory())) {
        leaveOut(this.#isTools(path) ? 'tool' : 'ignored');
        continue;
      }
      const found = rules ? this.#findIfInside(path) : this.#find(path);
      if (!found) {
        leaveOut('link');
        continue;
      }
      const isFolder = found.stats.isDirectory();
      if (!isFolder && !found.stats.isFile()) continue;
      const withheld = walk.withholds ? this.#reasonToWithhold(found) : undefined;
      if (withheld || (entry.isSymbolicLink() && isFolder && isLeftOut(true))) {
        leaveOut(withheld ?? 'ignored', isFolder);
        continue;
      }
      if (++walk.visited > MAX_BUNDLE_FILES) throw tooManyFiles();
      if (!isFolder) walk.files.push(treeFile(found));
      // A node_modules that was asked for is taken whole, since a rule such as `dist/` is not meant for packages.
      else if (!chain.includes(found.location))
        this.#walk(walk, found, chain, entry.name === PACKAGES ? undefined : rules);
      else if (rules) leaveOut('link', true);
      else throw new UserError(`The link ${JSON.stringify(path)} leads to a folder that holds it`, LINK_HINT);
    }
  }

  #isTools(path: string): boolean {
    return posix.basename(path) === '.terraform' || join(this.#root, path) === this.#home;
  }

  /**
   * Nothing in node_modules is withheld: a published package holds no secret of the user's, though its tests may hold
   * keys.
   */
  #reasonToWithhold({ path, location, stats }: Found): LeftOut['reason'] | undefined {
    if (this.#isTools(path) || location === this.#home) return 'tool';
    if (isInPackages(relative(this.#root, location))) return undefined;
    return reading(path, () => reasonToWithhold(path, location, stats.isDirectory()));
  }

  #isIgnored(rules: IgnoreRules, path: string, isFolder: boolean): boolean {
    if (posix.basename(path) === PACKAGES) return !isAskedFor(rules, join(this.#root, path));
    return isIgnored(rules, join(this.#root, path), isFolder);
  }

  #find(path: string): Found | undefined {
    const found = this.#findIfInside(path);
    if (found) return found;
    const link = this.#strayLink(path);
    if (link === undefined) return undefined;
    throw new UserError(`The link ${JSON.stringify(link)} leads to nothing inside the project`, LINK_HINT);
  }

  #findIfInside(path: string): Found | undefined {
    const location = unlessAbsent(path, () => realpathSync.native(join(this.#root, path)));
    if (location === undefined || insidePath(relative(this.#root, location)) === undefined) return undefined;
    return { path, location, stats: reading(path, () => statSync(location)) };
  }

  /** Returns the first link on the way to a path that is broken or that leads out of the project. */
  #strayLink(path: string): string | undefined {
    let prefix = '';
    for (const name of path.split('/')) {
      prefix = childPath(prefix, name);
      if (this.#findIfInside(prefix)) continue;
      return unlessAbsent(prefix, () => lstatSync(join(this.#root, prefix)))?.isSymbolicLink() ? prefix : undefined;
    }
    return undefined;
  }
}

/** Python's environments, conda's too, hold installed packages and links to this machine's interpreter. */
export const isVirtualenv = (folder: string): boolean =>
  ['pyvenv.cfg', 'conda-meta'].some((name) => existsSync(join(folder, name)));

function treeFile({ path, location, stats }: Found): TreeFile {
  const read = (): Uint8Array => reading(path, () => readFileSync(location));
  return {
    path,
    size: stats.size,
    executable: isExecutable(stats.mode),
    mode: stats.mode & 0o777,
    read,
    sha256: () => sha256Of(read()),
  };
}

export function tooManyFiles(): UserError {
  return new UserError(
    `The project has more than ${MAX_BUNDLE_FILES} files`,
    'Name what it does not need in .updraftignore, or pack a big folder into a zip.',
  );
}

/** Runs a read of `path`, and turns its failure into a UserError. */
export function reading<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`Cannot read ${JSON.stringify(path || '.')}`, messageOf(error));
  }
}

export function unlessAbsent<T>(path: string, action: () => T): T | undefined {
  return reading(path, () => {
    try {
      return action();
    } catch (error) {
      if (ABSENT.includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
      throw error;
    }
  });
}
