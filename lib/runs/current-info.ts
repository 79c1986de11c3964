// Describes runs along with what has become of their plans since they ended.
import type { RunInfo } from '../contract/runs.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { runInfo } from './journal/event-pages.ts';
import { whyProposalIsStale } from './plans.ts';

/** `stacks` are the records that the caller has at hand. Any other is read if it is needed. */
export async function currentInfos(store: Store, runs: RunRecord[], stacks: StackRecord[] = []): Promise<RunInfo[]> {
  const started = await store.runs.getMany([...new Set(runs.flatMap(({ decision }) => decision?.run ?? []))]);
  const appliers = new Map<string | undefined, RunRecord>(started.map((run) => [run.id, run]));
  const known = new Map(stacks.map((stack) => [stack.id, stack]));
  return Promise.all(
    runs.map(async (run) => {
      const { end, decision, stackId } = run;
      const applier = appliers.get(decision?.run);
      if (applier) return { ...runInfo(run), appliedBy: { run: applier.id, status: applier.end?.result.status } };
      if (!end?.proposal || decision) return runInfo(run);
      const stack = known.get(stackId) ?? (await store.stacks.get(stackId));
      return { ...runInfo(run), stale: await whyProposalIsStale(store, end.proposal, stack) };
    }),
  );
}

export async function currentInfo(store: Store, run: RunRecord): Promise<RunInfo> {
  const [info = runInfo(run)] = await currentInfos(store, [run]);
  return info;
}
