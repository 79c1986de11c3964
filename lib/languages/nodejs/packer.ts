// What a run of a Node.js project needs from the user's machine: two bundles, and the plugins that its packages name.
// The first bundle holds what people edit. The second holds the installed packages, and seldom changes.
import { join } from 'node:path';
import { needsModes } from '../../bundles/pack.ts';
import { foldersUp } from '../../bundles/paths.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { PluginRequirement } from '../../model/pins.ts';
import { loadsPackages } from '../code/dependencies.ts';
import type { Packed, Packer, PackHost, ProgramNeeds } from '../roles.ts';
import { chooseContents, sendDependencies } from './pack/dependencies.ts';
import { layOut, packSources } from './pack/layout.ts';
import { pluginsOf } from './pack/plugins.ts';
import { leftOutNote, refuseMisfits, warningsOf } from './pack/remarks.ts';
import { requireSdk, surveyProject } from './pack/survey.ts';

export const packer: Packer = { pack, pathsUsed, findPlugins };

/** In a workspace these lie above the project. */
const INSTALLER_FILES = [
  ...['package.json', 'package-lock.json', 'npm-shrinkwrap.json', 'yarn.lock'],
  ...['pnpm-lock.yaml', 'pnpm-workspace.yaml', 'bun.lock', 'bun.lockb'],
];

async function pack(
  host: PackHost,
  program: ProgramNeeds,
  { kind, statePlugins }: Parameters<Packer['pack']>[2],
): Promise<Packed> {
  if (!loadsPackages(program, { kind, statePlugins })) return { requirements: pluginsIfSound(host, program) };

  const listedAtMs = Date.now();
  const found = surveyProject(host, program);
  const requirements = pluginsOf(found.loaded, program.requirements);
  if (kind === 'up') {
    requireSdk(found);
    refuseMisfits(found, host.platform);
    for (const warning of warningsOf(found)) host.report(warning);
    const note = leftOutNote(found);
    if (note) host.note(note);
  }
  const layout = layOut(found);
  const contents = chooseContents(found, layout.places);
  const { sha256, bytes } = packSources(found, layout, needsModes([...program.requirements, ...requirements]));
  const [dependencies] = await Promise.all([
    sendDependencies(host, { root: found.root, contents, listedAtMs }),
    host.uploadBundle(sha256, bytes),
  ]);
  return { requirements, sent: { bundle: sha256, dependencies } };
}

async function pathsUsed(host: PackHost, program: ProgramNeeds): Promise<string[]> {
  const found = surveyProject(host, program);
  // Until the packages are installed, nothing leads to those of the workspace.
  requireSdk(found);
  const parts = [{ folder: found.root, sources: found.sources }, ...found.packages];
  return [
    ...parts.flatMap(({ folder, sources }) => [...(sources?.files.keys() ?? [])].map((path) => join(folder, path))),
    ...found.tsconfigs,
    ...foldersUp(found.root).flatMap((folder) => INSTALLER_FILES.map((name) => join(folder, name))),
  ];
}

/** A broken package must not stop a destroy or a repair, and the state names the stack's plugins too. */
function pluginsIfSound(host: PackHost, program: ProgramNeeds): PluginRequirement[] {
  try {
    return pluginsOf(surveyProject(host, program).loaded, program.requirements);
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

function findPlugins(host: PackHost, program: ProgramNeeds, mustBeInstalled: boolean): PluginRequirement[] {
  const found = surveyProject(host, program);
  if (mustBeInstalled) requireSdk(found);
  return pluginsOf(found.loaded, program.requirements);
}
