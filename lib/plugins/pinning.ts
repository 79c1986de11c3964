// Turns a Need and the lock file into a pin, and checks the plugin's files against the lock file.
import { UserError } from '../model/diagnostics.ts';
import { own } from '../model/values.ts';
import { pluginChanged } from './artifact.ts';
import {
  chooseVersion,
  describeRequest,
  downgradeError,
  exactVersion,
  isDowngrade,
  isRefusedDowngrade,
  isRequested,
  missingError,
  noVersionError,
  type Search,
} from './choose-version.ts';
import { LOCK_FILE, type LockEntry } from './lock.ts';
import { displayName, hostPlatform, isSamePlugin, nameOf, sourceOf } from './names.ts';
import { errorAt, type Need } from './needs.ts';
import { type Copy, type Offer, type Supply, servesPlatform, type Target } from './supply.ts';

/**
 * How far the lock file may change.
 * - `frozen`: not at all.
 * - `use`: only by adding what it lacks.
 * - `install`: also where the program now asks for something else.
 * - `upgrade`: to the newest versions that the program allows.
 */
export type LockMode = 'frozen' | 'use' | 'install' | 'upgrade';

export interface PinOptions {
  supply: Supply;
  mode: LockMode;
  /** The first platform is the one that the plugins will run on. */
  platforms: [string, ...string[]];
  warn(summary: string, detail?: string): void;
}

export interface Pinned {
  entry: LockEntry;
  /** The plugin's files for the first platform. */
  copy: Copy;
}

const INSTALL = `Run \`updraft plugin install\` to update ${LOCK_FILE}, and commit that file.`;

function searchOf(offers: Offer[], platform: string, supply: Supply, remedy = supply.remedy): Search {
  const versions = offers.filter((offer) => servesPlatform(offer, platform)).map((offer) => offer.version);
  const others = offers.map((offer) => offer.version).filter((version) => !versions.includes(version));
  return { place: supply.place, versions, elsewhere: { platform, versions: others }, remedy };
}

async function selectVersion(need: Need, { supply, mode, platforms: [platform] }: PinOptions): Promise<string> {
  const exact = exactVersion(need);
  if (exact && isRefusedDowngrade(need, exact)) throw downgradeError(need, exact);
  const atHand = await supply.atHand(need.plugin);
  const installed = chooseVersion(need, searchOf(atHand, platform, supply).versions);
  // An older version that happens to be installed is no reason to go back, while the program allows the state's.
  const allowsFloor = need.floor !== undefined && isRequested(need, need.floor);
  if (installed && mode !== 'upgrade' && !(allowsFloor && isDowngrade(need, installed))) return installed;
  const published = await supply
    .published(need.plugin, exact ?? (need.inProgram ? undefined : need.floor))
    .catch((error: unknown) => {
      throw error instanceof UserError ? missingError(need, searchOf(atHand, platform, supply, error.message)) : error;
    });
  const search = searchOf([...atHand, ...published], platform, supply);
  const version = chooseVersion(need, search.versions, mode === 'upgrade');
  if (version) return version;
  throw noVersionError(need, search);
}

/** Whether the locked version is kept. Throws if it cannot be kept and the mode does not allow the lock to change. */
function lockStands(need: Need, locked: LockEntry | undefined, mode: LockMode): locked is LockEntry {
  const name = displayName(need.plugin);
  if (!locked) {
    if (mode !== 'frozen') return false;
    throw errorAt(need.range, `${name} is not in ${LOCK_FILE}, which is frozen and may not change`, INSTALL);
  }
  if (mode === 'upgrade') return false;
  const samePlugin = isSamePlugin(need.plugin, nameOf(need.package, locked.source));
  const requested = samePlugin && isRequested(need, locked.version);
  if (requested && !isDowngrade(need, locked.version)) return true;
  // A plugin that has left the program follows the state's version instead, if the lock may change.
  if (requested && !isRefusedDowngrade(need, locked.version) && (need.inProgram || mode === 'frozen')) return true;
  if (mode === 'install' || (mode === 'use' && !need.inProgram)) return false;

  const exact = exactVersion(need);
  if (exact && isRefusedDowngrade(need, exact)) throw downgradeError(need, exact);
  if (requested) {
    const remedy = `${LOCK_FILE} holds the older one. Pull a newer lock file, or run \`updraft plugin install --upgrade\`.`;
    throw downgradeError(need, locked.version, remedy);
  }
  const summary = samePlugin
    ? `${LOCK_FILE} pins ${name} at ${locked.version}, but the program asks for ${describeRequest(need)}`
    : `${LOCK_FILE} pins ${locked.source}, but the program asks for ${name}`;
  throw errorAt(need.range, summary, INSTALL);
}

