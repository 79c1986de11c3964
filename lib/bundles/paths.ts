// Paths inside a project. They are separated by `/` and relative to the project's root, and the root itself is ''.
import { dirname, posix, relative } from 'node:path';
import { UserError } from '../model/diagnostics.ts';

/** Where a worker writes assets, inside its copy of the bundle. */
export const ASSET_FOLDER = '.assets';
/** What the CLI adds to a project lies here, where no archive or listing of the project shows it. */
export const OWN_FOLDER = '.updraft';
/** Where a Python project's installed packages lie. */
export const SITE_PACKAGES = `${OWN_FOLDER}/site-packages`;

/** Returns the normalised path, or undefined if the path leads out of the project. */
export function insidePath(path: string): string | undefined {
  const clean = posix.normalize(path).replace(/\/$/, '');
  if (path.startsWith('/') || path.includes('\0') || clean === '..' || clean.startsWith('../')) return undefined;
  return clean === '.' ? '' : clean;
}

/** Whether a path on this machine is the folder itself or lies under it. */
export const holds = (folder: string, path: string): boolean => insidePath(relative(folder, path)) !== undefined;

/** A folder on this machine and those above it, nearest first. */
export const foldersUp = (folder: string): string[] =>
  folder === dirname(folder) ? [folder] : [folder, ...foldersUp(dirname(folder))];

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

/** Spells a path of a bundle as seen from the bundle's folder `root`. The result may start with `../`. */
export const pathFrom = (root: string, path: string): string =>
  root === '' ? path : posix.relative(`/${root}`, `/${path}`);

export const leadsOut = (path: string): boolean => path === '..' || path.startsWith('../');

/** The folders that hold a path, from the nearest to the root. */
export function foldersAbove(path: string): string[] {
  const names = path === '' ? [] : path.split('/');
  return names.map((_, count) => names.slice(0, count).join('/')).reverse();
}

/** Compares by code unit, so that the order does not depend on the locale. */
export const comparePaths = (left: string, right: string): number => Number(left > right) - Number(left < right);

export const isInPackages = (path: string): boolean =>
  path.split('/').includes('node_modules') || `${path}/`.startsWith(`${SITE_PACKAGES}/`);

export const isStackFile = (name: string): boolean => /^Pulumi\..+\.(yaml|yml|json)$/.test(name);

/** Whether this is a file that a tool keeps for itself. Such files never appear in the listing of a folder. */
export function isHousekeeping(path: string): boolean {
  if (posix.basename(path) === '.git') return true;
  return !path.includes('/') && (['updraft.lock.json', ASSET_FOLDER, OWN_FOLDER].includes(path) || isStackFile(path));
}

/** No schema says which of a plugin's inputs are paths, so they are recognised by their names. */
export const PATH_NAME =
  /(dir|directory|directories|folder|path|file|filename|source|src|context|cwd|chart|kubeconfig)s?$/i;
/** Inputs with these names are paths that the plugin writes to, or paths on another machine. */
export const ELSEWHERE = /^(out(put)?|dest(ination)?|target|remote|container|mount|host)([_A-Z]|$)/;
