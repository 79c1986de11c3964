// Carries a preview into the stacks that read its outputs, and reports on that.
import type { Downstream, downstreamRoutes } from '../../contract/downstream.ts';
import { reportOn } from '../../downstream/report.ts';
import { advanceWalk, cancelWalk } from '../../downstream/walk.ts';
import type { WalkContext } from '../../downstream/walker.ts';
import { stackCipher } from '../../stacks/stack.ts';
import { type Walk, WalkStore } from '../../store/walks.ts';
import { planToAssume, roleToAssume } from '../assumed-plans.ts';
import type { Answers, Call } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, permits } from '../guard.ts';
import { originOf, runOf } from './runs.ts';

const report = (call: Call, walk: Walk): Promise<Downstream> =>
  reportOn(call.store, walk, (stack) => permits(call, 'read', stack), Date.now());

/** A walk goes as far as its caller's token reaches, so another caller could cut it short. */
async function ownWalk(call: Call): Promise<WalkContext> {
  const { store, holder } = call;
  const root = await runOf(call, roleToAssume);
  if (root.author !== holder.user)
    throw new HttpError(
      403,
      `Only ${root.author}, who made run ${root.id}, may carry it downstream. Preview it yourself.`,
    );
  const { id, downstream, readOnly, end } = root;
  if (!readOnly || end?.result.status !== 'succeeded')
    throw new HttpError(409, `Run ${id} is not a preview that has succeeded, so it cannot be carried downstream.`);
  if (downstream) throw new HttpError(409, `Run ${id} is itself downstream of run ${downstream.of}. Name that one.`);
  return {
    store,
    root,
    cipher: await stackCipher(store, await store.stacks.get(root.stackId)),
    nowMs: Date.now(),
    caller: {
      mayPreview: (stack) => permits(call, 'plan', stack),
      originIn: (stack) => originOf(call, stack),
      announce: (id, stack) =>
        audit(call, { action: 'run.submit', stack, detail: `up ${id} (read-only) (downstream of ${root.id})` }),
    },
  };
}

export const downstreamAnswers: Answers<typeof downstreamRoutes> = {
  async advanceDownstream(call) {
    const context = await ownWalk(call);
    const { assumes = [] } = context.root;
    const walk = await advanceWalk(context, () => Promise.all(assumes.map((each) => planToAssume(call, each))));
    return walk ? report(call, walk) : { status: 'running', stacks: [], hidden: 0 };
  },

  async getDownstream(call) {
    const { store } = call;
    const run = await runOf(call, () => 'read');
    const stack = await store.stacks.get(run.stackId);
    const walk = !stack.erased && (await store.open(WalkStore).read(await stackCipher(store, stack), run.id));
    return walk ? report(call, walk) : { status: 'none', stacks: [], hidden: 0 };
  },

  async cancelDownstream(call) {
    return report(call, await cancelWalk(await ownWalk(call)));
  },
};
