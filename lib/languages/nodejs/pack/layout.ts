// Lays packages out as one tree in npm's style. Each has one place, so that it is loaded once, as on this machine.
// Where that place is out of a user's sight, the user gets a link.
import { posix, relative } from 'node:path';
import type { Link } from '../../../bundles/manifest.ts';
import { foldersAbove, insidePath } from '../../../bundles/paths.ts';
import type { Package } from './packages.ts';

/** Not in a node_modules, where TypeScript would not be compiled, nor a closure capture the code. */
export const LINKED_FOLDER = '.linked';

export interface Layout {
  /** From the project's root. */
  places: Map<Package, string>;
  links: Link[];
}

/** The folder that a package would get by a name that it has not declared. */
export type Undeclared = (name: string, user: Package) => string | undefined;

const slotIn = (place: string, name: string): string => posix.join(place, 'node_modules', name);

/** `packages` are nearest first, and begin with the project's root. */
export function layOut(root: string, packages: Package[], undeclared: Undeclared): Layout {
  const places = new Map<Package, string>();
  const slots = new Map<string, Package>();
  const byFolder = new Map(packages.map((each) => [each.folder, each]));
  const put = (each: Package, place: string): void => {
    places.set(each, place);
    slots.set(place, each);
  };

  for (const each of packages.filter(({ kind }) => kind !== 'installed')) {
    let place = insidePath(relative(root, each.folder)) ?? posix.join(LINKED_FOLDER, each.name);
    while (slots.has(place)) place += '_';
    put(each, place);
  }

  /** As on this machine if it can be, so that a Lambda function gets the same paths from either. */
  function choosePlace(user: Package, name: string, needed: Package): string {
    const [, holder = '', ownName = name] = /^(.*)\/node_modules\/(.+)$/.exec(needed.folder) ?? [];
    const holderPlace = places.get(byFolder.get(holder) as Package);
    const nested = holderPlace === undefined || ownName !== name ? undefined : slotIn(holderPlace, name);
    const atTop = packages[0]?.needs.get(name) ?? byFolder.get(undeclared(name, user) ?? '') ?? needed;
    const choices = [holderPlace && nested, atTop === needed && slotIn('', name)];
    return choices.find((place) => place && !slots.has(place)) || slotIn(places.get(user) ?? '', name);
  }

  for (const user of packages) {
    for (const [name, needed] of user.needs) if (!places.has(needed)) put(needed, choosePlace(user, name, needed));
  }

  // Outer folders first, since a link in one also hides that name from the packages inside it.
  const links: Link[] = [];
  for (const [user, place] of [...places].sort(([, left], [, right]) => left.length - right.length)) {
    for (const [name, needed] of user.needs) {
      const seen = [place, ...foldersAbove(place)].map((folder) => slots.get(slotIn(folder, name))).find(Boolean);
      if (seen === needed) continue;
      slots.set(slotIn(place, name), needed);
      links.push({ path: slotIn(place, name), target: places.get(needed) ?? '' });
    }
  }
  return { places, links };
}
