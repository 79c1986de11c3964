// The model cloud: what really exists, whatever any state says.
import type { Operation } from '../../lib/model/events.ts';
import type { ValueMap } from '../../lib/model/values.ts';
import type { Machine } from './machine.ts';

export interface Thing {
  id: string;
  /** Undefined for a package whose things are the same from everywhere. */
  region: string | undefined;
  /** A change to `key` or `home` replaces the thing. Deleting the thing whose id is `home` deletes this thing too. */
  properties: ValueMap;
  /** The create that made the thing. It is undefined for a thing that the stack did not create. */
  madeBy?: Change;
  /** Whether a read of the thing gives empty values for the properties that are unset. */
  readsPadded?: boolean;
}

/** A provider's call that changes the world. */
export interface Change {
  operation: Operation;
  machine: Machine;
  /** The plugin's process. */
  process: object;
  runId: string;
  urn: string;
  /** Absent for a create. */
  id?: string;
  /** The step that made the call, as `run/step`. The referee sets this once it has found the step's claim. */
  step?: string;
}

export class Cloud {
  readonly things = new Map<string, Thing>();
  readonly inFlight = new Set<Change>();
  /** The ids of the things that were deleted along with their home, or by hand. */
  readonly sweptAway = new Set<string>();
  /** The creates that have made something. */
  readonly landed = new Set<Change | undefined>();
  /** How many times anything in the cloud has changed. */
  touches = 0;
  #made = 0;

  create(thing: Omit<Thing, 'id'>): Thing {
    const made = { ...thing, id: `id-${100 + ++this.#made}` };
    this.things.set(made.id, made);
    this.landed.add(made.madeBy);
    return made;
  }

  /** The things that a delete of this thing would take along, at any depth. */
  within(id: string): Thing[] {
    const inside = [...this.things.values()].filter((thing) => thing.properties.home === id);
    return inside.flatMap((thing) => [thing, ...this.within(thing.id)]);
  }

  delete(id: string): void {
    for (const thing of this.within(id)) {
      this.things.delete(thing.id);
      this.sweptAway.add(thing.id);
    }
    this.things.delete(id);
  }
}
