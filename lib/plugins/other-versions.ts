// The versions of a Pulumi plugin that a run needs beside its main pin: those that parts of the program ask for, those
// that the lock file has added, and those that wrote the state, which read and delete what they have made.
import { hasVersions, type PluginRequirement } from '../model/pins.ts';
import { type AddedVersion, entryOfVersion } from './lock.ts';
import { nameOf } from './names.ts';
import { askOf, type Demand, located, type Need } from './needs.ts';
import { isOlder, newestFirst, parseVersion } from './versions.ts';

export interface OtherVersion {
  version: string;
  need: Need;
  /** What becomes of the run if this version cannot be had. */
  without: 'fails' | 'warns' | 'goes on';
}

/** `main` is the package's main need, and `pinned` the version of its main pin, if it has one. The newest comes first. */
export function otherVersions(
  main: Need,
  pinned: string | undefined,
  demand: Demand & { added: AddedVersion[] },
): OtherVersion[] {
  const { package: name } = main;
  if (!hasVersions(name)) return [];
  const found = new Map<string, OtherVersion>();
  function add(version: string, asked: Partial<PluginRequirement>, without: OtherVersion['without']): OtherVersion {
    const { downloadUrl = entryOfVersion(demand.lock, name, version)?.source, range, hint } = asked;
    const plugin = downloadUrl === undefined ? main.plugin : located(range, () => nameOf(name, downloadUrl));
    const asks = [askOf({ package: name, constraint: version, range })];
    const other = { version, need: { ...main, plugin, asks, floor: undefined, inProgram: true, range, hint }, without };
    if (version !== pinned && !found.has(version)) found.set(version, other);
    return other;
  }

  const asked = demand.requirements.filter((each) => each.package === name);
  for (const each of asked) if (each.version && !each.optional) add(each.version, each, 'fails');
  // The project's own plugin serves every version that it has no build of.
  if (main.folders.length > 0) return [...found.values()];
  // What the lock file has was to be had once, so a run that lacked it would differ from one machine to the next.
  const ifMissing = (version: string): 'fails' | 'warns' =>
    entryOfVersion(demand.lock, name, version) ? 'fails' : 'warns';
  for (const each of asked) if (each.version) add(each.version, each, ifMissing(each.version));
  for (const each of demand.added) if (each.package === name) add(each.version, each, 'fails');

  const stored = demand.statePlugins.filter((each) => each.package === name);
  for (const version of newestFirst(stored.flatMap((each) => parseVersion(each.version ?? '') ?? []))) {
    const downloadUrl = stored.find((each) => each.version === version)?.source;
    const sure = [pinned, ...[...found.values()].flatMap((each) => (each.without === 'fails' ? each.version : []))];
    // A newer version can read what this one wrote, and an older one may not.
    const without = sure.some((each) => each && !isOlder(each, version)) ? 'goes on' : 'fails';
    const other =
      found.get(version) ?? add(version, { downloadUrl, hint: "The stack's state has resources of it." }, without);
    if (without === 'fails') other.without = without;
  }
  return newestFirst([...found.keys()]).flatMap((version) => found.get(version) ?? []);
}
