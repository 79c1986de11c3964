// The coordinator's way in. It answers a wake-up by taking the run's lease and going on from wherever the run's journal
// stands. It keeps nothing about a run between turns, so any coordinator can take any turn.
//
//   coordinate      takes the lease (lease.ts)
//     takeTurn      folds the journal, and waits for the stack's lock
//       begin       on the first turn: decides whether the run may start (admission.ts)
//       drive       runs the engine, sends its tickets and reads their results (drive.ts)
//     commitEnd     after the last turn: moves the stack's pointer and frees the lock (runs/commit-end.ts)

import { ONLY, openTables } from '../engine/tables.ts';
import { UserError } from '../model/diagnostics.ts';
import type { RunEvent } from '../model/events.ts';
import { NewerFormatError } from '../model/formats.ts';
import type { WakeMessage } from '../model/messages.ts';
import { formatStackName } from '../model/names.ts';
import { isStateOperation, type RunResult } from '../model/runs.ts';
import { FencedError, RunJournal } from '../runs/journal/journal.ts';
import { loadBase, readSetup, writeSetup } from '../runs/journal/setup.ts';
import { canGoOn } from '../runs/moves.ts';
import { proposalEnd } from '../runs/proposals.ts';
import { tendPulumiCliRun } from '../runs/pulumi-cli/end.ts';
import { loadRequest } from '../runs/requests.ts';
import type { RemainingMs } from '../runs/services.ts';
import { joinQueue } from '../runs/submit.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { stackCipher } from '../stacks/stack.ts';
import { leaseIsLive, type RunEnd, type RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import type { TicketRecord } from '../store/tickets.ts';
import { ApprovalNeeded, admit, checkNames, checkStack, checkStackFile, RunRefused } from './admission.ts';
import { borrowPlugins } from './borrowed-plugins.ts';
import type { AdmittedRun, CoordinatorServices } from './context.ts';
import { drive } from './drive.ts';
import { failureDiagnostic, recourseOf } from './failures.ts';
import { Lease } from './lease.ts';
import { handOverRule } from './pacing.ts';
import { ticketCountsOf } from './prepare-end.ts';
import { commitWithArrival, moveState, tendArrival } from './state-move.ts';
import { runStateOperation } from './state-operation.ts';
import type { Beats } from './tickets/heartbeats.ts';
import { checkSender } from './wake-ups.ts';

const TIMER_RETRY_SECONDS = 1;

/** Handles one message of the runs queue. Wake-ups come late, twice and for no reason, and all of that is harmless. */
export async function coordinate(
  services: CoordinatorServices,
  wake: WakeMessage,
  remainingMs: RemainingMs,
): Promise<void> {
  const { store, clock, observer } = services;
  const mustHandOver = handOverRule(remainingMs);
  const run = await store.runs.get(wake.runId);
  if (run?.outside) return tendPulumiCliRun(services, run, wake);
  if (run?.end) return commitWithArrival(services, run, run.end);
  if (run?.move?.isArrival) return tendArrival(services, run, run.move);
  if (!run) return;
  if (leaseIsLive(run, clock.nowMs())) return keepTimer(store, run, wake);
  if (await isSpentTimer(store, run, wake)) return;
  const lease = await Lease.take(services, run);
  if (!lease) return;
  try {
    const end = await takeTurn(services, lease, wake, mustHandOver);
    await lease.drop();
    if (end) await commitWithArrival(services, run, end);
  } catch (error) {
    // The ledger in memory may now be ahead of the journal, so this coordinator cannot go on. Another starts afresh.
    observer.log(error instanceof FencedError ? 'info' : 'error', 'handing the run over', { runId: run.id, error });
    await lease.abandon(error);
  }
}

/**
 * Every turn that waits for workers leaves a timer: a delayed wake-up with the heartbeats that the turn last saw. A
 * timer that a later turn has superseded is worth a turn only if one of its heartbeats has not moved since.
 */
async function isSpentTimer(store: Store, run: RunRecord, { timer }: WakeMessage): Promise<boolean> {
  if (!timer || timer.id === run.timer) return false;
  return (await silentTickets(store, run, timer.beats)).length === 0;
}

async function silentTickets(store: Store, run: RunRecord, beats: Beats): Promise<TicketRecord[]> {
  const records = await store.tickets.getMany(beats.map((ticket) => ({ ...ticket, runId: run.id })));
  return beats.flatMap(({ beat }, index) => (records[index]?.beat === beat ? records[index] : []));
}

/**
 * A timer that finds the lease held is sent again, for as long as it shows a silent worker that no turn has noticed.
 * Short turns that come at a steady pace could otherwise meet every timer, and never see the silence themselves.
 */
async function keepTimer(store: Store, run: RunRecord, { timer }: WakeMessage): Promise<void> {
  const silent = timer ? await silentTickets(store, run, timer.beats) : [];
  if (silent.some(({ closed }) => !closed)) await store.wake(run.id, timer, TIMER_RETRY_SECONDS);
}

/** The head of a stack's queue holds the lock. A read-only run needs none. */
const holdsLock = (run: RunRecord, stack: StackRecord): boolean => run.readOnly || stack.queue[0] === run.id;

/** Returns the run's end if this turn reached it. Otherwise the lease has been released. */
async function takeTurn(
  services: CoordinatorServices,
  lease: Lease,
  wake: WakeMessage,
  mustHandOver: () => boolean,
): Promise<RunEnd | undefined> {
  const { store } = services;
  const { run } = lease;
  const startedAtMs = services.clock.nowMs();
  const stack = await joinQueue(store, run);
  if (stack.erased) {
    // The stack's key is gone, so no journal entry can be sealed. Here an end needs no entry, since no other
    // coordinator can begin the run either.
    const message = `${formatStackName(stack.name)} was erased while the run waited.`;
    return endWithoutChange({ status: 'refused', message }, startedAtMs);
  }
  const cipher = await stackCipher(store, stack);
  const journal = await RunJournal.load(store, cipher, run);
  if (journal.end) return journal.end;
  const recourse = recourseOf(run, journal.idleHops);
  if (recourse !== 'go on' && openTables(journal.ledger).status.get(ONLY)?.pass !== 'apply')
    return giveUp(services, lease, journal);
  const turn = { recourse, journal, lease, wake, startedAtMs, mustHandOver };
  const setup = readSetup(journal.ledger);
  if (setup) {
    const request = await loadRequest(store, cipher, run);
    return drive(services, { ...turn, run, cipher, request, setup, ...(await loadBase(store, cipher, setup)) });
  }
  if (!holdsLock(run, stack) && !run.cancel && stack.queue.includes(run.id)) return waitForLock(services, lease);
  const beginning = await begin(services, run, cipher, stack);
  if (!beginning) return waitForLock(services, lease);
  if ('end' in beginning) {
    // Even a run that never began ends by an append. If another coordinator is beginning it, only one append succeeds.
    await journal.append(lease.owner, beginning.events, beginning.end);
    return beginning.end;
  }
  writeSetup(journal.ledger, beginning.admitted.setup);
  const notes = [...beginning.admitted.notes, ...checkSender(run, wake)];
  return drive(services, { ...turn, ...beginning.admitted, notes });
}

/**
 * Ends the turn of a run that is queued behind another, whose end will wake it. That wake-up, or one for a cancel, was
 * dropped if it came while the lease was held, so this looks once more after the release.
 */
async function waitForLock({ store }: CoordinatorServices, lease: Lease): Promise<undefined> {
  const { id, stackId } = lease.run;
  await lease.release();
  const [stack, run] = await Promise.all([store.stacks.get(stackId), store.runs.require(id)]);
  if (run.cancel || (await canGoOn(store, run, stack))) await store.wake(id);
  return undefined;
}

/**
 * A run is either admitted, or ends without the engine: it is refused, becomes a proposal, or is a state operation.
 * Only a move can do neither, while it waits for its second lock.
 */
type Beginning = { admitted: AdmittedRun } | { events: RunEvent[]; end: RunEnd };

async function begin(
  services: CoordinatorServices,
  run: RunRecord,
  cipher: Cipher,
  stack: StackRecord,
): Promise<Beginning | undefined> {
  const { store, clock } = services;
  let plan: string | undefined;
  try {
    if (run.cancel) throw new RunRefused('cancelled', 'The run was cancelled before it began.');
    if (!holdsLock(run, stack) && !run.move)
      throw new RunRefused('refused', 'Another run took the lock first. Leave out --no-wait to queue.');
    const open = { run, cipher, request: await loadRequest(store, cipher, run) };
    const { work } = open.request;
    checkStack(open, stack);
    if (work.kind === 'state-move') return await moveState(services, open, stack, work);
    if (isStateOperation(work)) return await runStateOperation(services, open, stack, work);
    plan = 'plan' in work ? work.plan : undefined;
    await checkStackFile(store, open.request, stack);
    const borrowed = await borrowPlugins(store, open, stack);
    const setup = { ...(await admit(services, open, stack)), borrowed };
    const loaded = await loadBase(store, cipher, setup);
    checkNames(open.request, loaded.base);
    return { admitted: { ...open, setup, ...loaded } };
  } catch (error) {
    const atMs = clock.nowMs();
    if (error instanceof ApprovalNeeded) {
      const note: RunEvent = { type: 'diagnostic', atMs, diagnostic: { severity: 'info', summary: error.message } };
      const end = proposalEnd(run, { ...stack, sharedBasis: error.sharedBasis }, { ...error.planned, atMs }, plan);
      return { events: error.message ? [note] : [], end };
    }
    if (error instanceof RunRefused)
      return { events: [], end: endWithoutChange({ status: error.status, message: error.message }, atMs) };
    // A format that is too new is not the run's fault: during an upgrade, the next coordinator may be able to read it.
    if (!(error instanceof UserError) || error instanceof NewerFormatError) throw error;
    return {
      events: error.diagnostics.map((diagnostic) => ({ type: 'diagnostic', atMs, diagnostic })),
      end: endWithoutChange({ status: 'failed' }, atMs),
    };
  }
}

/**
 * Ends a run on which coordinators keep failing, and which has not reached its apply pass. It has changed nothing, so
 * this reads neither its request nor the state, either of which may be what fails.
 */
async function giveUp({ clock }: CoordinatorServices, lease: Lease, journal: RunJournal): Promise<RunEnd> {
  const atMs = clock.nowMs();
  const end = { ...endWithoutChange({ status: 'failed' }, atMs), ticketCounts: ticketCountsOf(journal.ledger) };
  const diagnostic = failureDiagnostic(lease.run, 'Nothing was changed.');
  await journal.append(lease.owner, [{ type: 'diagnostic', atMs, diagnostic }], end);
  return end;
}

function endWithoutChange(verdict: Pick<RunResult, 'status' | 'message'>, atMs: number): RunEnd {
  return { result: { ...verdict, atMs, counts: {}, changed: false }, ticketCounts: {} };
}
