// Carries a preview into the stacks that read its outputs, and on down. The service does this only while a client keeps
// asking, so every step has the rights that the client's token has then, and a client that dies leaves nothing behind.
//
//   readers.ts   finds the stacks that the change may reach
//   order.ts     says whose turn it is
//   walker.ts    starts their previews, if changes.ts finds that what they read changes
//   report.ts    tells a caller how it stands
import { isDeepStrictEqual } from 'node:util';
import { UNWATCHED_MS } from '../model/downstream.ts';
import { cancelRun } from '../runs/submit.ts';
import { Outbox } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import { type Walk, WalkStore } from '../store/walks.ts';
import { findStops } from './readers.ts';
import { runningIn, type WalkContext, Walker } from './walker.ts';

/** How long a walk waits for the trigger function to learn what the stacks that were just deployed read. */
const LEARNING_MS = 30_000;
/** A client's interest is written down this often. */
const WATCH_EVERY_MS = UNWATCHED_MS / 4;

export const isOver = ({ stops, cancelled }: Walk): boolean =>
  cancelled === true || stops.every(({ stage }) => stage === 'rest');

async function begin({ store, root, caller, nowMs }: WalkContext, assumed: RunRecord[]): Promise<Walk | undefined> {
  const endedAtMs = root.end?.result.atMs ?? nowMs;
  if (await store.open(Outbox).hasUnheardRun(nowMs - LEARNING_MS, endedAtMs)) return undefined;
  return { ...(await findStops(store, [root, ...assumed], caller.mayPreview)), watchedAtMs: nowMs, revision: 0 };
}

const runsUnderWay = ({ stops }: Walk): string[] => stops.flatMap((stop) => runningIn(stop) ?? []);

/** `assumed` are the previews that the root assumes, whose readers are walked too. Gives undefined until the walk can begin. */
export async function advanceWalk(
  context: WalkContext,
  assumed: () => Promise<RunRecord[]>,
): Promise<Walk | undefined> {
  const { store, root, cipher, nowMs } = context;
  const walks = store.open(WalkStore);
  const stored = await walks.read(cipher, root.id);
  if (stored && isOver(stored)) return stored;
  const walk = stored ? structuredClone(stored) : await begin(context, await assumed());
  if (!walk) return undefined;
  if (nowMs - walk.watchedAtMs > WATCH_EVERY_MS) {
    await Promise.all(runsUnderWay(walk).map((id) => store.runs.noteWatched(id, nowMs)));
    walk.watchedAtMs = nowMs;
  }
  await new Walker(context, walk.stops).advance();
  if (isDeepStrictEqual(walk, stored) || (await walks.replace(cipher, root.id, walk))) return walk;
  // Another call has come first, and has started the same runs.
  return walks.read(cipher, root.id);
}

/** The previews under way change nothing, so they are stopped at once. */
export async function cancelWalk({ store, root, cipher, caller, nowMs }: WalkContext): Promise<Walk> {
  const walks = store.open(WalkStore);
  for (;;) {
    const stored = await walks.read(cipher, root.id);
    const walk: Walk =
      stored && isOver(stored) ? stored : { stops: [], watchedAtMs: nowMs, revision: 0, ...stored, cancelled: true };
    if (walk !== stored && !(await walks.replace(cipher, root.id, walk))) {
      await store.runs.require(root.id);
      continue;
    }
    const runs = await store.runs.getMany(runsUnderWay(walk));
    await Promise.all(runs.filter(({ stack }) => caller.mayPreview(stack)).map((run) => cancelRun(store, run, 'now')));
    return walk;
  }
}
