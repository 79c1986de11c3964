// Writes "Did you mean" hints, by finding the known name that is nearest to one that was not found.

const NAMES_LISTED = 5;
const KEYS_LISTED = 30;
const NAMES_SOUGHT = 100;
/** Bounds the work when thousands of names are wrong among thousands of candidates. */
const CANDIDATES_COMPARED = 2000;

export const quote = (text: string): string => JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}...` : text);

/** Drops case and separators, so that `minLower` finds `min_lower`. */
const fold = (name: string): string => name.slice(0, 100).toLowerCase().replace(/[-_]/g, '');

/** Counts the edits between two words, where a swap of neighbours is one edit. The count stops at `bound`. */
function distance(a: string, b: string, bound: number): number {
  let [twoBack, previous]: [number[], number[]] = [[], Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const replace = (previous[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? (twoBack[j - 2] ?? Infinity) + 1 : Infinity;
      row.push(Math.min(replace, swap, (previous[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1));
    }
    if (Math.min(...row) >= bound) return bound;
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

/** Counts the edits between two names, ignoring case and separators. Any count above `most` is given as `most + 1`. */
export function editsBetween(a: string, b: string, most: number): number {
  const [left, right] = [fold(a), fold(b)];
  return Math.abs(left.length - right.length) > most ? most + 1 : distance(left, right, most + 1);
}

export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  const wanted = fold(name);
  let best: { name?: string; distance: number } = { distance: Math.min(Math.floor(wanted.length / 3), 3) + 1 };
  let compared = 0;
  for (const candidate of candidates) {
    if (++compared > CANDIDATES_COMPARED || best.distance <= (compared > 200 ? 1 : 0)) break;
    const folded = fold(candidate);
    if (Math.abs(folded.length - wanted.length) >= best.distance) continue;
    const found = distance(wanted, folded, best.distance);
    if (found < best.distance) best = { name: candidate, distance: found };
  }
  return best.name;
}

/**
 * Suggests among a program's own names. A generated program may have thousands of wrong names, so only the first
 * hundred get a suggestion.
 */
export class NameFinder {
  readonly #names: ReadonlyMap<string, unknown>;
  readonly #found = new Map<string, string | undefined>();

  constructor(names: ReadonlyMap<string, unknown>) {
    this.#names = names;
  }

  nearest(name: string): string | undefined {
    if (!this.#found.has(name) && this.#found.size < NAMES_SOUGHT)
      this.#found.set(name, nearest(name, this.#names.keys()));
    return this.#found.get(name);
  }
}

function listing(candidates: readonly string[], plural: string, most: number): string {
  if (candidates.length === 0) return `It has no ${plural}.`;
  const more = candidates.length > most ? ` and ${candidates.length - most} more` : '';
  return `Its ${plural} are ${candidates.slice(0, most).join(', ')}${more}.`;
}

/** Suggests the nearest name if one is near, and otherwise lists a few of the names that exist. */
export function suggest(name: string, candidates: readonly string[], plural: string): string {
  const near = nearest(name, candidates);
  return near === undefined ? listing(candidates, plural, NAMES_LISTED) : `Did you mean ${quote(near)}?`;
}

/** Suggests and also lists, for names that the user cannot look up in the program or in a provider's docs. */
export function suggestAndList(name: string, candidates: readonly string[], plural: string): string {
  const near = nearest(name, candidates);
  return (near === undefined ? '' : `Did you mean ${quote(near)}? `) + listing(candidates, plural, KEYS_LISTED);
}
