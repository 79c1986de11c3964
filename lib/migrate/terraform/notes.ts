// What the user is told after an import: what was written, and what a state cannot say.
import { basename, isAbsolute, relative } from 'node:path';
import { DirectoryTree } from '../../bundles/directory.ts';
import { plural, shellWord } from '../../display/text.ts';
import { displayType, localPackageName } from '../../model/names.ts';
import type { ValueMap } from '../../model/values.ts';
import type { Block } from './blocks.ts';
import type { Layout, ProviderConfiguration } from './layout.ts';
import type { Objects } from './objects.ts';
import { type LocalPlugin, TERRAFORM_LOCK } from './plugins.ts';
import type { Target } from './project.ts';
import { evidentSettings } from './settings.ts';

const MAX_NAMED = 5;

export interface FinishedImport {
  target: Target;
  blocks: Block[];
  layout: Layout;
  objects: Objects;
  plugins: LocalPlugin[];
  settingsOf(provider: ProviderConfiguration): ValueMap;
  /** Its path, unless it came on standard input. */
  stateFile: string | undefined;
  programFile: string;
  secretCount: number;
  constantOutputs: string[];
}

function some(names: string[], separator = ', '): string {
  const more = names.length > MAX_NAMED ? [`and ${names.length - MAX_NAMED} more`] : [];
  return [...names.slice(0, MAX_NAMED), ...more].join(separator);
}

/** A note about some things, if there are any. */
const about = (names: string[], say: (list: string) => string): string[] =>
  names.length > 0 ? [say(some([...new Set(names)]))] : [];

function providerNotes({ layout, objects, settingsOf, programFile }: FinishedImport): string[] {
  return [...layout.providers.values()].flatMap((provider) => {
    const name = localPackageName(provider.package);
    if (Object.keys(objects.settings.get(provider.package)?.inputs ?? {}).length === 0) return [];
    if (provider.explicit)
      return `Copy the settings of ${provider.address} into the properties of ${provider.key} in ${programFile}.`;
    if (Object.keys(settingsOf(provider)).length > 0) return [];
    const [[key, value] = ['KEY', 'VALUE']] = Object.entries(evidentSettings(provider, objects));
    return `If you had a provider "${name}" block, set each of its settings: \`updraft config set ${name}:${key} ${shellWord(value)}\`.`;
  });
}

function resourceNotes({ blocks, layout, objects }: FinishedImport): string[] {
  const { instances } = layout;
  const addresses = (test: (instance: (typeof instances)[number]) => unknown): string[] =>
    instances.filter(test).map(({ address }) => address);
  const isLocalFile = (instance: (typeof instances)[number]): boolean => {
    const filename = objects.states.get(instance)?.outputs.filename;
    return /^local_/.test(displayType(instance.type)) && typeof filename === 'string' && !isAbsolute(filename);
  };
  const objections = objects.objections.map(({ instance, text }) => `${instance.key}: ${text}`);
  return [
    ...(objections.length > 0 ? [`Complete these by hand, as their provider objects:\n${some(objections, '\n')}`] : []),
    ...(objects.leftOut.length > 0
      ? [
          `These are left out, as their provider has deprecated them or does not take them: ${objects.leftOut.join(', ')}.`,
        ]
      : []),
    ...about(
      blocks.filter(({ resource }) => resource.mode === 'data').map(({ address }) => address),
      (list) => `Data sources are not in the program, and the values that they gave are written out: ${list}.`,
    ),
    ...about(
      addresses(({ object }) => object.status === 'tainted' && !object.deposed),
      (list) => `The next \`up\` replaces what is tainted, unless you run \`updraft state untaint\`: ${list}.`,
    ),
    ...about(
      addresses(({ object }) => object.deposed),
      (list) => `The next \`up\` deletes the deposed objects of ${list}.`,
    ),
    ...about(
      addresses(({ type }) => displayType(type) === 'archive_file'),
      (list) => `archive_file cannot be used. Take ${list} out of the program, and use fn::fileArchive.`,
    ),
    ...about(
      addresses(isLocalFile),
      (list) => `Providers do not run in this folder, so they will not find the relative filename of ${list}.`,
    ),
  ];
}

/** Terraform's files that are not ignored, and so go into the project's bundle. */
function exposedFiles({ root }: Target, stateFile: string | undefined): string[] {
  const state = stateFile && relative(root, stateFile);
  return new DirectoryTree(root)
    .unignoredFiles()
    .map(({ path }) => path)
    .filter((path) => path === state || /\.tfvars(\.json)?$/.test(path));
}

export function importNotes(finished: FinishedImport): string {
  const { target, plugins, programFile, secretCount } = finished;
  const guessed = plugins
    .filter((each) => each.guessed)
    .map(({ pin }) => `${localPackageName(pin.package)} ${pin.version}`);
  const secrets = `, and ${plural(secretCount, 'encrypted secret')} to ${basename(target.stackFile.path)}`;
  const steps = [
    ...(target.hasProgram
      ? [
          `The project has a program already. Make it declare what ${programFile} does, or the next \`up\` deletes those resources.`,
        ]
      : []),
    ...providerNotes(finished),
    ...about(
      guessed,
      (list) => `No ${TERRAFORM_LOCK} named the versions of your providers, so these were chosen: ${list}.`,
    ),
    ...resourceNotes(finished),
    ...about(
      finished.constantOutputs,
      (list) => `These outputs could not be traced to a resource, and are constants: ${list}.`,
    ),
    'A state holds no credentials (`updraft env set`), ignore_changes (ignoreChanges) or prevent_destroy (protect). Add yours.',
    ...about(
      exposedFiles(target, finished.stateFile),
      (list) =>
        `Every run would upload ${list}, with any secrets in clear. Move it away, or name it in .updraftignore.`,
    ),
    'Run `updraft preview`, and stop applying this state with Terraform.',
  ];
  return [
    `Wrote a starting program to ${programFile}${secretCount > 0 ? secrets : ''}. Before you deploy it:`,
    ...steps.map((step) => `  - ${step.replaceAll('\n', '\n      ')}`),
  ].join('\n');
}
