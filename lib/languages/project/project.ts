// Finds the project file and reads its basic keys, such as `name` and `runtime`. They are read apart from the program,
// so that stack and config commands work while the program is broken.
import { posix } from 'node:path';
import { UserError } from '../../model/diagnostics.ts';
import { NAME_RULE, NameSchema } from '../../model/names.ts';
import type { ProjectFiles } from '../../model/program.ts';
import { parseYamlFile } from './documents.ts';
import { describeNode, isNull, type MapNode, type YamlNode } from './nodes.ts';
import { errorAt, Problems } from './places.ts';

export const PROJECT_FILE_NAMES = ['Pulumi.yaml', 'Pulumi.yml', 'Pulumi.json'] as const;

export interface Project {
  name: string;
  /** One of PROJECT_FILE_NAMES. A stack file has the same extension. */
  file: string;
  /** The folder of the stack files, as written. It is relative to the project's root, which is `.`. */
  stackConfigDir: string;
  runtime: string;
  /** The path of the program, as written. */
  main?: string;
  description?: string;
  /** Whether the project has `options.refresh: always`. */
  alwaysRefresh: boolean;
}

/**
 * A command reads the project's keys and then its program. Parsing a big file is most of its work, so the last parse is
 * kept.
 */
const lastParsed = new WeakMap<ProjectFiles, { file: string; bytes: Uint8Array; root: MapNode }>();

export function loadProject(files: ProjectFiles): Project {
  return readProjectFile(files).project;
}

export function readProjectFile(files: ProjectFiles): { project: Project; root: MapNode } {
  const [found, other] = PROJECT_FILE_NAMES.flatMap((file) => {
    const bytes = files.read(file);
    return bytes ? [{ file, bytes }] : [];
  });
  if (!found)
    throw new UserError('There is no Pulumi.yaml here', 'Change to a project folder, or start one with `updraft new`.');
  const { file, bytes } = found;
  if (other) throw new UserError(`The project has both ${file} and ${other.file}`, 'Merge them into one.');
  const last = lastParsed.get(files);
  const root = last?.file === file && Buffer.compare(last.bytes, bytes) === 0 ? last.root : parseMapFile(file, bytes);
  lastParsed.set(files, { file, bytes, root });
  return { project: readProject(file, root), root };
}

/** Parses a file whose top level is a map. An empty file is an empty map. */
export function parseMapFile(name: string, bytes: Uint8Array): MapNode {
  const { root } = parseYamlFile(name, bytes);
  if (root.kind === 'map') return root;
  if (isNull(root)) return { kind: 'map', entries: new Map(), file: root.file, offset: 0 };
  root.file.hideLikelySecrets();
  const detail = 'Write lines of `key: value`, with a space after the colon.';
  throw new UserError([errorAt(root, `${name} must hold a map, not ${describeNode(root)}`, detail)]);
}

/**
 * Joins a path to a folder of the project. Gives undefined if the result leads out of the project, and `.` for the
 * root.
 */
export function projectPath(folder: string, path: string): string | undefined {
  const slashed = path.replaceAll('\\', '/');
  if (/^(\/|[A-Za-z]:\/)/.test(slashed) || slashed.includes('\0')) return undefined;
  const joined = posix.join(folder, slashed).replace(/\/$/, '');
  return joined === '..' || joined.startsWith('../') ? undefined : joined;
}

function readProject(file: string, root: MapNode): Project {
  const problems = new Problems();
  const child = (node: YamlNode | undefined, key: string): YamlNode | undefined =>
    node?.kind === 'map' ? node.entries.get(key)?.value : undefined;
  const text = (node: YamlNode | undefined, what: string): string | undefined => {
    if (node === undefined || isNull(node)) return undefined;
    return node.kind === 'scalar' ? node.text : problems.error(node, `${what} must be text, not ${describeNode(node)}`);
  };

  const name = text(child(root, 'name'), 'name');
  if (name === undefined && !problems.failed) {
    problems.error(root, `${file} has no name`, 'Add a line such as `name: my-project`.');
  } else if (name !== undefined && !NameSchema.safeParse(name).success) {
    problems.error(child(root, 'name') ?? root, `${JSON.stringify(name)} is not a project name`, `Use ${NAME_RULE}.`);
  }
  const refreshNode = child(child(root, 'options'), 'refresh');
  const refresh = text(refreshNode, 'options.refresh');
  if (refreshNode && refresh !== undefined && refresh !== 'always') {
    problems.error(
      refreshNode,
      'options.refresh can only be "always"',
      "Remove it to read a Pulumi plugin's resources only with --refresh.",
    );
  }
  const [runtime, config] = [child(root, 'runtime'), child(root, 'config')];
  // `config` as text is the old spelling of `stackConfigDir`.
  const configDir = child(root, 'stackConfigDir') ?? (config?.kind === 'scalar' ? config : undefined);
  const project = {
    name: name ?? '',
    file,
    stackConfigDir: text(configDir, 'stackConfigDir') ?? '.',
    runtime: text(child(runtime, 'name') ?? runtime, 'runtime') ?? 'yaml',
    main: text(child(root, 'main'), 'main'),
    description: text(child(root, 'description'), 'description'),
    alwaysRefresh: refresh === 'always',
  };
  if (problems.failed) root.file.hideLikelySecrets();
  problems.throwIfFailed();
  return project;
}
