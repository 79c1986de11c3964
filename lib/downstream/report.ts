// Tells a caller how a walk stands, as far as its token may know.
import type { Downstream, DownstreamStack } from '../contract/downstream.ts';
import { UNWATCHED_MS } from '../model/downstream.ts';
import type { StackName } from '../model/names.ts';
import { runInfo } from '../runs/journal/event-pages.ts';
import type { Store } from '../store/store.ts';
import type { Stop, Walk } from '../store/walks.ts';
import { isRunning } from './order.ts';
import { isOver } from './walk.ts';

function statusOf(walk: Walk, nowMs: number): Downstream['status'] {
  if (walk.cancelled) return 'cancelled';
  if (isOver(walk)) return 'done';
  return nowMs - walk.watchedAtMs > UNWATCHED_MS ? 'abandoned' : 'running';
}

/** For each stop, those that it reads and that the change may reach, but whose outputs could not be planned. */
function unplannedAbove(stops: Stop[]): Stop[][] {
  const unplanned = new Set(stops.filter(({ skipped, preview }) => skipped || preview?.succeeded === false));
  for (const lacking of unplanned) {
    const at = stops.indexOf(lacking);
    for (const stop of stops) if (!stop.preview && !stop.source && stop.above.includes(at)) unplanned.add(stop);
  }
  return stops.map(({ above }) => above.flatMap((at) => stops[at] ?? []).filter((stop) => unplanned.has(stop)));
}

export async function reportOn(
  store: Store,
  walk: Walk,
  maySee: (stack: StackName) => boolean,
  nowMs: number,
): Promise<Downstream> {
  const { stops, truncated } = walk;
  const status = statusOf(walk, nowMs);
  const [records, runs] = await Promise.all([
    store.stacks.readMany(stops.map(({ stackId }) => stackId)),
    store.runs.getMany(stops.flatMap(({ preview, baseline }) => [preview?.id ?? [], baseline?.id ?? []].flat())),
  ]);
  const infos = new Map<string | undefined, DownstreamStack['run']>(runs.map((run) => [run.id, runInfo(run)]));
  // Rights go by a stack's present name.
  const visible = new Set(stops.filter((_, at) => records[at] && maySee(records[at].name)).map(({ name }) => name));
  const unplanned = unplannedAbove(stops);
  const stacks: DownstreamStack[] = [];
  let hidden = 0;
  for (const [at, stop] of stops.entries()) {
    const [record, lacking = []] = [records[at], unplanned[at]?.filter(({ name }) => visible.has(name))];
    const isBlocked = !stop.reads && !stop.source && stop.stage === 'rest' && lacking.length > 0;
    if (!record || !(stop.reads || isBlocked)) continue;
    if (!visible.has(stop.name)) hidden++;
    else
      stacks.push({
        stack: record.name,
        reads: (stop.reads ?? []).filter(({ stack }) => visible.has(stack)),
        unplanned: lacking.map(({ name }) => name),
        skipped: isBlocked ? 'blocked' : stop.skipped,
        run: infos.get(stop.preview?.id),
        baseline: infos.get(stop.baseline?.id),
        isRunning: status === 'running' && isRunning(stop),
        unsettled: stop.unsettled,
      });
  }
  return { status, stacks, hidden, truncated };
}
