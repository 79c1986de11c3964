// What a caller may do with a run. The routes that act on a run and the route that describes it use the same checks, so
// a button is off exactly when its route would refuse.
import type { RunStatus } from '../contract/runs.ts';
import type { Role } from '../model/access.ts';
import { checkApproval } from '../runs/proposals.ts';
import type { RunRecord } from '../store/runs.ts';
import { checkSameSettings } from '../triggers/ambient-check.ts';
import { type Call, storeAndAmbient } from './call.ts';
import { refusalOf } from './errors.ts';
import { demand, permits } from './guard.ts';
import { runToDecide } from './moves.ts';

type Act = keyof RunStatus['refusals'];

export const ROLE_TO: Record<Act, (run: RunRecord) => Role> = {
  approve: () => 'deploy',
  reject: () => 'deploy',
  cancel: ({ readOnly }) => (readOnly ? 'plan' : 'deploy'),
};

/** Gives the run on which an approval is recorded. */
export async function runToApprove(call: Call, named: RunRecord): Promise<RunRecord> {
  const run = await runToDecide(call, named, 'deploy');
  await checkSameSettings(storeAndAmbient(call), run);
  return run;
}

/** The runs that this one names, as far as they still exist and the caller may read them. */
async function readableRuns(call: Call, run: RunRecord): Promise<string[]> {
  const { follows, decision, appliedBy, downstream, assumes } = run;
  const named = [follows, decision?.run, appliedBy?.run, ...(downstream ? [downstream.of] : (assumes ?? []))];
  const runs = await call.store.runs.getMany([...new Set(named.flatMap((id) => id ?? []))]);
  const stacks = await call.store.stacks.readMany([...new Set(runs.map(({ stackId }) => stackId))]);
  const readable = new Set(stacks.flatMap((stack) => (stack && permits(call, 'read', stack.name) ? stack.id : [])));
  return runs.filter(({ stackId }) => readable.has(stackId)).map(({ id }) => id);
}

/** The caller must be allowed to read the run. */
export async function runStatus(call: Call, run: RunRecord): Promise<Omit<RunStatus, 'run'>> {
  const { store, holder } = call;
  const stack = await store.stacks.get(run.stackId);
  async function refusalTo(act: Act, check?: () => Promise<void>): Promise<string | undefined> {
    try {
      demand(call, ROLE_TO[act](run), stack.name);
      await check?.();
      return undefined;
    } catch (error) {
      const refusal = refusalOf(error);
      if (!refusal) throw error;
      return refusal.message;
    }
  }
  const approvable = async (): Promise<void> =>
    checkApproval(store, await runToApprove(call, run), [holder.user, ...(holder.actors ?? [])]);
  const proposal = run.decision ? undefined : run.end?.proposal;
  const { name, version, removed } = stack;
  return {
    stack: { name, version, removed },
    refusals: {
      approve: proposal && (await refusalTo('approve', approvable)),
      reject: proposal && (await refusalTo('reject')),
      cancel: run.end ? undefined : await refusalTo('cancel'),
    },
    readableRuns: await readableRuns(call, run),
  };
}
