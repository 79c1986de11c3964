// Chooses which files of an HCL program are sent, and packs them. The bundle starts as high up as the program's paths
// lead. It names all that it leaves out of each folder that it has, so a run can tell that from a missing file.
import { readFileSync, realpathSync } from 'node:fs';
import { posix } from 'node:path';
import { reading, tooManyFiles, unlessAbsent } from '../../../bundles/directory.ts';
import { Directives, enclosingRules, type IgnoreRules, isIgnored, rulesInside } from '../../../bundles/ignored.ts';
import type { LeftOut } from '../../../bundles/left-out.ts';
import { type Bundle, type PackedFile, packFiles } from '../../../bundles/pack.ts';
import { childPath, isHousekeeping, isStackFile, withoutSlash } from '../../../bundles/paths.ts';
import { LITTER } from '../../../bundles/selection.ts';
import { reasonToWithhold } from '../../../bundles/withheld.ts';
import { isExecutable } from '../../../bundles/zip.ts';
import { decodeLoosely } from '../../../encoding/text.ts';
import { MAX_BUNDLE_FILES, MAX_SECRET_BYTES } from '../../../model/limits.ts';
import type { Module } from '../config/declarations.ts';
import { isModuleFile } from '../modules/reader.ts';
import { climbOf, type DiskTree } from './disk-tree.ts';
import { type UsedPaths, WILD } from './used-paths.ts';

type Reason = LeftOut['reason'];

export interface Contents extends UsedPaths {
  /** UPDRAFT_HOME. */
  home: string;
  /** The folders of the program's modules, and their own files. */
  folders: string[];
  moduleFiles: string[];
  /** The absolute paths of the files that variables were read from, whatever their names. */
  variableFiles: string[];
  /** The root module's variables. */
  variables: Module['variables'];
  /** What the project file names. */
  named: string[];
}

/** The copies that editors and scripts make of these files count too. */
const TERRAFORMS_OWN = /\.tfvars|\.tfstate|^\.terraform$/;

const DATA_FILE = /\.(json|vars?|hcl|txt|conf)$|(^|\/)[^./]+$/;
const ASSIGNMENT = /^([\w-]{1,100})[ \t]{0,100}=|"([\w-]{1,100})" ?:/gm;

const isAbove = (path: string): boolean => /^$|(^|\/)\.\.$/.test(path);

/** Whether a name fits a pattern. Each part is taken at its first place, which needs no going back. */
function fits(name: string, pattern: string): boolean {
  const parts = pattern.split(WILD);
  const [first = '', last = ''] = [parts.shift(), parts.pop()];
  let at = name.startsWith(first) ? first.length : -1;
  for (const part of parts) at = at < 0 || !name.includes(part, at) ? -1 : name.indexOf(part, at) + part.length;
  return at >= 0 && name.length - last.length >= at && name.endsWith(last);
}

class Choice {
  readonly files = new Map<string, PackedFile>();
  /** The folders that the bundle has, in whole or in part. */
  readonly folders = new Set<string>(['']);
  /** How many folders above the project's the bundle starts. */
  climb = 0;
  readonly #tree: DiskTree;
  readonly #variables: Module['variables'];
  readonly #directives: Directives;
  readonly #reasons = new Map<string, Reason | undefined>();
  readonly #ignored = new Map<string, Reason>();
  /** The real paths of UPDRAFT_HOME and of this run's variable files. */
  readonly #private: Set<string | undefined>;

