// The entry point of the cleaner. It erases the stacks that an admin has asked it to, and once a day makes a round that
// erases whatever is past retention. It is invoked every minute, works until its time is nearly up, and keeps its place
// in a record. Two cleaners that run at once only repeat each other's work.
import { DAY_MS } from '../model/retention.ts';
import type { RemainingMs, Services } from '../runs/services.ts';
import { type Cleanup, CleanupStore, type Round } from '../store/cleanup.ts';
import { HOLD_MS } from '../store/uploads.ts';
import { eraseSomeOf } from './erase.ts';
import { readUnfinished, type Unfinished } from './needs.ts';
import { STAGES, Walk } from './stages.ts';

/** To find the shared objects that no run names, a round must open every kept request. So most rounds skip that. */
const COLLECT_EVERY_MS = 7 * DAY_MS;
/** No page is begun with less time left than this. */
const RESERVE_MS = 15_000;
/** After this long, a request that listed a stack for erasure has certainly ended, and will never mark the stack. */
const UNMARKED_MS = 60 * 60 * 1000;
const [FIRST_STAGE = '', ...LATER_STAGES] = Object.keys(STAGES);

/** An erased stack's bundles may still have been under a hold, so a round must collect once those holds are over. */
const owesCollection = ({ erasedAtMs, collectedAtMs = 0 }: Cleanup): boolean =>
  erasedAtMs !== undefined && collectedAtMs <= erasedAtMs + HOLD_MS;

function isRoundDue(cleanup: Cleanup, nowMs: number): boolean {
  const { retention, last } = cleanup;
  return (retention !== undefined || owesCollection(cleanup)) && (!last || nowMs - last.startedAtMs >= DAY_MS);
}

export const hasWork = (cleanup: Cleanup, nowMs: number): boolean =>
  cleanup.erasures.length > 0 || cleanup.pass !== undefined || isRoundDue(cleanup, nowMs);

function withNewRound(cleanup: Cleanup, nowMs: number): Cleanup | undefined {
  if (cleanup.pass || !isRoundDue(cleanup, nowMs)) return undefined;
  const collects = !cleanup.last || owesCollection(cleanup) || nowMs - (cleanup.collectedAtMs ?? 0) >= COLLECT_EVERY_MS;
  const passes = cleanup.passes + 1;
  return { ...cleanup, passes, pass: { number: passes, startedAtMs: nowMs, collects, stage: FIRST_STAGE } };
}

function movedOn(cleanup: Cleanup, round: Round, next: { after?: string } | undefined): Cleanup {
  const stage = next ? round.stage : LATER_STAGES[LATER_STAGES.indexOf(round.stage) + 1];
  if (stage) return { ...cleanup, pass: { ...round, stage, after: next?.after } };
  const { startedAtMs, problem, collects } = round;
  const collectedAtMs = collects ? startedAtMs : cleanup.collectedAtMs;
  return { ...cleanup, pass: undefined, last: { startedAtMs, problem }, collectedAtMs };
}

async function eraseAsked(
  { store, clock, observer }: Services,
  { stackId, atMs }: Cleanup['erasures'][number],
  unfinished: Unfinished,
  hasTime: () => boolean,
): Promise<void> {
  const stack = await store.stacks.read(stackId);
  if (stack?.erased) {
    let state = await eraseSomeOf(store, stack, unfinished);
    while (state === 'more' && hasTime()) state = await eraseSomeOf(store, stack, unfinished);
    if (state !== 'done') return;
    observer.log('info', 'a stack has been erased', { runId: '', stackId });
  } else if (clock.nowMs() - atMs < UNMARKED_MS) return;
  await store.open(CleanupStore).change((cleanup) => ({
    ...cleanup,
    erasures: cleanup.erasures.filter((each) => each.stackId !== stackId || each.atMs !== atMs),
    ...(stack?.erased && { erasedAtMs: clock.nowMs() }),
  }));
}

export async function cleanUp(services: Services, remainingMs: RemainingMs): Promise<void> {
  const { store, clock, observer } = services;
  const records = store.open(CleanupStore);
  let cleanup = await records.change((each) => withNewRound(each, clock.nowMs()));
  if (!hasWork(cleanup, clock.nowMs())) return;
  const hasTime = (): boolean => remainingMs() > RESERVE_MS;
  const unfinished = await readUnfinished(store);
  for (const erasure of cleanup.erasures) {
    await eraseAsked(services, erasure, unfinished, hasTime);
    if (!hasTime()) return;
  }
  if (!cleanup.pass) return;
  const walk = new Walk(store, cleanup.pass, cleanup.retention, unfinished);
  do {
    const round: Round = cleanup.pass;
    walk.problem ??= round.problem;
    const next = await STAGES[round.stage]?.(walk, round.after);
    const { problem } = walk;
    if (problem !== round.problem) observer.log('warn', 'clean-up has left something', { runId: '', problem });
    // The progress is saved only if the round still stands where it stood. Otherwise a new setting has dropped the
    // round, or another cleaner has moved it on.
    const standsStill = (now?: Round): boolean =>
      now?.number === round.number && now.stage === round.stage && now.after === round.after;
    cleanup = await records.change((now) =>
      standsStill(now.pass) ? movedOn(now, { ...round, problem }, next) : undefined,
    );
  } while (cleanup.pass?.number === walk.round.number && hasTime());
}
