// Divides a Node.js project between its two bundles. What people edit goes in the first, workspace packages included.
import { posix } from 'node:path';
import { type Bundle, type PackedFile, packFiles } from '../../../bundles/pack.ts';
import { foldersAbove, withoutSlash } from '../../../bundles/paths.ts';
import type { Gaps } from '../../../bundles/selection.ts';
import { type Layout, layOut } from './layout.ts';
import type { Survey } from './survey.ts';

export function layOutSurvey({ root, packages, finder }: Survey): Layout {
  return layOut(root, packages, (name, user) => {
    // pnpm keeps one version of each package where all the others can see it.
    const store = /^.*\/\.pnpm(?=\/)/.exec(user.folder)?.[0];
    return finder.locate(root, name) ?? (store && finder.locate(store, name));
  });
}

/** Those of the project and of its linked packages, but for what another of them or the second bundle fills. */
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

export function packSources(survey: Survey, layout: Layout): Bundle {
  const [{ sources, tsconfigs }, { places, links }] = [survey, layout];
  const linked = [...places].flatMap(([each, place]) =>
    [...(each.sources?.files.values() ?? [])].map((file) => ({ ...file, path: posix.join(place, file.path) })),
  );
  const files = new Map<string, PackedFile>();
  const linkPaths = new Set(links.map(({ path }) => path));
  for (const file of [...linked, ...sources.files.values(), ...tsconfigs]) {
    if (!foldersAbove(file.path).some((folder) => linkPaths.has(folder))) files.set(file.path, file);
  }
  return packFiles([...files.values()], links, gapsOf(survey, layout, [...files.keys()]));
}
