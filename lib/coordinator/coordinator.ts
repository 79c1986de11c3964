// The coordinator: answers a wake-up by taking the run up wherever its journal stands.
import { ONLY, openTables } from '../engine/tables.ts';
import { UserError } from '../model/diagnostics.ts';
import type { RunEvent } from '../model/events.ts';
import { NewerFormatError } from '../model/formats.ts';
import type { WakeMessage } from '../model/messages.ts';
import { formatStackName } from '../model/names.ts';
import { isStateOperation } from '../model/runs.ts';
import { commitEnd } from '../runs/commit-end.ts';
import { FencedError, RunJournal } from '../runs/journal/journal.ts';
import { type Base, loadBase, readSetup, type Setup, writeSetup } from '../runs/journal/setup.ts';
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
import { ApprovalNeeded, admit, checkStack, Refusal } from './admission.ts';
import { borrowPlugins } from './borrowed-plugins.ts';
import { drive, handOverRule } from './drive.ts';
import { failureDiagnostic, recourseOf } from './failures.ts';
import { Lease } from './lease.ts';
import { ticketCountsOf } from './prepare-end.ts';
import { checkNames, checkStackFile } from './queued-checks.ts';
import type { CoordinatorServices, OpenRun } from './start-engine.ts';
import { runStateOperation } from './state-operation.ts';

/** Every exit leaves a timer. An outdated one matters only as the witness of a silent worker. */
async function isSpentTimer(store: Store, run: RunRecord, { timer }: WakeMessage): Promise<boolean> {
  if (!timer || timer.id === run.timer) return false;
  const records = await store.tickets.getMany(timer.beats.map((ticket) => ({ ...ticket, runId: run.id })));
  return timer.beats.every(({ beat }, index) => records[index]?.beat !== beat);
}

const holdsLock = (run: RunRecord, stack: StackRecord): boolean => run.readOnly || stack.queue[0] === run.id;

async function waitForLock({ store }: CoordinatorServices, lease: Lease): Promise<undefined> {
  const { id, stackId } = lease.run;
  await lease.release();
  const [stack, run] = await Promise.all([store.stacks.get(stackId), store.runs.require(id)]);
  if (stack.queue[0] === id || run.cancel) await store.wake(id);
  return undefined;
}

type Beginning = { ready: OpenRun & Base & { setup: Setup } } | { events: RunEvent[]; end: RunEnd };

function refused(error: UserError, atMs: number): Beginning {
  const outcome =
    error instanceof Refusal ? { status: error.status, message: error.message } : { status: 'failed' as const };
  const diagnostics = error instanceof Refusal ? [] : error.diagnostics;
  return {
    events: diagnostics.map((diagnostic) => ({ type: 'diagnostic', atMs, diagnostic })),
    end: { result: { ...outcome, atMs, counts: {}, changed: false }, ticketCounts: {} },
  };
}

/** Either the facts that the engine starts from, or the end of a run that does not come to that. */
async function begin(
  services: CoordinatorServices,
  run: RunRecord,
  cipher: Cipher,
  stack: StackRecord,
): Promise<Beginning> {
  const { store, clock } = services;
  let plan: string | undefined;
  try {
    if (run.cancel) throw new Refusal('cancelled', 'The run was cancelled before it began.');
    if (!holdsLock(run, stack))
      throw new Refusal('refused', 'Another run took the lock first. Leave out --no-wait to queue.');
    const open = { run, cipher, request: await loadRequest(store, cipher, run) };
    const { work } = open.request;
    checkStack(open, stack);
    if (isStateOperation(work)) return await runStateOperation(services, open, stack, work);
    plan = 'plan' in work ? work.plan : undefined;
    await checkStackFile(store, open.request, stack);
    const borrowed = await borrowPlugins(store, open, stack);
    const setup = { ...(await admit(services, open, stack)), borrowed };
    const loaded = await loadBase(store, cipher, setup);
    checkNames(open.request, loaded.base);
    return { ready: { ...open, setup, ...loaded } };
  } catch (error) {
    const atMs = clock.nowMs();
    if (error instanceof ApprovalNeeded) {
      const note: RunEvent = { type: 'diagnostic', atMs, diagnostic: { severity: 'info', summary: error.message } };
      const end = proposalEnd(run, stack, { ...error.planned, atMs }, plan);
      return { events: error.message ? [note] : [], end };
    }
    if (!(error instanceof UserError) || error instanceof NewerFormatError) throw error;
    return refused(error, atMs);
  }
}

/** Ends a run that keeps failing before it has changed anything. That needs neither its request nor the state. */
async function giveUp({ clock }: CoordinatorServices, lease: Lease, journal: RunJournal): Promise<RunEnd> {
  const atMs = clock.nowMs();
  const ticketCounts = ticketCountsOf(journal.ledger);
  const end: RunEnd = { result: { status: 'failed', atMs, counts: {}, changed: false }, ticketCounts };
  const diagnostic = failureDiagnostic(lease.run, 'Nothing was changed.');
  await journal.append(lease.owner, [{ type: 'diagnostic', atMs, diagnostic }], end);
  return end;
}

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
    // The journal's key is gone. No run of such a stack can begin, so this one may end without an entry.
    const message = `${formatStackName(stack.name)} was erased while the run waited.`;
    return { result: { status: 'refused', message, atMs: startedAtMs, counts: {}, changed: false }, ticketCounts: {} };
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
  if ('end' in beginning) {
    // Even a run that never began ends by an append, so that it cannot both end and begin.
    await journal.append(lease.owner, beginning.events, beginning.end);
    return beginning.end;
  }
  writeSetup(journal.ledger, beginning.ready.setup);
  return drive(services, { ...turn, ...beginning.ready });
}

export async function coordinate(
  services: CoordinatorServices,
  wake: WakeMessage,
  remainingMs: RemainingMs,
): Promise<void> {
  const { store, clock, observer } = services;
  const mustHandOver = handOverRule(remainingMs);
  const run = await store.runs.get(wake.runId);
  if (run?.outside) return tendPulumiCliRun(services, run, wake);
  if (run?.end) return commitEnd(services, run, run.end);
  if (!run || leaseIsLive(run, clock.nowMs()) || (await isSpentTimer(store, run, wake))) return;
  const lease = await Lease.take(services, run);
  if (!lease) return;
  try {
    const end = await takeTurn(services, lease, wake, mustHandOver);
    await lease.drop();
    if (end) await commitEnd(services, run, end);
  } catch (error) {
    // What is in memory may be ahead of the journal now, so the run goes on only from the journal.
    observer.log(error instanceof FencedError ? 'info' : 'error', 'handing the run over', { runId: run.id, error });
    await lease.abandon(error);
  }
}
