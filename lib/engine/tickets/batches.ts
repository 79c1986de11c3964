// Decides which of the queued steps are sent now, and which of them share a ticket.
import { MAX_STEPS_PER_TICKET } from '../../model/limits.ts';
import { DEFAULT_POOL } from '../../model/topology.ts';
import { sizeOf } from '../../state/sizes.ts';
import type { StepRow, Tables } from '../tables.ts';
import { type PoolRules, workersForOneRun } from './pools.ts';

/** Where a run has too few workers for its `parallel`, its tickets grow by up to this factor. */
const MAX_TICKET_STRETCH = 2;

/** A result is several times the size of its step, and a worker's write and a journal entry must each hold many. */
const MAX_TICKET_BYTES = 16 * 2 ** 20;
const MAX_BYTES_IN_FLIGHT = 32 * 2 ** 20;

/** The steps of one new ticket. */
export interface Batch {
  ids: [string, ...string[]];
  bytes: number;
}

interface Limits {
  parallel: number;
  /** How many steps are on tickets already. */
  inFlight: number;
  pools: PoolRules;
}

/** A step can wait through many rounds, and is measured only in the first. */
const sizes = new WeakMap<StepRow, number>();

/** Steps can share a ticket if one provider process can run them all. */
function groupOf({ pool, package: packageName, provider, owner }: StepRow, id: string, attempts: number): string {
  const check = owner.kind === 'check' ? owner.key : undefined;
  // A step that keeps dying travels alone, so that it cannot take others with it.
  const alone = attempts > 1 ? id : undefined;
  return JSON.stringify([pool, packageName, provider, check, alone]);
}

export function batchSteps(
  tables: Tables,
  queued: ReadonlySet<string>,
  { parallel, inFlight, pools }: Limits,
): Batch[] {
  const room = parallel - inFlight;
  // With a backlog, it is better to wait for room enough to fill a ticket than to send a trickle of small ones.
  if (room < Math.min(queued.size, MAX_STEPS_PER_TICKET, Math.ceil(parallel / 4))) return [];
  const share = workersForOneRun(pools);
  const stretched = Math.min(Math.ceil(parallel / share), MAX_TICKET_STRETCH * MAX_STEPS_PER_TICKET);
  const ticketSize = Math.max(stretched, MAX_STEPS_PER_TICKET);
  const tickets = tables.tickets.entries().map(([, ticket]) => ticket);
  let freeWorkers = share - tickets.filter(({ pool }) => pool === DEFAULT_POOL).length;
  let bytesInFlight = tickets.reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  const groups = new Map<string, Batch[]>();
  let taken = 0;
  for (const id of queued) {
    if (taken++ >= room || bytesInFlight >= MAX_BYTES_IN_FLIGHT) break;
    const row = tables.steps.require(id);
    const group = groupOf(row, id, tables.progress.require(id).attempts);
    const batches = groups.get(group) ?? [];
    groups.set(group, batches);
    const last = batches.at(-1);
    const bytes = sizes.get(row) ?? sizeOf(row.step);
    sizes.set(row, bytes);
    if (last && last.ids.length < ticketSize && last.bytes + bytes <= MAX_TICKET_BYTES) {
      last.ids.push(id);
      last.bytes += bytes;
    }
    // A step that finds no free worker waits here and not in SQS, so that it can share a ticket with later steps.
    else if (row.pool === DEFAULT_POOL && freeWorkers-- <= 0) continue;
    else batches.push({ ids: [id], bytes });
    bytesInFlight += bytes;
  }
  return [...groups.values()].flat();
}
