// What a run of a Python project needs from the user's machine: two bundles, the interpreter, and the plugins that its
// packages name. The first bundle holds what people edit. The second holds the wheels for the service's platform.
import { dirname, join, posix } from 'node:path';
import { needsModes, packedText, packFiles } from '../../bundles/pack.ts';
import { SITE_PACKAGES } from '../../bundles/paths.ts';
import { compareText } from '../../display/text.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_WHEELS_BYTES } from '../../model/limits.ts';
import type { PluginRequirement } from '../../model/pins.ts';
import { checkLimits, loadsPackages, type PackageFiles, sendPackages } from '../code/dependencies.ts';
import { noteOfLeftOut } from '../code/remarks.ts';
import type { Packed, Packer, PackHost, ProgramNeeds } from '../roles.ts';
import { labelOf } from './pack/distributions.ts';
import { pluginsOf } from './pack/plugins.ts';
import { refuseMisfits, requireSdk, warningsOf } from './pack/remarks.ts';
import { readRequirements } from './pack/requirements.ts';
import { type Survey, surveyProject } from './pack/survey.ts';

export const packer: Packer = { pack, pathsUsed, findPlugins };

async function pack(host: PackHost, program: ProgramNeeds, run: Parameters<Packer['pack']>[2]): Promise<Packed> {
  // The state and the lock file name the plugins of any other run, so it needs neither uv nor an index.
  if (!loadsPackages(program, run)) return { requirements: [] };

  const found = await surveyProject(host, program);
  const { project, sources, installation } = found;
  requireSdk(found);
  refuseMisfits(found);
  if (run.kind === 'up') {
    for (const warning of warningsOf(host, found)) host.report(warning);
    const note = noteOfLeftOut(sources.gaps.leftOut.filter(({ path }) => !path.endsWith('.pyi')));
    if (note) host.note(note);
  }
  const requirements = pluginsOf(found, program.requirements);
  const packages = contentsOf(found);
  checkLimits(
    packages,
    'Remove what the program does not import, or name it in .updraftignore as site-packages/NAME.',
    MAX_WHEELS_BYTES,
  );
  const withModes = needsModes([...program.requirements, ...requirements]);
  const { sha256, bytes } = packFiles(sources.files, [], { ...sources.gaps, withModes });
  const fingerprint = sha256Of(
    JSON.stringify([installation.id, packages.map(({ label }) => label), sources.importPath]),
  );
  const [dependencies] = await Promise.all([
    sendPackages(host, { root: project.root, packages, fingerprint, isSettled: true }),
    host.uploadBundle(sha256, bytes),
  ]);
  return { requirements, sent: { bundle: sha256, dependencies } };
}

async function pathsUsed(host: PackHost, program: ProgramNeeds): Promise<string[]> {
  const { project, sources, packages } = await surveyProject(host, program);
  const { root, list, pyproject = list } = project;
  const included = list.endsWith('.txt') ? readRequirements(root, [list], host.environment).files : [];
  const owners = [dirname(list), ...packages.flatMap(({ editable }) => editable?.folder ?? [])];
  return [...sources.locations, list, pyproject, ...included, ...owners.map((each) => join(each, 'pyproject.toml'))];
}

/** The packages, with a `.pth` file that leads to the code of the editable ones. */
function contentsOf({ packages, sources }: Survey): PackageFiles[] {
  const lines = sources.importPath.map((place) => `${posix.relative(`/${SITE_PACKAGES}`, `/${place}`)}\n`);
  const paths = lines.length > 0 ? [packedText(`${SITE_PACKAGES}/updraft.pth`, lines.join(''))] : [];
  // Packages of one namespace may each list the same file.
  const seen = new Set<string>();
  return packages
    .toSorted((left, right) => compareText(left.name, right.name))
    .map((each, index) => ({
      label: labelOf(each),
      files: [...each.files.filter(({ path }) => !seen.has(path) && seen.add(path)), ...(index === 0 ? paths : [])],
    }));
}

async function findPlugins(
  host: PackHost,
  program: ProgramNeeds,
  mustBeInstalled: boolean,
): Promise<PluginRequirement[]> {
  try {
    const found = await surveyProject(host, program);
    requireSdk(found);
    return pluginsOf(found, program.requirements);
  } catch (error) {
    if (mustBeInstalled || !(error instanceof UserError)) throw error;
    return [];
  }
}
