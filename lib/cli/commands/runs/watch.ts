// Commands about a run that is already there: `watch` and `cancel`.

import { runPath } from '../../../client/api.ts';
import { type RunInfo, RunInfoSchema } from '../../../contract/api.ts';
import { describeRun } from '../../../display/terminal/summary.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, RunIdSchema } from '../../../model/names.ts';
import type { Cancel, RunResult } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';
import type { RunFlags } from '../../run/flags.ts';
import { followRun } from '../../run/follow.ts';
import { openView } from '../../run/runner.ts';
import { CANCEL_EFFECTS, cancelRun } from '../../run/submit.ts';
import type { RunView } from '../../run/view.ts';

export async function watch(context: CliContext, id: string | undefined, flags: RunFlags): Promise<void> {
  const view = openView(context, flags);
  const run = await findRun(context, id, { orLast: true });
  await showRun(context, run, view);
}

/** A proposal's own words are out of date once someone has decided on it. */
function asDecided(result: RunResult, { decision }: RunInfo): RunResult {
  if (!decision) return result;
  const { verdict, by, reason, run } = decision;
  const sequel = run ? ` It was carried out by run ${run}.` : reason ? ` The reason: ${reason}` : '';
  return { ...result, message: `This run only planned, and was ${verdict} by ${by}.${sequel}` };
}

export async function showRun(context: CliContext, run: RunInfo, view: RunView): Promise<void> {
  process.once('SIGINT', () => {
    view.leave();
    view.notice(`Stopped watching. The run goes on; \`updraft cancel ${run.id}\` ends it.`);
    process.exit(1);
  });
  view.begin(run);
  const result = await followRun(await context.client(), run.id, view);
  view.end(asDecided(result, run));
  if (result.status !== 'succeeded') context.exitCode = 1;
}

export async function cancel(context: CliContext, id: string | undefined, how: Cancel): Promise<void> {
  const found = await findRun(context, id);
  if (found.result) throw new UserError(`Run ${found.id} has already ended (${found.result.status})`);
  const run = await cancelRun(await context.client(), found.id, how);
  const effect = run.outside
    ? 'the last state that the pulumi CLI sent will be recorded, and its next one refused'
    : CANCEL_EFFECTS[run.cancel ?? how];
  context.output.print(`Cancelling ${describeRun(run)}: ${effect}.`);
  context.output.note(`See it end with: updraft watch ${run.id}`);
}

export async function findRun(context: CliContext, id: string | undefined, { orLast = false } = {}): Promise<RunInfo> {
  if (id === undefined) {
    const name = await context.stack();
    const { queue, lastRun } = await (await context.client()).stack(name);
    if (queue[0]) return queue[0];
    if (orLast && lastRun !== undefined) return findRun(context, lastRun, { orLast });
    throw new UserError(`${formatStackName(name)} has ${orLast ? 'had no run yet' : 'no run in progress'}`);
  }
  if (!RunIdSchema.safeParse(id).success) {
    throw new UserError(
      `${JSON.stringify(id)} is not the id of a run`,
      '`updraft stack history` and `updraft approvals` list runs with their ids.',
    );
  }
  return (await context.client()).get(runPath(id), RunInfoSchema);
}
