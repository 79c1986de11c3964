// `updraft watch` and `updraft cancel`.

import { statusOfRun } from '../../../display/run-status.ts';
import { describeRun } from '../../../display/terminal/summary.ts';
import { UserError } from '../../../model/diagnostics.ts';
import type { Cancel } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';
import type { RunFlags } from '../../run/flags.ts';
import { findRun, openView, showRun } from '../../run/follow.ts';
import { CANCEL_EFFECTS, cancelRun } from '../../run/submit.ts';

export async function watch(context: CliContext, id: string | undefined, flags: RunFlags): Promise<void> {
  const view = openView(context, flags);
  const run = await findRun(context, id, { orLast: true });
  await showRun(context, run, view);
}

export async function cancel(context: CliContext, id: string | undefined, how: Cancel): Promise<void> {
  const found = await findRun(context, id);
  if (found.result) throw new UserError(`Run ${found.id} has already ended (${statusOfRun(found).name})`);
  const run = await cancelRun(await context.client(), found.id, how);
  const effect = run.outside
    ? 'the last state that the pulumi CLI sent will be recorded, and its next one refused'
    : CANCEL_EFFECTS[run.cancel ?? how];
  context.output.print(`Cancelling ${describeRun(run)}: ${effect}.`);
  context.output.note(`See it end with: updraft watch ${run.id}`);
}
