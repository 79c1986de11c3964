// Decides which of the queued steps are sent now, and on which tickets.
//
// A ticket stays open while its worker has work, so most steps are added to a ticket that is out already. A provider
// orders its conflicting calls with locks inside its process. So all its changes that are in flight must be on one
// ticket, and the next ticket gets none until those have ended.
import { DEFAULT_PARALLEL, MAX_CREATES_PER_PROVIDER, MAX_PROVIDERS_PER_TICKET } from '../../model/limits.ts';
import { mayChange } from '../../model/steps.ts';
import { DEFAULT_POOL } from '../../model/topology.ts';
import { providerIdOf } from '../../state/records.ts';
import { sizeOf } from '../../state/sizes.ts';
import type { PassContext } from '../pass.ts';
import type { StepRow, TicketRow } from '../tables.ts';
import { BUILTIN_POOL, maySpread, workersForOneRun } from './pools.ts';

/** A ticket's row lists its steps, and is journalled with every change to them. */
const MAX_STEPS_PER_TICKET = 512;
/** Each further worker must start the provider again, which takes about as long as this many quick steps do. */
const STEPS_WORTH_A_WORKER = 512;
/** A result is several times the size of its step, and a worker's write and a journal entry must each hold many. */
const MAX_TICKET_BYTES = 16 * 2 ** 20;
const MAX_BYTES_IN_FLIGHT = 32 * 2 ** 20;
/** A call on an earlier ticket may be waiting for a sibling, so after this long the changes of other types go ahead. */
const OVERTAKE_AFTER_MS = 60_000;

/** What placing needs to know of a step. Steps that agree in `queue` differ only in `type` and `bytes`. */
interface Traits {
  queue: string;
  pool: string;
  /** The package, with its version if the run may have several. */
  package: string;
  /** The steps of one group are for the same provider process. */
  group: string;
  /** Two changes that have a lock in common must not be in flight on different tickets. */
  locks: string[];
  /** The step is a create that would be in doubt if its worker died. */
  isCreate: boolean;
  type: string | undefined;
  bytes: number;
  beside: string | undefined;
}

/** A step can wait through many rounds, and is looked at only in the first. */
const traitsByRow = new WeakMap<StepRow, Traits>();

function traitsOf(pass: PassContext, row: StepRow): Traits {
  const known = traitsByRow.get(row);
  if (known) return known;
  const { step, owner, pool, package: packageName = '', ownPool, stateOnly, beside } = row;
  const provider = `${packageName} ${row.provider ? providerIdOf(row.provider) : ''}`;
  const pin = pass.pinOfStep(row);
  const plugin = pin?.versioned ? `${packageName}@${pin.version}` : packageName;
  // A step with no provider is told from those of other versions by its own pin.
  const group = `${pool} ${provider} ${owner.kind === 'check' ? owner.key : ''}${row.pin ? JSON.stringify(row.pin) : ''}`;
  const isLocked = mayChange(step) && !stateOnly && pool !== BUILTIN_POOL && !maySpread(pass.inputs.pools, packageName);
  // A change whose pool the user has chosen waits for no change in another pool.
  const locks = isLocked ? [`${provider} in ${pool}`, ...(ownPool ? [] : [provider])] : [];
  const isCreate = step.kind === 'apply' && step.allow === 'create' && !stateOnly && pool !== BUILTIN_POOL;
  const type = 'type' in step ? step.type : undefined;
  const queue = `${group} ${locks.length} ${isCreate} ${beside}`;
  const traits = { queue, pool, package: plugin, group, locks, isCreate, type, bytes: sizeOf(step), beside };
  traitsByRow.set(row, traits);
  return traits;
}

/** The steps that wait for a ticket, in queues of steps that wait for the same thing. */
export class Backlog {
  readonly #pass: PassContext;
  readonly #queues = new Map<string, Set<string>>();
  readonly #queueOf = new Map<string, string>();

  constructor(pass: PassContext) {
    this.#pass = pass;
  }

  get size(): number {
    return this.#queueOf.size;
  }

