// From a path into a value back to where it was written.
import type { Path } from '../../model/paths.ts';
import { hideNode, type YamlNode } from '../project/nodes.ts';
import type { Place } from '../project/places.ts';
import type { Expression } from './declarations.ts';

function follow(expression: Expression, path: Path): { found: Expression; place: Place } {
  let [found, place] = [expression, expression.at];
  for (const step of path) {
    const entry = found.kind === 'map' && found.entries.find(({ key }) => 'value' in key && key.value === step);
    const next = entry ? entry.value : found.kind === 'list' && typeof step === 'number' && found.items[step];
    if (!next) break;
    [found, place] = [next, entry ? entry.key.at : next.at];
  }
  return { found, place };
}

/** As nearly as can be told: a path that goes on into a reference ends at the reference. */
export const locate = (expression: Expression, path: Path): Place => follow(expression, path).place;

/** Keeps what is written out at a path from every excerpt. */
export function hideWritten(expression: Expression, path: Path): void {
  const { at } = follow(expression, path).found;
  if ('kind' in at) hideNode(at as YamlNode);
}
