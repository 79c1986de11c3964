// Which change held a resource up, for the critical path of `updraft trace`. No decision rests on it.
import type { Resource } from '../model/checkpoint.ts';
import type { Goal } from '../model/goal.ts';
import { providerUrnOf, type Urn } from '../model/names.ts';
import { isManaged, referencesOf, usedBy } from '../state/records.ts';
import type { Inventory } from './inventory.ts';
import type { Tables } from './tables.ts';

const needsOf = (resource: Resource): Urn[] =>
  resource.provider ? [...referencesOf(resource), providerUrnOf(resource.provider)] : referencesOf(resource);

export class Causes {
  readonly #tables: Tables;
  readonly #inventory: Inventory;
  /** For each URN, its own record if this pass has changed it, and otherwise that of the last change which it waited for. */
  readonly #latest = new Map<Urn, Resource | undefined>();

  constructor(tables: Tables, inventory: Inventory) {
    this.#tables = tables;
    this.#inventory = inventory;
  }

  /** The last to be changed of all that a goal rests on, directly or through what has not changed. */
  lastChangeBefore(goal: Goal): Urn | undefined {
    const used = usedBy(goal);
    this.#explore(used);
    return this.#latestOf(used)?.urn;
  }

  /** This keeps its own stack, because a long chain of unchanged resources would overflow the call stack. */
  #explore(urns: Urn[]): void {
    const stack: { urn: Urn; needs?: Urn[] }[] = urns.map((urn) => ({ urn }));
    for (let next = stack.pop(); next; next = stack.pop()) {
      const { urn, needs } = next;
      if (needs) this.#latest.set(urn, this.#latestOf(needs));
      const row = this.#latest.has(urn) ? undefined : this.#tables.added.get(urn);
      if (!row) continue;
      const { resource, from } = row;
      const changed = isManaged(resource) && resource.modified !== this.#inventory.original(from)?.modified;
      this.#latest.set(urn, changed ? resource : undefined);
      if (changed) continue;
      const further = needsOf(resource);
      stack.push({ urn, needs: further });
      for (const each of further) stack.push({ urn: each });
    }
  }

  #latestOf(urns: Urn[]): Resource | undefined {
    let latest: Resource | undefined;
    for (const urn of urns) {
      const change = this.#latest.get(urn);
      if (change && (!latest || (change.modified ?? '') > (latest.modified ?? ''))) latest = change;
    }
    return latest;
  }
}
