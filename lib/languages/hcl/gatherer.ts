// Gathers an HCL program on the user's machine: its variables, its modules, and the files that it uses.
import { sha256Of } from '../../encoding/hashes.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { Problems } from '../project/places.ts';
import type { Gathered, Gatherer, GatherHost, GatherRequest, GivenVariables } from '../roles.ts';
import type { RootInputs } from './config/configuration.ts';
import type { Module } from './config/declarations.ts';
import { type Contents, packTree, pathsUsedIn } from './gather/bundle.ts';
import { DiskTree } from './gather/disk-tree.ts';
import { foreignStateOf } from './gather/foreign-state.ts';
import { formerHomeOf } from './gather/former-home.ts';
import { outlineOf } from './gather/outline.ts';
import { findUsedPaths } from './gather/used-paths.ts';
import { inputsFromConfig } from './inputs/config.ts';
import { readGivenVariables } from './inputs/given.ts';
import { hostFiles } from './inputs/host-files.ts';
import { EarlyScope } from './modules/early-scope.ts';
import { installModules } from './modules/install.ts';
import { MODULE_LIST } from './modules/installed.ts';
import { ModuleReader } from './modules/reader.ts';
import { everyModule, rootOf } from './modules/walk.ts';
import { DYNAMIC } from './values/types.ts';
import { unknownVal } from './values/value.ts';

/** The CLI is told only the keys that events have set, so their values are unknown here. The run reports bad config. */
function earlyInputs(
  module: Module,
  given: GivenVariables,
  { stack, config, shared, heldKeys }: GatherRequest,
): RootInputs {
  const all = [...given.ambient, ...given.flagged, ...given.ephemeral];
  const values = Object.fromEntries(all.map(({ name, value }) => [`${stack.project}:${name}`, value]));
  const inputs = inputsFromConfig(module, { stack, config: { ...shared, ...config, ...values } }, new Problems());
  for (const name of module.variables.keys()) {
    if (heldKeys.includes(`${stack.project}:${name}`))
      inputs.variables.set(name, { value: unknownVal(DYNAMIC), place: undefined });
  }
  return inputs;
}

async function gather(host: GatherHost, request: GatherRequest): Promise<Gathered> {
  const tree = new DiskTree(host.root);
  const reader = ModuleReader.of(tree);
  const problems = new Problems();
  const root = rootOf(reader, problems);
  const {
    warnings,
    files: variableFiles,
    ...variables
  } = readGivenVariables(root.module, {
    ...host,
    flags: request.variableFlags,
    isInConfig: (name) => Object.hasOwn(request.config, `${request.stack.project}:${name}`),
    // A root module with a mistake may seem to lack variables that it has.
    isDeclarationSound: !problems.failed,
  });
  for (const warning of warnings) host.report(warning);
  const scopeOf = (): EarlyScope =>
    EarlyScope.ofRoot(root, earlyInputs(root.module, variables, request), hostFiles(tree));

  const modules = await installModules(host, request.lockMode, { tree, reader, root: scopeOf(), problems });
  const list = JSON.stringify({ v: FORMAT_VERSION, modules });
  tree.add(MODULE_LIST, Buffer.from(list));
  const folders = [...new Set([...everyModule(root)].map(({ path }) => path))];
  tree.placeUnder(folders);
  const moduleFiles = folders.flatMap((folder) => reader.filesIn(folder));
  const contentsWith = (named: string[]): Contents => ({
    home: host.home,
    folders,
    moduleFiles,
    variableFiles,
    variables: root.module.variables,
    named,
    ...findUsedPaths(scopeOf()),
  });

  return {
    files: { ...host.files, tree: () => tree },
    errors: problems.failed ? problems.diagnostics() : [],
    variables,
    foreignState: () => foreignStateOf(host.root, root.module, request),
    pack: (named, withModes) => packTree(tree, contentsWith(named), withModes),
    pathsUsed: (named) => pathsUsedIn(tree, contentsWith(named)),
    outline: () => outlineOf(scopeOf()),
    formerHome: (file) =>
      formerHomeOf(
        host,
        request,
        { scope: scopeOf(), texts: moduleFiles.flatMap((path) => tree.read(path) ?? []) },
        file,
      ),
    hashSources: () =>
      sha256Of(JSON.stringify([list, moduleFiles.map((path) => [path, sha256Of(tree.read(path) ?? '')])])),
  };
}

function isSensitive(root: string, name: string): boolean {
  const variable = rootOf(ModuleReader.of(new DiskTree(root)), new Problems()).module.variables.get(name);
  return Boolean(variable?.sensitive || variable?.ephemeral);
}

function givenUnasked(root: string, environment: NodeJS.ProcessEnv): string[] {
  const { module } = rootOf(ModuleReader.of(new DiskTree(root)), new Problems());
  const sources = { root, cwd: root, environment, flags: [], isInConfig: () => false, isDeclarationSound: false };
  const { ambient, ephemeral } = readGivenVariables(module, sources);
  return [...ambient, ...ephemeral].map(({ name }) => name);
}

export const gatherer: Gatherer = { gather, isSensitive, givenUnasked };
