// Pins all of a project's plugins, and keeps its lock file.

import { lockPath, readLock, updateLock } from '../../languages/project/lock-file.ts';
import { localPackageName } from '../../model/names.ts';
import type { Pin, PluginRequirement, StatePlugin } from '../../model/pins.ts';
import { own } from '../../model/values.ts';
import { LOCK_FILE, type Lock, type LockEntry } from '../../plugins/lock.ts';
import { gathering, mergeNeeds, type Need } from '../../plugins/needs.ts';
import { pinOwnPlugin } from '../../plugins/own.ts';
import { type LockMode, type Pinned, type PinOptions, pinPlugin } from '../../plugins/pinning.ts';
import type { PluginSession } from '../plugins.ts';

export interface ProjectPins {
  root: string;
  requirements: PluginRequirement[];
  statePlugins: StatePlugin[];
  mode: LockMode;
  platforms: PinOptions['platforms'];
  /** Changes what is asked of a package before it is pinned. */
  amend?: (need: Need) => Need;
  /** Whether a lock entry that nothing here asks for is kept. By default all are. */
  keeps?: (packageName: string) => boolean;
}

/** A project's own plugin has only its pin. */
export type PinnedPlugin = { pin: Pin } & Partial<Pinned>;

export const pinOf = (packageName: string, { source, version, sha256 }: LockEntry): Pin => ({
  package: packageName,
  source,
  version,
  artifact: { kind: 'store', sha256 },
});

export async function pinProject(session: PluginSession, project: ProjectPins): Promise<PinnedPlugin[]> {
  const { root, requirements, statePlugins, mode, platforms, amend = (need) => need, keeps = () => true } = project;
  const lock = await readLock(lockPath(root));
  const needs = await mergeNeeds({ requirements, statePlugins, lock, defaultHost: session.sources.defaultHost });
  const plugins = await gathering(needs.map(amend), async (need): Promise<PinnedPlugin> => {
    if (need.folders.length > 0) return { pin: await pinOwnPlugin(root, need) };
    const pinned = await pinPlugin(need, own(lock, need.package), await session.pinOptions(need, mode, platforms));
    return { pin: pinOf(need.package, pinned.entry), ...pinned };
  });
  const entries: Lock = Object.fromEntries(plugins.flatMap(({ pin, entry }) => (entry ? [[pin.package, entry]] : [])));
  const next = { ...Object.fromEntries(Object.entries(lock).filter(([name]) => keeps(name))), ...entries };
  if (mode !== 'frozen' && (await updateLock(lockPath(root), lock, next))) {
    const moved = Object.entries(entries).filter(([name, { version }]) => own(lock, name)?.version !== version);
    const list = moved.map(([name, { version }]) => `${localPackageName(name)} ${version}`).join(', ');
    session.watcher.note(`${list ? `Pinned ${list} in` : 'Updated'} ${LOCK_FILE}. Commit that file.`);
  }
  return plugins;
}
