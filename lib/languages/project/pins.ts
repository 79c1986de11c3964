import { UserError } from '../../model/diagnostics.ts';
import { localPackageName } from '../../model/names.ts';
import { hasVersions, type Pin, type PluginRequirement, type StatePlugin } from '../../model/pins.ts';
import { own } from '../../model/values.ts';
import { exactVersion } from '../../plugins/choose-version.ts';
import {
  type AddedVersion,
  addedIn,
  entryOfVersion,
  LOCK_FILE,
  type Lock,
  type LockEntry,
  packageOfKey,
  versionKey,
} from '../../plugins/lock.ts';
import { displayName } from '../../plugins/names.ts';
import { type Demand, errorAt, mapCollectingErrors, mergeNeeds, type Need } from '../../plugins/needs.ts';
import { type OtherVersion, otherVersions } from '../../plugins/other-versions.ts';
import { parameterisedPins, withoutParameterised } from '../../plugins/parameterised.ts';
import { type LockMode, type Pinned, type PinOptions, pinPlugin } from '../../plugins/pinning.ts';
import { pinOwnPlugin } from '../../plugins/project-plugins.ts';
import { type PluginWorkspace, pinOf } from '../../plugins/workspace.ts';

import { lockPath, readLock, updateLock } from './lock-file.ts';

/** Holds a download to the hashes in `.terraform.lock.hcl`. A copy that came from no archive cannot be compared. */
function checkArchive(need: Need, { copy }: Pinned, requirements: PluginRequirement[]): void {
  for (const { package: name, archives, range } of requirements) {
    if (name !== need.package || archives?.source !== copy.source || !copy.archive) continue;
    if (archives.sha256.length === 0 || archives.sha256.includes(copy.archive)) continue;
    throw errorAt(
      range,
      `The download of ${displayName(need.plugin)} matches none of the hashes in .terraform.lock.hcl`,
      `Its archive has SHA-256 ${copy.archive}. It was not run. To trust it, delete the provider's block from that file.`,
    );
  }
}

export interface ProjectPins {
  root: string;
  requirements: PluginRequirement[];
  statePlugins: StatePlugin[];
  mode: LockMode;
  platforms: PinOptions['platforms'];
  /** Changes what is asked of a package before it is pinned. */
  amend?: (need: Need) => Need;
  /** Whether a lock entry that nothing here asks for is kept. By default all are. */
  keeps?: (key: string, entry: LockEntry) => boolean;
  /** Whether a version that the lock file has added is pinned too. By default none is. */
  takesAdded?: (added: AddedVersion) => boolean;
  /** Versions to add to the lock file. */
  adds?: AddedVersion[];
}

/** A plugin that the project itself contains has only a pin, with no lock entry and no installed copy. */
export type PinnedPlugin = { pin: Pin } & Partial<Pinned>;

/** A plugin with the key of its lock entry. */
type Keyed = PinnedPlugin & { key: string };

class Pinner {
  constructor(
    readonly workspace: PluginWorkspace,
    readonly project: ProjectPins,
    readonly demand: Demand & { added: AddedVersion[] },
  ) {}

