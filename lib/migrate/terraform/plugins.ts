// Pins the providers of a Terraform state, so that they can be run on this machine. Only a provider knows which
// attributes are sensitive or computed.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { decodeText } from '../../encoding/text.ts';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import type { Pin, PluginRequirement } from '../../model/pins.ts';
import { own } from '../../model/values.ts';
import type { Lock } from '../../plugins/lock.ts';
import { hostPlatform } from '../../plugins/names.ts';
import { mapCollectingErrors, mergeNeeds } from '../../plugins/needs.ts';
import { type Pinned, pinPlugin } from '../../plugins/pinning.ts';
import { type PluginWorkspace, pinOf } from '../../plugins/workspace.ts';
import { shortSource } from './addresses.ts';
import type { ImportHost } from './project.ts';

export const TERRAFORM_LOCK = '.terraform.lock.hcl';
const LOCKED_PROVIDER = /^\s*provider\s+"([^"]+)"\s*\{[^}]*?^\s*version\s*=\s*"([^"]+)"/gm;

export interface LocalPlugin extends Pinned {
  pin: Pin;
  /** True if no lock file or requirement said which version wrote the state. */
  guessed: boolean;
}

/**
 * Maps each provider's source to the version in Terraform's lock file. Without `--terraform-lock`, that file is looked
 * for beside the state, and then in the working directory.
 */
export function lockedVersions({ cwd, file, terraformLock }: ImportHost): Map<string, string> {
  const folders = [...(file ? [dirname(resolve(cwd, file))] : []), cwd];
  const path = terraformLock
    ? resolve(cwd, terraformLock)
    : folders.map((folder) => join(folder, TERRAFORM_LOCK)).find(existsSync);
  if (!path) return new Map();
  try {
    const locked = [...decodeText(path, readFileSync(path)).matchAll(LOCKED_PROVIDER)];
    return new Map(locked.map(([, source = '', version = '']) => [shortSource(source), version]));
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`Cannot read ${path}`, messageOf(error));
  }
}

export interface Wanted {
  /** From each package to its source in the state. */
  sources: Map<string, string>;
  versions: Map<string, string>;
  /** The project's own requirements, which take precedence over Terraform's lock file. */
  requirements: PluginRequirement[];
  lock: Lock;
}

export async function pinProviders(workspace: PluginWorkspace, wanted: Wanted): Promise<LocalPlugin[]> {
  const { sources, versions, lock } = wanted;
  const declared = wanted.requirements.filter((each) => sources.has(each.package));
  const isChosen = (name: string): boolean =>
    own(lock, name) !== undefined || declared.some((each) => each.package === name && each.constraint);
  const requirements = [...sources].map(([name, source]) => ({
    package: name,
    // A source that names a host is passed in `statePlugins` instead, so that a plugin directory may supply it under
    // another host.
    source:
      source.split('/').length > 2 || declared.some((each) => each.package === name && each.source)
        ? undefined
        : source,
    constraint: isChosen(name) ? undefined : versions.get(source),
  }));
  const needs = await mergeNeeds({
    requirements: [...declared, ...requirements],
    statePlugins: [...sources].flatMap(([name, source]) =>
      source.split('/').length > 2 ? { package: name, source } : [],
    ),
    lock,
    defaultHost: workspace.sources.defaultHost,
  });
  return mapCollectingErrors(needs, async (need) => {
    const pinned = await pinPlugin(
      need,
      own(lock, need.package),
      await workspace.pinOptions(need, 'use', [hostPlatform]),
    );
    const guessed = !isChosen(need.package) && !versions.has(sources.get(need.package) ?? '');
    return { ...pinned, pin: pinOf(need.package, pinned.entry), guessed };
  });
}