  constructor(tree: DiskTree, { home, variableFiles, variables }: Contents) {
    this.#variables = variables;
    this.#tree = tree;
    this.#directives = reading('.updraftignore', () => new Directives(tree.root));
    this.#private = new Set(
      [home, ...variableFiles].map((path) => unlessAbsent(path, () => realpathSync.native(path))),
    );
  }

  get named(): string[] {
    return this.#directives.named.map((path) => this.#tree.clean(path));
  }

  /** Makes the bundle say whether there is anything at this path. */
  reach(path: string): void {
    this.climb = Math.max(this.climb, climbOf(path));
    let parent = path;
    while (!isAbove(parent)) {
      parent = posix.dirname(parent).replace(/^\.$/, '');
      if (this.#tree.stat(parent)?.isDirectory() && !this.#withheld(parent)) this.folders.add(parent);
    }
  }

  /** Sends a file even if it is ignored. A folder is only made to exist. */
  take(path: string, { always = false } = {}): void {
    if (this.files.has(path)) return;
    if (!this.folders.has(posix.dirname(path).replace(/^\.$/, '')) || isAbove(path)) this.reach(path);
    const stats = this.#tree.stat(path);
    if (!stats || (!always && this.#withheld(path))) return;
    if (this.files.size + this.folders.size > 2 * MAX_BUNDLE_FILES) throw tooManyFiles();
    if (stats.isDirectory()) this.folders.add(path);
    if (!stats.isFile()) return;
    const read = (): Uint8Array => reading(path, () => readFileSync(this.#tree.locate(path)));
    this.files.set(path, {
      path,
      size: stats.size,
      executable: isExecutable(stats.mode),
      mode: stats.mode & 0o777,
      read,
    });
  }

  /** Sends what a folder holds. With `rules`, ignored files stay behind. A link must stay inside the folder. */
  takeFolder(top: string, options: { rules: boolean; otherModules: boolean }): void {
    const [tree, bound] = [this.#tree, this.#real(top)];
    const walk = (folder: string, outer: IgnoreRules | undefined, chain: string[]): void => {
      this.take(folder);
      const rules = outer && reading(folder, () => rulesInside(outer, tree.locate(folder)));
      for (const entry of tree.entriesOf(folder)) {
        const [path, isFolder] = [childPath(folder, withoutSlash(entry)), entry.endsWith('/')];
        const real = this.#real(path);
        if (rules && (entry === 'node_modules/' || isIgnored(rules, tree.locate(path), isFolder)))
          this.#ignored.set(path, 'ignored');
        else if (!real?.startsWith(`${bound}/`) || chain.includes(real)) this.#ignored.set(path, 'link');
        else if (!isFolder && !options.otherModules && this.#seemsToSetVariables(path))
          this.#ignored.set(path, 'credentials');
        else if (!isFolder) this.take(path);
        else if (!this.#withheld(path) && (options.otherModules || !tree.entriesOf(path).some(isModuleFile)))
          walk(path, rules, [...chain, real]);
      }
    };
    if (!this.#withheld(top)) walk(top, options.rules ? this.#rulesAround(top) : undefined, []);
  }

  /** A pattern is a guess, so it sends nothing that is ignored, and needs some text of its own. */
  takeMatches(pattern: string): void {
    const names = pattern.split('/');
    const open = names.findIndex((name) => name.includes(WILD));
    if (open < 0) return void this.take(this.#tree.clean(pattern));
    if (!/[^\0./]/.test(pattern)) return;
    const match = (folder: string, outer: IgnoreRules | undefined, [name = '', ...rest]: string[]): void => {
      const rules = outer && reading(folder, () => rulesInside(outer, this.#tree.locate(folder)));
      for (const entry of this.#tree.entriesOf(folder)) {
        const [own, isFolder] = [withoutSlash(entry), entry.endsWith('/')];
        const path = this.#tree.clean(childPath(folder, own));
        if (!(name.includes(WILD) ? fits(own, name) : own === name) || this.#withheld(path)) continue;
        if (rules && isIgnored(rules, this.#tree.locate(path), isFolder)) continue;
        if (rest.length > 0) {
          if (isFolder) match(path, rules, rest);
        } else if (!isFolder) this.take(path);
        else if (!isAbove(path)) this.takeFolder(path, { rules: true, otherModules: true });
      }
    };
    const top = this.#tree.clean(names.slice(0, open).join('/'));
    this.take(top);
    if (this.folders.has(top)) match(top, this.#rulesAround(top), names.slice(open));
  }

  /** Call this last. */
  leftOut(): LeftOut[] {
    for (let up = 1; up <= this.climb; up++) this.folders.add(Array(up).fill('..').join('/'));
    const found: LeftOut[] = [];
    for (const folder of this.folders) {
      for (const entry of folder === '.terraform' || folder === '.terraform/modules'
        ? []
        : this.#tree.entriesOf(folder)) {
        const clean = this.#tree.clean(childPath(folder, entry));
        const path = entry.endsWith('/') ? `${clean}/` : clean;
        if (this.files.has(clean) || this.folders.has(clean) || LITTER.test(path)) continue;
        if (this.#directives.callsAbsent(path)) continue;
        found.push({ path, reason: this.#withheld(clean) ?? this.#ignored.get(clean) ?? 'unused' });
      }
    }
    return found;
  }

  /** A file for `--var-file` can have any name, and this run may not be the one that it is for. */
  #seemsToSetVariables(path: string): boolean {
    const stats = DATA_FILE.test(path) && !isModuleFile(posix.basename(path)) ? this.#tree.stat(path) : undefined;
    if (!stats?.isFile() || stats.size > MAX_SECRET_BYTES || this.#tree.packageOf(path)) return false;
    const text = decodeLoosely(reading(path, () => readFileSync(this.#tree.locate(path))));
    const set = Array.from(text.matchAll(ASSIGNMENT), ([, bare, quoted]) => this.#variables.get(bare ?? quoted ?? ''));
    return !text.startsWith('#!') && set.some((each, at) => each && (at === 0 || each.sensitive || each.ephemeral));
  }

  /** A fetched package is sent as it was published. */
  #rulesAround(folder: string): IgnoreRules | undefined {
    return this.#tree.packageOf(folder) ? undefined : reading(folder, () => enclosingRules(this.#tree.locate(folder)));
  }

  #real(path: string): string | undefined {
    return unlessAbsent(path, () => realpathSync.native(this.#tree.locate(path)));
  }

  /** Why a path is not sent even if the program uses it. */
  #withheld(path: string): Reason | undefined {
    if (!this.#reasons.has(path)) this.#reasons.set(path, this.#judge(path));
    return this.#reasons.get(path);
  }

  #judge(path: string): Reason | undefined {
    const [top, real] = [this.#tree.packageOf(path), this.#real(path)];
    if (isAbove(path) || path === top || real === undefined) return undefined;
    if (isHousekeeping(path)) return 'tool';
    if (this.#directives.names(path)) return undefined;
    if (this.#private.has(real)) return 'tool';
    const names = [posix.basename(path), posix.basename(real)];
    if (names.some((name) => TERRAFORMS_OWN.test(name) || isStackFile(name))) return 'tool';
    const stats = this.#tree.stat(path);
    const isJudged = !top && (stats?.isFile() || stats?.isDirectory());
    const own = stats && isJudged ? reading(path, () => reasonToWithhold(path, real, stats.isDirectory())) : undefined;
    return this.#withheld(posix.dirname(path).replace(/^\.$/, '')) ?? own;
  }
}

function choose(tree: DiskTree, contents: Contents): Choice {
  const choice = new Choice(tree, contents);
  const moduleFolders = new Set(contents.folders.map((folder) => tree.clean(folder)));
  for (const folder of moduleFolders) choice.takeFolder(folder, { rules: true, otherModules: false });
  for (const path of contents.moduleFiles) choice.take(tree.clean(path), { always: true });
  for (const path of [...tree.listed, ...tree.asked]) choice.take(path);
  for (const pattern of contents.patterns) choice.takeMatches(pattern);
  for (const path of contents.written) choice.reach(tree.clean(path));
  for (const written of [...contents.handed, ...contents.named, ...choice.named]) {
    const path = tree.clean(written);
    const stats = tree.stat(path);
    if (stats?.isFile()) choice.take(path);
    // A module's folder is often named only as the place to work in, which is no reason to send its ignored files.
    else if (stats && (path === '' || !isAbove(path)))
      choice.takeFolder(path, { rules: moduleFolders.has(path), otherModules: true });
  }
  return choice;
}

export function pathsUsedIn(tree: DiskTree, contents: Contents): string[] {
  const paths = [...choose(tree, contents).files.keys(), ...tree.asked, ...tree.listed];
  return [...paths.map((path) => tree.locate(path)), ...contents.variableFiles];
}

export function packTree(tree: DiskTree, contents: Contents, withModes = false): Bundle {
  const choice = choose(tree, contents);
  const leftOut = choice.leftOut();
  const root = tree.namesAbove(choice.climb);
  const added = [...tree.added].map(([path, bytes]) => ({
    path,
    size: bytes.length,
    executable: false,
    read: () => bytes,
  }));
  const files = [...choice.files.values(), ...added].map((file) => ({ ...file, path: posix.join(root, file.path) }));
  const filled = new Set(files.map(({ path }) => posix.dirname(path)));
  const folders = [...choice.folders].map((folder) => posix.join(root, folder));
  return packFiles(files, [], {
    root,
    cwd: tree.cwd,
    withModes,
    leftOut,
    folders: folders.filter((each) => each !== '.' && !filled.has(each)),
  });
}