/** Throws if the copy's hash differs from the lock's. Returns false if the lock has no hash to compare it with. */
function vouchesFor(entry: LockEntry, copy: Copy, at: { need: Need; target: Target; supply: Supply }): boolean {
  const { need, target, supply } = at;
  const content = own(entry.sha256, target.platform);
  const [expected, actual] = content ? [content, copy.sha256] : [own(entry.archives, target.platform), copy.archive];
  if (!expected || !actual) return false;
  if (expected === actual) return true;
  throw pluginChanged(
    { package: need.package, version: entry.version },
    { where: content ? copy.where : `The archive behind ${copy.where}`, expected, actual },
    `${supply.repair(target)} To trust the new build instead, delete "${need.package}" from ${LOCK_FILE}.`,
  );
}

async function obtain(need: Need, entry: LockEntry, platform: string, options: PinOptions): Promise<Copy | undefined> {
  const { supply, mode } = options;
  const target = { plugin: need.plugin, version: entry.version, platform };
  return supply.obtain(target, (copy) => {
    if (vouchesFor(entry, copy, { need, target, supply }) || mode !== 'frozen') return;
    throw errorAt(
      need.range,
      `${LOCK_FILE} has no hash of ${displayName(need.plugin)} for ${platform}, and is frozen`,
      `Run \`updraft plugin install --platform ${platform}\`, and commit that file.`,
    );
  });
}

/**
 * Adds hashes for more platforms, so that the lock also serves local mode on this machine, and on others if their
 * hashes cost no download.
 */
async function widen(need: Need, entry: LockEntry, copy: Copy, options: PinOptions): Promise<LockEntry> {
  const { supply, platforms } = options;
  const told = await supply.otherHashes({ plugin: need.plugin, version: entry.version, platform: platforms[0] });
  const archives = { ...copy.archives, ...told.archives, ...entry.archives };
  const sha256 = { ...told.sha256, ...entry.sha256 };
  if (!own(sha256, hostPlatform) && !own(archives, hostPlatform)) {
    const local = await obtain(need, entry, hostPlatform, options).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      options.warn(`${displayName(need.plugin)} is not pinned for this machine (${hostPlatform})`, error.message);
    });
    if (local) sha256[hostPlatform] = local.sha256;
  }
  return { ...entry, sha256, archives };
}

export async function pinPlugin(need: Need, locked: LockEntry | undefined, options: PinOptions): Promise<Pinned> {
  const { supply, mode, platforms } = options;
  const version = lockStands(need, locked, mode) ? locked.version : await selectVersion(need, options);
  // An upgrade that finds nothing newer keeps the hashes that are already locked.
  const kept = locked?.version === version && isSamePlugin(need.plugin, nameOf(need.package, locked.source));
  const known = kept ? locked : { source: sourceOf(need.plugin), version, sha256: {}, archives: {} };

  async function required(platform: string): Promise<Copy> {
    const copy = await obtain(need, known, platform, options);
    if (copy) return copy;
    const search = searchOf(await supply.atHand(need.plugin), platform, supply);
    const remedy = `There is no ${version} for ${platform}. ${search.remedy}`;
    throw missingError(need, { ...search, remedy }, kept ? version : undefined);
  }

  const copy = await required(platforms[0]);
  const sha256 = { ...known.sha256, [platforms[0]]: copy.sha256 };
  for (const platform of platforms.slice(1)) sha256[platform] = (await required(platform)).sha256;
  const installing = mode === 'install' || mode === 'upgrade';
  const source = kept && !(installing && need.plugin.kind === 'pulumi') ? known.source : copy.source;
  const entry = { ...known, source, sha256 };
  return { entry: kept && !installing ? entry : await widen(need, entry, copy, options), copy };
}
