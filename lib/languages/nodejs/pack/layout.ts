// Lays a project's packages out as one tree in npm's style, and packs the bundle of what people edit, workspace
// packages included. Each package has one place, so that Node.js loads it once, as it does on the user's machine. A
// package that could not find another at that place gets a link to it.

import assert from 'node:assert';
import { posix, relative } from 'node:path';
import type { Link } from '../../../bundles/manifest.ts';
import { type Bundle, type PackedFile, packFiles } from '../../../bundles/pack.ts';
import { foldersAbove, insidePath, withoutSlash } from '../../../bundles/paths.ts';
import type { Gaps } from '../../../bundles/selection.ts';
import type { Package } from './packages.ts';
import { LINKED_FOLDER } from './packages.ts';
import type { Survey } from './survey.ts';

export interface Layout {
  /** The folder of each package, from the project's root. */
  places: Map<Package, string>;
  links: Link[];
}

/** Gives the folder that Node.js would find for `user` by a name that `user` has not declared. */
function undeclared({ root, finder }: Survey, name: string, user: Package): string | undefined {
  // pnpm keeps one version of each package where all the others can see it.
  const store = /^.*\/\.pnpm(?=\/)/.exec(user.folder)?.[0];
  return finder.locate(root, name) ?? (store && finder.locate(store, name));
}

const slotIn = (place: string, name: string): string => posix.join(place, 'node_modules', name);

export function layOut(survey: Survey): Layout {
  const { root, packages, mappings } = survey;
  const places = new Map<Package, string>();
  const slots = new Map<string, Package>();
  const byFolder = new Map(packages.map((each) => [each.folder, each]));
  const put = (each: Package, place: string): void => {
    places.set(each, place);
    slots.set(place, each);
  };

  const placeOf = (each: Package): string => {
    const place = places.get(each);
    assert(place !== undefined, `The package ${each.name} has no place yet`);
    return place;
  };

  for (const each of packages.filter(({ kind }) => kind !== 'installed')) {
    const outside = mappings.libraries.has(each) ? mappings.placeOf(each.folder) : posix.join(LINKED_FOLDER, each.name);
    let place = insidePath(relative(root, each.folder)) ?? outside;
    while (slots.has(place)) place += '_';
    put(each, place);
  }

  /**
   * Prefers the place that the package has on the user's machine, so that a Lambda function has the same paths whether
   * updraft or Pulumi makes it.
   */
  function choosePlace(user: Package, name: string, needed: Package): string {
    const [, holder = '', ownName = name] = /^(.*)\/node_modules\/(.+)$/.exec(needed.folder) ?? [];
    const holderPackage = byFolder.get(holder);
    const holderPlace = holderPackage && places.get(holderPackage);
    const nested = holderPlace === undefined || ownName !== name ? undefined : slotIn(holderPlace, name);
    const atTop = packages[0]?.needs.get(name) ?? byFolder.get(undeclared(survey, name, user) ?? '') ?? needed;
    const choices = [holderPlace && nested, atTop === needed && slotIn('', name)];
    return choices.find((place) => place && !slots.has(place)) || slotIn(placeOf(user), name);
  }

  for (const user of packages) {
    for (const [name, needed] of user.needs) if (!places.has(needed)) put(needed, choosePlace(user, name, needed));
  }

  // Outer folders come first, because a link in a folder also hides that name from the packages inside the folder.
  const links: Link[] = [];
  for (const [user, place] of [...places].sort(([, left], [, right]) => left.length - right.length)) {
    for (const [name, needed] of user.needs) {
      const seen = [place, ...foldersAbove(place)].map((folder) => slots.get(slotIn(folder, name))).find(Boolean);
      if (seen === needed) continue;
      slots.set(slotIn(place, name), needed);
      links.push({ path: slotIn(place, name), target: placeOf(needed) });
    }
  }
  return { places, links };
}

/**
 * Gives what was left out of the project and of its linked packages. A path does not count if another package or the
 * bundle of dependencies supplies it.
 */
function gapsOf({ sources }: Survey, { places, links }: Layout, files: string[]): Gaps {
  const linked = [...places].flatMap(([each, owner]) => (each.sources ? [{ owner, ...each.sources.gaps }] : []));
  const owners = new Set(linked.map(({ owner }) => owner));
  const linkPaths = new Set(links.map(({ path }) => path));
  const isIn = (folders: Set<string>, path: string): boolean =>
    [path, ...foldersAbove(path)].some((folder) => folders.has(folder));
  const installed = [...places.values()].map((place) => posix.join(place, 'node_modules'));
  const filled = new Set([...files, ...installed].flatMap((path) => [path, ...foldersAbove(path)]));
  const leftOut = [
    ...sources.gaps.leftOut.filter(({ path }) => !isIn(owners, withoutSlash(path))),
    ...linked.flatMap(({ owner, leftOut }) =>
      leftOut.map((each) => ({ ...each, owner, path: `${owner}/${each.path}` })),
    ),
  ];
  const folders = linked.flatMap(({ owner, folders }) => folders.map((folder) => `${owner}/${folder}`));
  return {
    leftOut: leftOut.filter(({ path }) => !filled.has(withoutSlash(path))),
    folders: [...new Set([...sources.gaps.folders, ...folders])].filter((folder) => !isIn(linkPaths, folder)),
  };
}

export function packSources(survey: Survey, layout: Layout, withModes = false): Bundle {
  const [{ sources, made }, { places, links }] = [survey, layout];
  const linked = [...places].flatMap(([each, place]) =>
    [...(each.sources?.files.values() ?? [])].map((file) => ({ ...file, path: posix.join(place, file.path) })),
  );
  const files = new Map<string, PackedFile>();
  const linkPaths = new Set(links.map(({ path }) => path));
  for (const file of [...linked, ...sources.files.values(), ...made]) {
    if (!foldersAbove(file.path).some((folder) => linkPaths.has(folder))) files.set(file.path, file);
  }
  return packFiles([...files.values()], links, { ...gapsOf(survey, layout, [...files.keys()]), withModes });
}
