// Paths inside a project: `/`-separated, from its root, and '' for the root itself.
import { posix } from 'node:path';
import { UserError } from '../model/diagnostics.ts';

/** Where a worker writes assets, inside its copy of the bundle. */
export const ASSET_FOLDER = '.assets';

/** The one spelling of a path, or undefined if it leaves the project. */
export function insidePath(path: string): string | undefined {
  const clean = posix.normalize(path).replace(/\/$/, '');
  if (path.startsWith('/') || path.includes('\0') || clean === '..' || clean.startsWith('../')) return undefined;
  return clean === '.' ? '' : clean;
}

export function requireInside(path: string): string {
  const clean = insidePath(path);
  if (clean !== undefined) return clean;
  throw new UserError(
    `${JSON.stringify(path)} is outside the project`,
    "Only the project's folder is sent to the service. Copy the file into it, and give a relative path.",
  );
}

export const childPath = (folder: string, name: string): string => (folder === '' ? name : `${folder}/${name}`);

export const withoutSlash = (path: string): string => path.replace(/\/$/, '');

/** The rest of a path that lies under a folder. */
export const pathUnder = (folder: string, path: string): string => path.slice(folder === '' ? 0 : folder.length + 1);

/** Nearest first, down to the root. */
export function foldersAbove(path: string): string[] {
  const names = path === '' ? [] : path.split('/');
  return names.map((_, count) => names.slice(0, count).join('/')).reverse();
}

/** By code unit, which no locale can change. */
export const comparePaths = (left: string, right: string): number => Number(left > right) - Number(left < right);

export const isInPackages = (path: string): boolean => path.split('/').includes('node_modules');

export const isStackFile = (name: string): boolean => /^Pulumi\..+\.(yaml|yml|json)$/.test(name);

/** Files that tools keep for themselves. No folder is ever taken to hold them. */
export function isHousekeeping(path: string): boolean {
  if (posix.basename(path) === '.git') return true;
  return !path.includes('/') && (path === 'updraft.lock.json' || path === ASSET_FOLDER || isStackFile(path));
}