  /** Without `hasMain`, the package has only versions that were added. */
  async pinPackage(need: Need, hasMain: boolean): Promise<Keyed[]> {
    const { lock } = this.demand;
    const wanted = need.inProgram ? exactVersion(need) : need.floor;
    const locked = (wanted && entryOfVersion(lock, need.package, wanted)) || own(lock, need.package);
    // A version that only the state needs stays under the key that it has.
    const isBeside = !need.inProgram && locked && locked !== own(lock, need.package);
    const key = isBeside ? versionKey(need.package, locked.version) : need.package;
    const main = hasMain ? [await this.#pin(key, need, locked, this.project.mode)] : [];
    const others = otherVersions(need, main[0]?.pin.version, this.demand);
    return [...main, ...(await mapCollectingErrors(others, (other) => this.#pinOther(other))).flat()];
  }

  async #pinOther({ version, need, without }: OtherVersion): Promise<Keyed[]> {
    const mode = this.project.mode === 'upgrade' ? 'install' : this.project.mode;
    const locked = entryOfVersion(this.demand.lock, need.package, version);
    try {
      return [await this.#pin(versionKey(need.package, version), need, locked, mode)];
    } catch (error) {
      if (without === 'fails' || !(error instanceof UserError)) throw error;
      const summary = `${need.package} ${version} is not pinned, so a resource that asks for it will fail`;
      if (without === 'warns') this.workspace.watcher.warn(summary, error.message);
      return [];
    }
  }

  async #pin(key: string, need: Need, locked: LockEntry | undefined, mode: LockMode): Promise<Keyed> {
    const { root, platforms, requirements } = this.project;
    if (need.folders.length > 0) return { key, pin: await pinOwnPlugin(root, need) };
    const pinned = await pinPlugin(need, locked, await this.workspace.pinOptions(need, mode, platforms));
    checkArchive(need, pinned, requirements);
    const { added: _added, ...entry } = pinned.entry;
    const isAdded = [...this.demand.added, ...addedIn(this.demand.lock)].some(
      (each) => each.package === need.package && each.version === entry.version,
    );
    return {
      key,
      pin: pinOf(need.package, entry),
      copy: pinned.copy,
      entry: isAdded ? { ...entry, added: true } : entry,
    };
  }
}

/** The first pin of each package is its main one. */
export async function pinProject(workspace: PluginWorkspace, project: ProjectPins): Promise<PinnedPlugin[]> {
  const { root, statePlugins, mode, amend = (need) => need, takesAdded = () => false, adds = [] } = project;
  const lock = await readLock(lockPath(root));
  const requirements = withoutParameterised(project.requirements);
  const added = [...adds, ...addedIn(lock).filter(takesAdded)];
  const demand = { requirements, statePlugins, lock, added, defaultHost: workspace.sources.defaultHost };
  const needs = (await mergeNeeds(demand)).map(amend);
  const onlyAdded = await mergeNeeds({
    lock,
    statePlugins: [],
    requirements: added.flatMap(({ package: name }) =>
      needs.some((need) => need.package === name) ? [] : { package: name },
    ),
  });
  const pinner = new Pinner(workspace, project, demand);
  const pinPackage = (need: Need): Promise<Keyed[]> => pinner.pinPackage(need, needs.includes(need));
  const plugins = (await mapCollectingErrors([...needs, ...onlyAdded], pinPackage)).flat();
  const next = nextLock(lock, plugins, project.keeps);
  if (mode !== 'frozen' && (await updateLock(lockPath(root), lock, next))) {
    const fresh = plugins.filter(({ pin, entry }) => entry && !entryOfVersion(lock, pin.package, pin.version));
    const list = fresh.map(({ pin }) => `${localPackageName(pin.package)} ${pin.version}`).join(', ');
    workspace.watcher.note(`${list ? `Pinned ${list} in` : 'Updated'} ${LOCK_FILE}. Commit that file.`);
  }
  const parameterised = parameterisedPins(
    requirements,
    plugins.map(({ pin }) => pin),
  );
  return [...parameterised.map((pin) => ({ pin })), ...plugins.map(({ key: _key, ...plugin }) => plugin)];
}

/** Each version has one entry. That of a former main pin moves to the key of its version, if it is to be kept there. */
function nextLock(lock: Lock, plugins: Keyed[], keeps: ProjectPins['keeps']): Lock {
  const next = new Map(plugins.flatMap(({ key, entry }) => (entry ? [[key, entry]] : [])));
  for (const [key, entry] of Object.entries(lock)) {
    const name = packageOfKey(key);
    const ofVersion = versionKey(name, entry.version);
    const beside = key === name && !next.has(name) ? next.get(ofVersion) : undefined;
    if (beside) {
      next.delete(ofVersion);
      next.set(name, beside);
    }
    if ([name, ofVersion].some((each) => next.get(each)?.version === entry.version)) continue;
    if (!next.has(key)) {
      if (keeps?.(key, entry) ?? true) next.set(key, entry);
    } else if (hasVersions(name) && (keeps?.(ofVersion, entry) ?? entry.added)) next.set(ofVersion, entry);
  }
  return Object.fromEntries(next);
}
