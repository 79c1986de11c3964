// Converts a Terraform or OpenTofu state for `stack import`: into a state of ours, and a YAML program that goes with
// it.
import { resolve } from 'node:path';
import { configOnlyProgram } from '../../languages/load.ts';
import { lockPath, readLock, updateLock } from '../../languages/project/lock-file.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import { shortConfigKey } from '../../model/config.ts';
import { TERRAFORM_BUILTIN } from '../../model/names.ts';
import type { ValueMap } from '../../model/values.ts';
import type { Lock } from '../../plugins/lock.ts';
import { type Block, orderedBlocks } from './blocks.ts';
import { Layout, type ProviderConfiguration } from './layout.ts';
import { importNotes } from './notes.ts';
import { type Objects, readObjects } from './objects.ts';
import { type LocalPlugin, lockedVersions, pinProviders } from './plugins.ts';
import { type ImportHost, openTarget, sealSecrets, type Target, writeProgram, writeRequirements } from './project.ts';
import { configuredSettings, evidentSettings } from './settings.ts';
import { readStateFile } from './state-file.ts';
import { translate } from './translate.ts';

function consultProviders(
  host: ImportHost,
  { target, lock, blocks, layout }: { target: Target; lock: Lock; blocks: Block[]; layout: Layout },
): Promise<{ plugins: LocalPlugin[]; objects: Objects }> {
  const sources = new Map([...layout.providers.values()].map((provider) => [provider.package, provider.source]));
  sources.delete(TERRAFORM_BUILTIN);
  const requirements = target.files ? configOnlyProgram(target.files).requirements : [];
  const wanted = { sources, requirements, lock, versions: lockedVersions(host) };
  return host.withPlugins(target.root, async (workspace) => {
    const plugins = await pinProviders(workspace, wanted);
    return { plugins, objects: await readObjects(workspace, plugins, { blocks, layout }) };
  });
}

/**
 * The secrets in the returned state are in clear. Nothing is written to the project until `afterImport`, which returns
 * the notes to show the user.
 */
export async function convertTerraformState(
  host: ImportHost,
  data: unknown,
): Promise<{ deployment: Deployment; afterImport(): Promise<string> }> {
  const state = readStateFile(data);
  const blocks = orderedBlocks(state);
  const target = await openTarget(host);
  const { stack, root, stackFile } = target;
  const layout = new Layout(stack, blocks, target.declared);
  const lock = await readLock(lockPath(root));
  const { plugins, objects } = await consultProviders(host, { target, lock, blocks, layout });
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
  const writeSecrets = await sealSecrets(host, target, secrets);

  async function afterImport(): Promise<string> {
    const entries = Object.fromEntries(plugins.map(({ pin, entry }) => [pin.package, entry]));
    await writeSecrets();
    const programFile = writeProgram(target, program);
    if (!target.hasProgram || !target.files) await writeRequirements(target, pins);
    await updateLock(lockPath(root), lock, { ...lock, ...entries });
    const stateFile = host.file && resolve(host.cwd, host.file);
    const written = { stateFile, programFile, secretCount: secrets.length, constantOutputs };
    return importNotes({ target, blocks, layout, objects, plugins, settingsOf, ...written });
  }
  return { deployment, afterImport };
}
