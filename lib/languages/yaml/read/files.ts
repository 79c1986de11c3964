// Finds the files of a YAML program. It is an error if a file holds part of the program and would not be read, because
// the resources in it would be deleted.
import { posix } from 'node:path';
import type { ProjectFiles } from '../../../model/program.ts';
import { findName, itemsOf, textOf } from '../../project/fields.ts';
import type { MapNode, YamlNode } from '../../project/nodes.ts';
import type { Place, Problems } from '../../project/places.ts';
import { type Project, parseMapFile, projectPath } from '../../project/project.ts';
import { quote } from '../../project/suggestions.ts';

const MAIN_FILES = ['Main.json', 'Main.yaml', 'Main.yml'];
const BODY_KEYS = ['resources', 'variables', 'outputs', 'include'];

const isData = (path: string): boolean => /\.(ya?ml|json)$/i.test(path);
const isReserved = (path: string): boolean => /^(Pulumi\.|updraft\.lock|\.)/.test(posix.basename(path));

/** Gives the first key that makes a file part of a program, if it has one. */
function bodyOf(root: MapNode): Place | undefined {
  return [...root.entries.values()].find(
    ({ key, value }) => findName(key, BODY_KEYS) && (value.kind !== 'scalar' || value.type !== 'null'),
  );
}

export class ProgramFiles {
  /** The files that have been read. */
  readonly paths = new Set<string>();
  /** The program's folder, from the project's root. */
  folder = '.';
  readonly #files: ProjectFiles;
  readonly #problems: Problems;
  /** Other files that could have been the main one. */
  #rivals: string[] = [];

  constructor(files: ProjectFiles, problems: Problems) {
    this.#files = files;
    this.#problems = problems;
  }

  /** Gives the main file, or undefined if the program is in the project file. */
  main(project: Project, root: MapNode): MapNode | undefined {
    const at = root.entries.get('main') ?? root;
    const main = this.#inside(at, '.', project.main ?? '.');
    if (main === undefined || main === project.file) return undefined;
    const names = main === '.' ? MAIN_FILES : [...MAIN_FILES, 'Pulumi.yaml'];
    const candidates = [...names.map((name) => posix.join(main, name)), ...(main === '.' ? [] : [main])];
    const [path, ...rivals] = candidates.filter((each) => this.#files.read(each));
    if (path === undefined) {
      if (main === '.') return undefined;
      return this.#problems.error(at, `There is no program at ${quote(main)}`, 'Put a Main.yaml in that folder.');
    }
    [this.folder, this.#rivals] = [posix.dirname(path), rivals];
    const body = bodyOf(root);
    const detail = `Only ${path} would run. Move it all into one of them.`;
    if (body) this.#problems.error(body, `There is a program in both ${project.file} and ${path}`, detail);
    return this.#take(path);
  }

  /** This must be called after the includes are read, since the main file may include its rival. */
  checkRivals(main: MapNode): void {
    for (const path of this.#rivals.filter((each) => !this.paths.has(each))) {
      const rival = this.#parse(path);
      if (isReserved(path) && !bodyOf(rival)) continue;
      const detail = `Only ${main.file.name} would run. Remove one, or name the other under "include".`;
      rival.file.hide(0, rival.file.text.length);
      this.#problems.error(rival, `There is a program in both ${main.file.name} and ${path}`, detail);
    }
  }

  included(include: YamlNode | undefined): MapNode[] {
    const problems = this.#problems;
    const items = include?.kind === 'scalar' ? [include] : itemsOf(include, 'include', problems);
    const passedOver = new Map<string, Place>();
    const roots = items.flatMap((item) => {
      const written = textOf(item, 'An included path', problems);
      const path = written === undefined ? undefined : this.#inside(item, this.folder, written);
      if (path === undefined) return [];
      const listed = this.#files.read(path) ? undefined : this.#files.list(path).filter(isData);
      for (const file of listed?.filter((each) => posix.basename(each).startsWith('Pulumi.')) ?? [])
        passedOver.set(file, item);
      const found = listed?.filter((each) => !isReserved(each)) ?? [path];
      if (found.length === 0) problems.error(item, `There is no file or folder of YAML files at ${quote(path)}`);
      return found.flatMap((file) => (this.paths.has(file) ? [] : this.#takeIncluded(item, file)));
    });
    for (const [path, item] of passedOver) {
      const root = this.paths.has(path) ? undefined : this.#parse(path);
      // A file with a `name` is the project file of another project.
      if (!root || root.entries.has('name') || !bodyOf(root)) continue;
      const detail = "Names that start with Pulumi are a project's or a stack's. Rename it.";
      problems.error(item, `${path} holds a part of a program, and would be left out`, detail);
    }
    return roots;
  }

  #takeIncluded(item: Place, path: string): MapNode {
    const root = this.#take(path);
    const detail = 'Its resources would be deleted. Restore it, or if that is meant, remove it.';
    if (root.file.text.trim() === '') this.#problems.error(item, `The included file ${path} is empty`, detail);
    return root;
  }

  #inside(at: Place, folder: string, path: string): string | undefined {
    const detail = "Only the project's folder is sent to the service.";
    return projectPath(folder, path) ?? this.#problems.error(at, `${quote(path)} is outside the project`, detail);
  }

  #take(path: string): MapNode {
    this.paths.add(path);
    return this.#parse(path);
  }

  #parse(path: string): MapNode {
    // A file may be deleted between its listing and its reading, and then counts as empty.
    return parseMapFile(path, this.#files.read(path) ?? new Uint8Array());
  }
}
