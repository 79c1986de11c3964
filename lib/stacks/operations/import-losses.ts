// Finds what a stack would lose by an import: resources that it would no longer track, and options that guard resources
// against deletion.

import { indentedList } from '../../display/text.ts';
import { type Deployment, type Resource, resourcesInDoubt } from '../../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { displayUrn, hasAddress, parseUrn, type Urn } from '../../model/names.ts';
import { GUARD_OPTIONS } from '../../model/options.ts';
import type { StateImport } from '../../model/state-operations.ts';
import { isManaged, isSameResource, providerIdOf, stateOf } from '../../state/records.ts';

/** The resources that a state tracks. The records may lack their inputs and outputs. */
export interface Tracked {
  managed: Resource[];
  inDoubt: Resource[];
}

export const trackedIn = (deployment: Deployment): Tracked => ({
  managed: deployment.resources.filter(isManaged),
  inDoubt: resourcesInDoubt(deployment),
});

export interface Losses {
  /** How many of the stack's resources the import has too. */
  kept: number;
  forgotten: string[];
  /** Resources that stay and lose a guard. */
  unguarded: string[];
  forgetsProtected: boolean;
}

/** One way to recognise an old record in the new state: the two have the same key, and pass `holds` if there is one. */
interface Likeness {
  keyOf(resource: Resource): string;
  holds?(old: Resource, next: Resource): boolean;
}

const objectOf = ({ type, id, provider }: Resource): string =>
  JSON.stringify([type, id, provider && providerIdOf(provider)]);
const SAME_RECORD: Likeness = { keyOf: ({ urn, id }) => JSON.stringify([urn, id]) };
/**
 * Ways to recognise a resource whose URN has changed. Some providers give every resource the same placeholder id, which
 * proves nothing by itself, so such a resource is recognised only while it keeps its name.
 */
const MOVED: Likeness[] = [
  { keyOf: (resource) => objectOf(resource) + parseUrn(resource.urn).name },
  { keyOf: objectOf, holds: (old, next) => isSameResource(stateOf(old), stateOf(next)) },
];

/**
 * Maps each old record to the new record that continues it. Two records can share an id, so no record is paired twice.
 */
function pairRecords(before: Resource[], after: Resource[], likenesses: Likeness[]): Map<Resource, Resource> {
  const pairs = new Map<Resource, Resource>();
  const unpaired = new Set(after);
  for (const { keyOf, holds } of likenesses) {
    const candidates = new Map<string, Resource[]>();
    for (const each of [...unpaired].reverse()) {
      if (!candidates.get(keyOf(each))?.push(each)) candidates.set(keyOf(each), [each]);
    }
    for (const old of before.filter((each) => !pairs.has(each))) {
      const next = candidates.get(keyOf(old))?.pop();
      if (!next || holds?.(old, next) === false) continue;
      pairs.set(old, next);
      unpaired.delete(next);
    }
  }
  return pairs;
}

const nameOf = (urn: Urn): string => (hasAddress(urn) ? displayUrn(urn) : urn);
const describe = ({ urn, id }: Resource): string => `${nameOf(urn)} (id ${id})`;

export function lossesBetween(before: Tracked, after: Tracked, { followMoves }: { followMoves: boolean }): Losses {
  const pairs = pairRecords(before.managed, after.managed, [SAME_RECORD, ...(followMoves ? MOVED : [])]);
  const continued = new Set(pairs.values());
  // A create in doubt has no id yet, so it is recognised by its URN, or by its type and name.
  const placeOf = ({ urn, type }: Resource): string => (followMoves ? JSON.stringify([type, parseUrn(urn).name]) : urn);
  const placesOf = (resources: Resource[]): Set<string> => new Set(resources.map(placeOf));
  const [oldDoubts, doubts] = [placesOf(before.inDoubt), placesOf(after.inDoubt)];
  const added = placesOf(after.managed.filter((each) => !continued.has(each)));
  // A resource that the import puts in doubt is still tracked. So is a create in doubt that the import gives a record.
  const isNowInDoubt = (each: Resource): boolean => doubts.has(placeOf(each)) && !oldDoubts.has(placeOf(each));
  const lost = before.managed.filter((each) => !pairs.has(each) && !isNowInDoubt(each));
  const lostDoubts = before.inDoubt.filter((each) => !doubts.has(placeOf(each)) && !added.has(placeOf(each)));
  return {
    kept: pairs.size,
    // A long list is cut short, so the most serious losses come first.
    forgotten: [
      ...lost.filter(({ protect }) => protect).map((each) => `${describe(each)}, which is protected`),
      ...lostDoubts.map(({ urn }) => `${nameOf(urn)}, whose create is in doubt`),
      ...lost.filter(({ protect }) => !protect).map(describe),
    ],
    unguarded: [...pairs].flatMap(([old, next]) => {
      const dropped = GUARD_OPTIONS.filter((guard) => old[guard] && !next[guard]);
      return dropped.length > 0 ? [`${describe(old)} loses ${dropped.join(' and ')}`] : [];
    }),
    forgetsProtected: lost.some(({ protect }) => protect),
  };
}

/**
 * Returns warnings of the losses that the flags allow, and throws if any loss is not allowed. `version` is the version
 * that the import replaces.
 */
export function admitLosses(
  { forgotten, unguarded, forgetsProtected }: Losses,
  { allowForget, allowUnprotect }: Pick<StateImport, 'allowForget' | 'allowUnprotect'>,
  version: number,
): Diagnostic[] {
  const findings = [
    { summary: 'The imported state leaves out resources that the stack has', items: forgotten },
    { summary: 'The imported state drops guards against deletion', items: unguarded },
  ].filter(({ items }) => items.length > 0);
  const [forgets, unprotects] = [forgotten.length > 0, unguarded.length > 0 || forgetsProtected];
  const isRefused = (forgets && !allowForget) || (unprotects && !allowUnprotect);
  const flags = [...(forgets ? ['--allow-forget'] : []), ...(unprotects ? ['--allow-unprotect'] : [])].join(' ');
  const remedy = isRefused
    ? `Nothing was changed. If the file is out of date, export the state again and edit that. If this is meant, pass ${flags} to \`updraft stack import\` or \`updraft stack migrate\`.`
    : `Nothing is deleted. \`updraft stack export --version ${version}\` has the state as it was.`;
  const diagnostics = findings.map(
    ({ summary, items }, index): Diagnostic => ({
      severity: isRefused ? 'error' : 'warning',
      summary,
      detail: indentedList(items).slice(1) + (index === findings.length - 1 ? `\n${remedy}` : ''),
    }),
  );
  if (isRefused) throw new UserError(diagnostics);
  return diagnostics;
}
