// `stack import` of a Terraform or OpenTofu state: a deployment to import, and a program to go with it.
import { resolve } from 'node:path';
import type { CliContext } from '../../cli/context.ts';
import { withPlugins } from '../../cli/plugins.ts';
import type { TerraformImportFlags } from '../../cli/terraform/flags.ts';
import { configOnlyProgram } from '../../languages/load.ts';
import { lockPath, readLock, updateLock } from '../../languages/project/lock-file.ts';
import { shortConfigKey } from '../../languages/yaml/read-config.ts';
import { TERRAFORM_BUILTIN } from '../../model/builtin.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import type { ValueMap } from '../../model/values.ts';
import type { Lock } from '../../plugins/lock.ts';
import { type Block, orderedBlocks } from './blocks.ts';
import { Layout, type ProviderConfiguration } from './layout.ts';
import { importNotes } from './notes.ts';
import { type Objects, readObjects } from './objects.ts';
import { type LocalPlugin, lockedVersions, pinProviders } from './plugins.ts';
import { openTarget, sealSecrets, type Target, writeProgram, writeRequirements } from './project.ts';
import { configuredSettings, evidentSettings } from './settings.ts';
import { readStateFile } from './state-file.ts';
import { translate } from './translate.ts';

export { isTerraformState } from './state-file.ts';

function consultProviders(
  context: CliContext,
  flags: TerraformImportFlags,
  { target, lock, blocks, layout }: { target: Target; lock: Lock; blocks: Block[]; layout: Layout },
): Promise<{ plugins: LocalPlugin[]; objects: Objects }> {
  const sources = new Map([...layout.providers.values()].map((provider) => [provider.package, provider.source]));
  sources.delete(TERRAFORM_BUILTIN);
  const requirements = target.files ? configOnlyProgram(target.files).requirements : [];
  const wanted = { sources, requirements, lock, versions: lockedVersions(context, flags) };
  return withPlugins(context, { root: target.root, pluginDir: flags.pluginDir }, async (session) => {
    const plugins = await pinProviders(session, wanted);
    return { plugins, objects: await readObjects(session, plugins, { blocks, layout }) };
  });
}

/** The deployment's secrets are open. Nothing is written to the project until `afterImport`. */
export async function convertTerraformState(
  context: CliContext,
  data: unknown,
  flags: TerraformImportFlags,
): Promise<{ deployment: Deployment; afterImport(): Promise<void> }> {
  const state = readStateFile(data);
  const blocks = orderedBlocks(state);
  const target = await openTarget(context);
  const { stack, root, stackFile } = target;
  const layout = new Layout(stack, blocks, target.declared);
  const lock = await readLock(lockPath(root));
  const { plugins, objects } = await consultProviders(context, flags, { target, lock, blocks, layout });
  const pins = plugins.map(({ pin }) => pin);
  const settingsOf = (provider: ProviderConfiguration): ValueMap =>
    provider.explicit ? evidentSettings(provider, objects) : configuredSettings(provider, objects, target);
  const { deployment, program, secrets, constantOutputs } = translate({
    stack,
    layout,
    states: objects.states,
    pins: new Map(pins.map((pin) => [pin.package, pin])),
    settingsOf,
    outputs: state.outputs,
    secretTexts: objects.secrecy.textsOf(blocks),
    configured: new Set(Object.keys(stackFile.file.config).map((key) => shortConfigKey(key, stack.project))),
    now: new Date(),
  });
  const writeSecrets = await sealSecrets(context, target, secrets);

  async function afterImport(): Promise<void> {
    const entries = Object.fromEntries(plugins.map(({ pin, entry }) => [pin.package, entry]));
    await writeSecrets();
    const programFile = writeProgram(target, program);
    if (!target.hasProgram || !target.files) await writeRequirements(target, pins);
    await updateLock(lockPath(root), lock, { ...lock, ...entries });
    const stateFile = flags.file && resolve(context.cwd, flags.file);
    const written = { stateFile, programFile, secretCount: secrets.length, constantOutputs };
    context.output.note(importNotes({ target, blocks, layout, objects, plugins, settingsOf, ...written }));
  }
  return { deployment, afterImport };
}
