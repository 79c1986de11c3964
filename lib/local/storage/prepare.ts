// What happens to a data folder before it is served: it is checked for damage, upgraded from format 1, or salvaged.
// A new database is built beside the old data, and takes its place only when it is whole and on the disk.
import { existsSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder, move, syncFolder } from '../../disk/files.ts';
import { shellWord } from '../../display/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { damageOfObject } from '../aws/object-files.ts';
import { createDatabase, type Entry, readDatabase } from './database.ts';
import { copyLevelDb, hasLevelDbs, LEVELDB_FOLDERS, lockLevelDbs, readLevelDbs, removeLevelDbs } from './leveldb.ts';

export const DATABASE_FOLDER = 'sqlite';
const MOST_NAMED = 4;

export class FolderLockedError extends Error {}

export interface Preparation {
  /** Whether installation.json says that the folder has the present format. */
  isUpgraded: boolean;
  /** Durably marks the folder as having the present format. An earlier release refuses the folder from then on. */
  markUpgraded(): void;
  /** Goes on with what can be read of a damaged folder. */
  salvage?: boolean;
}

/** What a salvage found, and where it left the damaged files. */
export interface Salvage {
  damage: string[];
  keptIn: string;
}

function damageError(folder: string, damage: string[]): UserError {
  const named = [...new Set(damage)];
  const more = named.length > MOST_NAMED ? `; and ${named.length - MOST_NAMED} more` : '';
  return new UserError(
    `The data folder is damaged: ${named.slice(0, MOST_NAMED).join('; ')}${more}`,
    `Put a backup in the place of ${folder}. If you have none, \`updraft serve --data ${shellWord(folder)} --salvage\` goes on with what can still be read.`,
  );
}

/** Leaves out the objects whose files are damaged. */
async function* withWholeObjects(
  folder: string,
  entries: AsyncIterable<Entry> | Iterable<Entry>,
  damage: string[],
  thorough: boolean | undefined,
): AsyncGenerator<Entry> {
  for await (const entry of entries) {
    const problem = damageOfObject(join(folder, 'objects'), entry, thorough);
    if (problem) damage.push(problem);
    else yield entry;
  }
}

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
/** A new database is built in this folder, which is thrown away if the build is cut off. */
const scratchIn = (folder: string): string => join(folder, `${DATABASE_FOLDER}.tmp`);
const builtIn = (folder: string): string => join(scratchIn(folder), DATABASE_FOLDER);
/** A finished database waits here while the old data is moved out of the way. */
const draftIn = (folder: string): string => join(folder, `${DATABASE_FOLDER}.new`);

function keepingPlace(folder: string): string {
  const path = join(folder, `damaged-${new Date().toISOString().replace(/\W/g, '')}`);
  makeFolder(path, 0o700);
  return path;
}

/** Another command may just have made the parents of a new data folder without syncing them. */
function syncParents(folder: string): void {
  const parent = dirname(folder);
  if (parent === folder || statSync(parent).dev !== statSync(folder).dev) return;
  syncFolder(parent);
  syncParents(parent);
}

/**
 * Converts a folder in format 1. A crash before `markUpgraded` leaves the folder whole in format 1. After that mark,
 * the draft holds the data, and the next start moves it into place.
 */
async function upgrade(folder: string, { markUpgraded, salvage }: Preparation): Promise<Salvage | undefined> {
  const unlock = await lockLevelDbs(folder, scratchIn(folder));
  if (!unlock) throw new FolderLockedError();
  try {
    remove(draftIn(folder));
    const damage: string[] = [];
    const entries = readLevelDbs(folder, scratchIn(folder), damage);
    await createDatabase(builtIn(folder), withWholeObjects(folder, entries, damage, salvage));
    if (damage.length > 0 && !salvage) throw damageError(folder, damage);
    const keptIn = damage.length > 0 ? keepingPlace(folder) : undefined;
    if (keptIn) for (const name of LEVELDB_FOLDERS) copyLevelDb(join(folder, name), join(keptIn, name));
    syncParents(folder);
    move(builtIn(folder), draftIn(folder));
    markUpgraded();
    return keptIn === undefined ? undefined : { damage, keptIn };
  } finally {
    await unlock();
  }
}

async function check(folder: string, { salvage }: Preparation): Promise<Salvage | undefined> {
  const path = join(folder, DATABASE_FOLDER);
  const damage: string[] = [];
  for await (const _entry of withWholeObjects(folder, readDatabase(path, damage), damage, salvage));
  if (damage.length === 0) return undefined;
  if (!salvage) throw damageError(folder, damage);
  await createDatabase(builtIn(folder), withWholeObjects(folder, readDatabase(path, []), [], salvage));
  const keptIn = keepingPlace(folder);
  move(builtIn(folder), draftIn(folder));
  if (existsSync(path)) move(path, join(keptIn, DATABASE_FOLDER));
  move(draftIn(folder), path);
  return { damage, keptIn };
}

async function prepare(folder: string, preparation: Preparation): Promise<Salvage | undefined> {
  const [path, draft] = [join(folder, DATABASE_FOLDER), draftIn(folder)];
  if (existsSync(path)) {
    if (hasLevelDbs(folder)) {
      throw new UserError(
        `${folder} holds data in two formats, as when a backup is copied over a newer folder`,
        `To use the older data, move ${path} away. To use the newer, move ${join(folder, 'dynamodb')} away.`,
      );
    }
    // installation.json may have come from a backup that is older than the rest.
    if (!preparation.isUpgraded) preparation.markUpgraded();
    remove(draft);
    return check(folder, preparation);
  }
  const isOld = !preparation.isUpgraded || (hasLevelDbs(folder) && !existsSync(draft));
  const salvaged = isOld ? await upgrade(folder, preparation) : undefined;
  if (existsSync(draft)) {
    removeLevelDbs(folder);
    move(draft, path);
  }
  return isOld ? salvaged : check(folder, preparation);
}

/** The caller must hold the folder's lock. After a crash at any point, the folder can be prepared again. */
export async function prepareStorage(folder: string, preparation: Preparation): Promise<Salvage | undefined> {
  // A process that was killed may not have synced what it renamed.
  syncFolder(folder);
  remove(scratchIn(folder));
  try {
    return await prepare(folder, preparation);
  } finally {
    remove(scratchIn(folder));
  }
}