  ids(): string[] {
    return [...this.#queueOf.keys()];
  }

  /** The queue whose first step is the oldest comes first. */
  queues(): ReadonlySet<string>[] {
    const first = ([id]: Set<string>): number => Number(id);
    return [...this.#queues.values()].sort((a, b) => first(a) - first(b));
  }

  add(id: string): void {
    if (this.#queueOf.has(id)) return;
    const { tables } = this.#pass;
    const queue = `${traitsOf(this.#pass, tables.steps.require(id)).queue} ${companyOf(this.#pass, id)}`;
    this.#queueOf.set(id, queue);
    this.#queues.set(queue, (this.#queues.get(queue) ?? new Set<string>()).add(id));
  }

  delete(id: string): boolean {
    const queue = this.#queueOf.get(id);
    if (queue === undefined) return false;
    const ids = this.#queues.get(queue);
    if (ids?.delete(id) && ids.size === 0) this.#queues.delete(queue);
    return this.#queueOf.delete(id);
  }
}

/**
 * The most steps that a ticket with this step may have. Steps that keep dying go on ever smaller tickets, which take no
 * others, until the one that kills its worker is alone.
 */
function companyOf({ tables }: PassContext, id: string): number {
  return [MAX_STEPS_PER_TICKET, MAX_STEPS_PER_TICKET, 32, 4][tables.progress.require(id).attempts] ?? 1;
}

/** One ticket, with the steps that are on it and those that this round gives it. */
export class Load {
  /** A ticket that this round opens has no row yet. */
  readonly row: TicketRow | undefined;
  readonly pool: string;
  /** Later rounds may add to the ticket. */
  readonly isOpen: boolean;
  readonly maxSteps: number;
  /** The plugins that its worker has been given, and so has at hand. */
  readonly packages: Set<string>;
  readonly given: string[] = [];
  /** A change is being held back until this ticket's changes have ended. */
  isAwaited = false;
  steps = 0;
  bytes = 0;
  readonly #isReady: boolean;
  readonly #groups = new Map<string, { steps: number; creates: number }>();
  /** By lock: the types that the ticket's changes are for. */
  readonly #types = new Map<string, Set<string | undefined>>();

  constructor(ticket: { row?: TicketRow; pool: string; isOpen: boolean; isReady: boolean; maxSteps?: number }) {
    this.maxSteps = ticket.maxSteps ?? MAX_STEPS_PER_TICKET;
    this.row = ticket.row;
    this.pool = ticket.pool;
    this.isOpen = ticket.isOpen;
    this.#isReady = ticket.isReady;
    this.packages = new Set(ticket.row?.packages);
  }

  count({ group, package: packageName, locks, isCreate, type, bytes }: Traits): void {
    const { steps = 0, creates = 0 } = this.#groups.get(group) ?? {};
    this.#groups.set(group, { steps: steps + 1, creates: creates + Number(isCreate) });
    for (const lock of locks) this.#types.set(lock, (this.#types.get(lock) ?? new Set()).add(type));
    this.packages.add(packageName);
    this.steps++;
    this.bytes += bytes;
  }

  stepsOf({ group }: Traits): number {
    return this.#groups.get(group)?.steps ?? 0;
  }

  holdsLockOf({ locks }: Traits): boolean {
    return locks.some((lock) => this.#types.has(lock));
  }

  changesTypeOf({ locks, type }: Traits): boolean {
    return locks.some((lock) => this.#types.get(lock)?.has(type));
  }

  hasRoomFor({ group, isCreate, bytes }: Traits, maxCreates: number): boolean {
    const held = this.#groups.get(group);
    if (this.steps >= this.maxSteps || (this.steps > 0 && this.bytes + bytes > MAX_TICKET_BYTES)) return false;
    // A worker outside Lambda runs as many tickets as its memory has room for, at one process each.
    const maxProviders = this.pool === DEFAULT_POOL ? MAX_PROVIDERS_PER_TICKET : 1;
    return held ? !isCreate || held.creates < maxCreates : this.#groups.size < maxProviders;
  }

  /** A ticket's first message holds the steps of one group. It takes more only once a worker has it. */
  takesNow(step: Traits): boolean {
    return this.row ? this.#isReady : this.stepsOf(step) > 0;
  }
}

class Round {
  readonly loads: Load[];
  readonly #pass: PassContext;
  readonly #maxCreates: number;

  constructor(pass: PassContext, ready: ReadonlySet<string>) {
    const { tables, options } = pass;
    this.#pass = pass;
    this.#maxCreates = options.parallel ?? MAX_CREATES_PER_PROVIDER;
    this.loads = tables.tickets.entries().flatMap(([key, row]) => {
      const carried = row.steps.flatMap((id) =>
        tables.progress.get(id)?.ticket === key ? tables.steps.require(id) : [],
      );
      // A session only waits for other steps, so `parallel` does not count it.
      if (carried.some(({ step }) => step.kind === 'session')) return [];
      const load = new Load({ row, pool: row.pool, isOpen: row.open === true, isReady: ready.has(key) });
      // Nor does it count a hold, which waits for the steps that use its resource.
      for (const each of carried) if (each.step.kind !== 'hold') load.count(traitsOf(pass, each));
      return [load];
    });
  }

  /** `overtaking` says that the step must wait, and that one of another type in its queue need not. */
  loadFor(step: Traits, company: number, backlog: number): Load | 'waiting' | 'overtaking' {
    if (step.pool === BUILTIN_POOL)
      return this.loads.find((load) => !load.row && load.stepsOf(step) > 0) ?? this.#open(step, false);
    const near = this.loads.find(({ row, isOpen }) => isOpen && row && `${row.pool}/${row.ticket}` === step.beside);
    if (near) return near.takesNow(step) ? near : 'waiting';
    const isSuspect = company < MAX_STEPS_PER_TICKET;
    const open = this.loads.filter((load) =>
      isSuspect ? load.maxSteps === company && load.stepsOf(step) > 0 : load.isOpen && load.pool === step.pool,
    );
    const current = open.find((load) => load.holdsLockOf(step));
    const earlier = this.loads.filter((load) => load !== current && load.holdsLockOf(step));
    for (const load of earlier) load.isAwaited = true;
    if (earlier.some(({ row }) => !this.#mayOvertake(row))) return 'waiting';
    if (earlier.some((load) => load.changesTypeOf(step))) return 'overtaking';
    if (current) return current.hasRoomFor(step, this.#maxCreates) && current.takesNow(step) ? current : 'waiting';
    const roomy = open.filter((load) => load.hasRoomFor(step, this.#maxCreates));
    return (
      this.#choose(step, roomy, backlog) ??
      (this.#hasFreeWorker(step) ? this.#open(step, !isSuspect, company) : 'waiting')
    );
  }

  /** Chooses among the open tickets for a step that any of them may take. Undefined asks for a new ticket. */
  #choose(step: Traits, roomy: Load[], backlog: number): Load | 'waiting' | undefined {
    const takers = (loads: Load[]): Load[] => loads.filter((load) => load.takesNow(step));
    const warm = roomy.filter((load) => load.packages.has(step.package));
    const hasFreeWorker = this.#hasFreeWorker(step);
    const hasFreeCores = step.pool !== DEFAULT_POOL || warm.length < (this.#pass.inputs.pools.computing ?? Infinity);
    const isWorthMore = step.locks.length === 0 && hasFreeCores && backlog > warm.length * STEPS_WORTH_A_WORKER;
    // A worker that is about to have the plugin is worth waiting for.
    if (warm.length > 0 && !(isWorthMore && hasFreeWorker)) return leastBusy(takers(warm)) ?? 'waiting';
    const other = leastBusy(takers(roomy.filter((load) => !warm.includes(load))));
    // With no worker to spare, a provider shares one, so that the slow steps of others do not hold it up.
    return other?.steps === 0 || !hasFreeWorker ? other : undefined;
  }

  #mayOvertake(row: TicketRow | undefined): boolean {
    return row?.awaitedSinceMs !== undefined && this.#pass.nowMs - row.awaitedSinceMs >= OVERTAKE_AFTER_MS;
  }

  /** A step that finds no free worker waits here and not in SQS, so that it can go to whichever ticket has room first. */
  #hasFreeWorker({ pool }: Traits): boolean {
    if (pool !== DEFAULT_POOL) return true;
    return this.loads.filter((load) => load.pool === pool).length < workersForOneRun(this.#pass.inputs.pools);
  }

  #open({ pool }: Traits, isOpen: boolean, maxSteps?: number): Load {
    const load = new Load({ pool, isOpen, isReady: false, maxSteps });
    this.loads.push(load);
    return load;
  }
}

const leastBusy = (loads: Load[]): Load | undefined =>
  loads.reduce<Load | undefined>((best, load) => (best && best.steps <= load.steps ? best : load), undefined);

/** `ready` are the keys of the tickets whose workers have all that was added so far, and take more. */
export function placeSteps(pass: PassContext, backlog: Backlog, ready: ReadonlySet<string>): Load[] {
  if (backlog.size === 0) return [];
  const round = new Round(pass, ready);
  let room = (pass.options.parallel ?? DEFAULT_PARALLEL) - round.loads.reduce((sum, { steps }) => sum + steps, 0);
  let bytesInFlight = round.loads.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const queue of backlog.queues()) {
    for (const id of queue) {
      if (room <= 0 || bytesInFlight >= MAX_BYTES_IN_FLIGHT) return round.loads;
      const step = traitsOf(pass, pass.tables.steps.require(id));
      const load = round.loadFor(step, companyOf(pass, id), queue.size);
      if (load === 'waiting') break;
      if (load === 'overtaking') continue;
      load.count(step);
      load.given.push(id);
      room--;
      bytesInFlight += step.bytes;
    }
  }
  return round.loads;
}

/** Splits steps into those that one provider process can run together. */
export function byProvider(pass: PassContext, ids: string[]): string[][] {
  const groups = new Map<string, string[]>();
  for (const id of ids) {
    const { group } = traitsOf(pass, pass.tables.steps.require(id));
    if (!groups.get(group)?.push(id)) groups.set(group, [id]);
  }
  return [...groups.values()];
}
