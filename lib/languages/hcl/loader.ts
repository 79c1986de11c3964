// Loads an HCL program: reads its tree of modules into a configuration, which each pass of a run evaluates afresh.

import { sourceTreeOf } from '../../bundles/source-tree.ts';
import { errorDiagnostic } from '../../model/diagnostics.ts';
import type { Program, ProgramSource } from '../../model/program.ts';
import { Problems } from '../project/places.ts';
import type { Settings } from '../project/settings.ts';
import { quote } from '../project/suggestions.ts';
import type { Loader, RuntimeProgram } from '../roles.ts';
import type { Configuration } from './config/configuration.ts';
import { outlineForPolicies } from './gather/outline.ts';
import { configKeysOf, inputsFromConfig } from './inputs/config.ts';
import { hostFiles } from './inputs/host-files.ts';
import { withRelativePaths } from './inputs/relative-paths.ts';
import { EarlyScope } from './modules/early-scope.ts';
import { loadInstalled, refuseChangedSources } from './modules/installed.ts';
import { requireProviders } from './modules/providers.ts';
import { ModuleReader } from './modules/reader.ts';
import { everyModule } from './modules/walk.ts';
import { createProgram, wantedTypesOf } from './program/program.ts';

const NO_FILES = errorDiagnostic(
  'The project has no .tf file',
  'Restore its files. To delete all that the stack has, run `updraft destroy`.',
);

const UNUSED_KEYS: Record<string, string> = {
  main: 'Put the project file in the folder of the root module.',
  config: 'Declare a `variable` in a .tf file. A stack file can then set it.',
};

function refuseOtherKeys({ root, programFields, problems }: Settings): void {
  for (const entry of root.entries.values()) {
    const isYaml = Object.hasOwn(programFields, entry.key);
    if (!isYaml && !Object.hasOwn(UNUSED_KEYS, entry.key)) continue;
    const detail = isYaml ? 'It belongs to a YAML program. Write it in a .tf file.' : UNUSED_KEYS[entry.key];
    problems.error(entry, `An HCL project takes no ${quote(entry.key)} in ${root.file.name}`, detail);
  }
}

/** An ephemeral setting has no stored value to fall back on, so then even a plugin's functions may be needed. */
function consultedPackages(root: Configuration['root'], wantedTypes: ProgramSource['wantedTypes']): string[] {
  const hasEphemerals = [...everyModule(root)].some(
    ({ module }) =>
      [...module.variables.values()].some(({ ephemeral }) => ephemeral) ||
      [...module.resources.values()].some(({ mode }) => mode === 'ephemeral'),
  );
  return Object.entries(wantedTypes).flatMap(([name, { functions }]) =>
    hasEphemerals || functions.length > 0 ? name : [],
  );
}

function load(settings: Settings): RuntimeProgram {
  const { project, problems, findings } = settings;
  refuseOtherKeys(settings);
  const reader = ModuleReader.of(sourceTreeOf(settings.files));
  const { root, hasComputedSource } = loadInstalled(reader, problems);
  const packages = requireProviders(root, reader.tree, settings.plugins);
  findings.include(problems);
  // An unreadable program never starts, so this is the only chance to show its other mistakes.
  if (problems.failed) problems.include(findings);
  problems.throwIfFailed();
  const configuration: Configuration = {
    root,
    packages,
    files: hostFiles(reader.tree),
    findings,
    inputs(context, mistakes) {
      const inputs = inputsFromConfig(root.module, context, mistakes);
      if (hasComputedSource) refuseChangedSources(reader, inputs, mistakes);
      return inputs;
    },
  };
  const wantedTypes = wantedTypesOf(configuration);
  return {
    order: 'graph',
    wantedTypes,
    blank: reader.hasFiles('.') ? undefined : NO_FILES,
    hasProvisioners: [...everyModule(root)].some(({ module }) =>
      [...module.resources.values(), ...module.removed].some(({ provisioners }) => provisioners.length > 0),
    ),
    consulted: consultedPackages(root, wantedTypes),
    paths: [],
    configUse: () => ({ project: project.name, keys: configKeysOf(root.module, project.name) }),
    readsConfig: () => [...configKeysOf(root.module, project.name), 'pulumi:'],
    instantiate: (context) => withRelativePaths(createProgram(configuration, context), reader.tree.cwd),
    outline: (context) =>
      outlineForPolicies(
        EarlyScope.ofRoot(root, inputsFromConfig(root.module, context, new Problems()), configuration.files),
      ),
  };
}

/** Every provider of an HCL stack is explicit, and one that the program does not register keeps its stored settings. */
const NOTHING: Program = {
  start: () => [{ kind: 'done' }],
  answer: () => [],
  providerConfig: () => ({}),
  foresee: () => undefined,
};

const loadConfigOnly = (): ProgramSource => ({
  order: 'graph',
  wantedTypes: {},
  readsConfig: () => [],
  instantiate: () => NOTHING,
});

export const loader: Loader = { load, loadConfigOnly };
