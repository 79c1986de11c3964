// What a run of a Node.js project needs from this machine: two bundles, and the plugins that its packages name.

import type { CliContext } from '../../../cli/context.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { DYNAMIC_PACKAGE, type PluginRequirement, type StatePlugin } from '../../../model/pins.ts';
import type { RunWork } from '../../../model/runs.ts';
import { chooseContents, sendDependencies } from './dependencies.ts';
import { layOutSurvey, packSources } from './pack.ts';
import { pluginsOf } from './plugins.ts';
import { leftOutNote, refuseMisfits, warningsOf } from './remarks.ts';
import { type ProgramNeeds, requireSdk, type Survey, surveyProject } from './survey.ts';

export interface NodeNeeds {
  requirements: PluginRequirement[];
  /** The hashes of what the service has by now. Absent if the run loads no package. */
  sent?: { bundle: string; dependencies: string };
}

async function survey(context: CliContext, program: ProgramNeeds): Promise<Survey> {
  return surveyProject(await context.project(), program, (await context.client()).info.platform, context.home);
}

export async function prepareNode(
  context: CliContext,
  program: ProgramNeeds,
  kind: RunWork['kind'],
  statePlugins: StatePlugin[],
): Promise<NodeNeeds> {
  const loadsPackages =
    kind === 'up' ||
    (kind !== 'validate' &&
      (statePlugins.some((each) => each.package === DYNAMIC_PACKAGE) ||
        program.requirements.some(({ path }) => path !== undefined)));
  if (!loadsPackages) return { requirements: await pluginsIfSound(context, program) };

  const { home, output } = context;
  const client = await context.client();
  const listedAtMs = Date.now();
  const found = await survey(context, program);
  const { requirements, warnings } = pluginsOf(found.packages, program.requirements);
  if (kind === 'up') {
    requireSdk(found);
    refuseMisfits(found, client.info.platform);
    for (const warning of [...warningsOf(found), ...warnings]) output.report(warning);
    const note = leftOutNote(found);
    if (note) output.note(note);
  }
  const layout = layOutSurvey(found);
  const contents = chooseContents(found, layout.places);
  const { sha256, bytes } = packSources(found, layout);
  const [dependencies] = await Promise.all([
    sendDependencies({ client, home, note: (text) => output.note(text) }, { root: found.root, contents, listedAtMs }),
    client.upload('bundle', sha256, bytes),
  ]);
  return { requirements, sent: { bundle: sha256, dependencies } };
}

/** A stack can be destroyed or mended whatever has become of its packages: the state names its plugins too. */
async function pluginsIfSound(context: CliContext, program: ProgramNeeds): Promise<PluginRequirement[]> {
  try {
    return pluginsOf((await survey(context, program)).packages, program.requirements).requirements;
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

/** The project file's requirements and those of the packages, for `updraft plugin install`. */
export async function allRequirements(
  context: CliContext,
  program: ProgramNeeds,
  mustBeInstalled: boolean,
): Promise<PluginRequirement[]> {
  const found = await survey(context, program);
  if (mustBeInstalled) requireSdk(found);
  const { requirements, warnings } = pluginsOf(found.packages, program.requirements);
  for (const warning of warnings) context.output.report(warning);
  return [...program.requirements, ...requirements];
}
