// Writes an imported state's program, requirements and secrets into the project. An existing file is added to or left
// alone, and never replaced.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { isMap as isYamlMap, type YAMLMap } from 'yaml';
import { createFile } from '../../disk/files.ts';
import { encodeLike } from '../../encoding/text.ts';
import { parseYamlFile } from '../../languages/project/documents.ts';
import { rewriteFile } from '../../languages/project/edit.ts';
import { isNull } from '../../languages/project/nodes.ts';
import { PROJECT_FILE_NAMES, type Project, readProjectFile } from '../../languages/project/project.ts';
import { append, sourceOf, spliceIn } from '../../languages/project/splice.ts';
import type { StackFile, StackFileTarget } from '../../languages/project/stack-file.ts';
import type { ConfigValue } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { formatStackName, localPackageName, type StackName } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import type { ProjectFiles } from '../../model/program.ts';
import type { PluginWorkspace } from '../../plugins/workspace.ts';
import { toYaml } from '../declaration.ts';
import { shortSource } from './addresses.ts';
import type { ConfigSecret } from './expressions.ts';
import { Names } from './layout.ts';
import { programTexts } from './program-text.ts';
import type { ProgramParts } from './translate.ts';

const PARALLEL_REQUESTS = 8;
const HEADER = '# Written by `updraft stack import` from a Terraform state. It is yours to edit.\n';

/** What converting a Terraform state needs from the command that asks for it. */
export interface ImportHost {
  cwd: string;
  stack: StackName;
  /** The state file, as the user named it. Absent if the state came on standard input. */
  file?: string;
  /** The file that `--terraform-lock` names. */
  terraformLock?: string;
  findProject(): Promise<{ root: string; files: ProjectFiles; project: Project } | undefined>;
  loadStackFile(target: StackFileTarget): { path: string; file: StackFile };
  /** May ask the user for a passphrase. */
  cipherOf(file: StackFile): Promise<{ encrypt(text: string): Promise<string> }>;
  withPlugins<T>(root: string, work: (workspace: PluginWorkspace) => Promise<T>): Promise<T>;
}

export interface Target {
  stack: StackName;
  root: string;
  project: Project;
  /** Undefined until the project is made. */
  files: ProjectFiles | undefined;
  /** The project has a program of its own, so the new one is written beside it. */
  hasProgram: boolean;
  /** The names that the project file's config declares. */
  declared: string[];
  stackFile: { path: string; file: StackFile };
}

export async function openTarget(host: ImportHost): Promise<Target> {
  const [stack, found] = [host.stack, await host.findProject()];
  const fresh = { name: stack.project, file: PROJECT_FILE_NAMES[0], stackConfigDir: '.', runtime: 'yaml' };
  const { root, files, project } = found ?? {
    root: host.cwd,
    project: { ...fresh, alwaysRefresh: false } as Project,
  };
  if (project.name !== stack.project) {
    throw new UserError(
      `${formatStackName(stack)} is not a stack of project ${project.name}, where its program would be written`,
      "Run the command in that project's folder, or in one outside any project.",
    );
  }
  const entries = files ? readProjectFile(files).root.entries : undefined;
  const hasKey = (key: string): boolean => {
    const node = entries?.get(key)?.value;
    return node !== undefined && !isNull(node) && !(node.kind === 'map' && node.entries.size === 0);
  };
  const hasProgram =
    project.runtime !== 'yaml' ||
    ['main', 'include', 'resources', 'variables', 'outputs'].some(hasKey) ||
    ['Main.yaml', 'Main.yml', 'Main.json'].some((name) => existsSync(join(root, name)));
  const config = entries?.get('config')?.value;
  const declared = config?.kind === 'map' ? [...config.entries.keys()].map((key) => key.split(':').at(-1) ?? key) : [];
  return {
    stack,
    root,
    files,
    project,
    hasProgram,
    declared,
    stackFile: host.loadStackFile({ root, project, stack }),
  };
}

/** Returns the name of the program's main file. */
export function writeProgram({ root, hasProgram }: Target, program: ProgramParts): string {
  const names = new Names();
  const isThere = (stem: string): boolean => existsSync(join(root, `${stem}.yaml`));
  const write = (stem: string, text: string): string => {
    const name = `${names.take(stem, isThere)}.yaml`;
    createFile(join(root, name), HEADER + text);
    return name;
  };
  const [first, ...rest] = programTexts(program);
  const include = rest.map((text) => write('imported-part', text));
  return write(hasProgram ? 'imported' : 'Main', (rest.length > 0 ? toYaml({ include }) : '') + first);
}

const mapOf = (entries: [string, ConfigValue][]): ConfigValue => ({
  kind: 'map',
  entries: Object.fromEntries(entries),
});

/** The file with more entries in the map under `key`, and every other byte as it was. An entry that it has stays. */
function withEntries(name: string, bytes: Buffer, key: string, entries: [string, ConfigValue][]): Buffer {
  const yaml = parseYamlFile(name, bytes);
  const source = sourceOf(yaml);
  const map = yaml.document.get(key, true);
  if (!isYamlMap(map) || map.items.length === 0) return encodeLike(bytes, spliceIn(source, [key], mapOf(entries)));
  const lacking = entries.filter(([each]) => !map.has(each));
  return encodeLike(bytes, lacking.length > 0 ? append(source, map as YAMLMap.Parsed, mapOf(lacking)) : source.text);
}

export async function writeRequirements({ root, project, files }: Target, pins: Pin[]): Promise<void> {
  const path = join(root, project.file);
  if (!files) createFile(path, toYaml({ name: project.name, runtime: project.runtime }));
  const entries = pins.map(({ package: name, source, version }): [string, ConfigValue] => [
    localPackageName(name),
    mapOf([
      ['source', { kind: 'string', text: shortSource(source) }],
      ['version', { kind: 'string', text: version }],
    ]),
  ]);
  if (entries.length === 0) return;
  await rewriteFile(path, (bytes) => withEntries(project.file, bytes, 'requiredProviders', entries));
}

/** Encrypts now, while a failure changes nothing, and returns the work of writing the stack file. */
export async function sealSecrets(
  host: ImportHost,
  { project, stackFile: { path, file } }: Target,
  secrets: ConfigSecret[],
): Promise<() => Promise<void>> {
  if (secrets.length === 0) return async () => undefined;
  const cipher = await host.cipherOf(file);
  const entries = await pLimit(PARALLEL_REQUESTS).map(
    secrets,
    async ({ key, text }): Promise<[string, ConfigValue]> => [
      `${project.name}:${key}`,
      { kind: 'secure', ciphertext: await cipher.encrypt(text) },
    ],
  );
  return () => rewriteFile(path, (bytes) => withEntries(path, bytes, 'config', entries));
}
