// `updraft approvals`, `approve` and `reject`: lists the runs that wait for approval, and decides on one.

import type { Client } from '../../../client/client.ts';
import type { RunInfo } from '../../../contract/runs.ts';
import { countsText, describeReach } from '../../../display/counts.ts';
import { describeRun } from '../../../display/terminal/summary.ts';
import { oneLine } from '../../../display/terminal/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';
import { confirm } from '../../prompt.ts';
import type { RunFlags } from '../../run/flags.ts';
import { findRun, followRun, openView, showRun } from '../../run/follow.ts';
import type { RunView } from '../../run/view.ts';

export interface ApproveFlags extends RunFlags {
  yes?: boolean;
  detach?: boolean;
}

const details = ({ message, cause }: RunInfo): string[] =>
  [message, cause].flatMap((text) => (text ? [`  ${oneLine(text)}`] : []));

export async function listApprovals(context: CliContext, { json }: { json?: boolean }): Promise<void> {
  const { output } = context;
  const stack = await context.stack();
  const { runs } = await (await context.client()).call('listProposals', { stack });
  if (json) return output.printJson(runs);
  if (runs.length === 0) return output.note(`No run of ${formatStackName(stack)} waits for approval.`);
  for (const run of runs) {
    const counts = countsText(run);
    const plan = counts ? [`  Plan: ${counts}`] : [];
    for (const line of [describeRun(run), ...details(run), ...plan]) output.print(line);
  }
  output.note(
    '`updraft watch RUN` shows a plan and changes nothing. `updraft approve RUN` applies it, and `updraft reject RUN` turns it down.',
  );
}

async function showPlan(client: Client, run: RunInfo, view: RunView): Promise<void> {
  view.notice([`To be approved: ${describeRun(run)}`, ...details(run)].join('\n'));
  view.begin({ ...run, readOnly: true });
  await followRun(client, run.plan ?? run.id, view);
  // The run that follows a saved plan is judged again, and its own verdicts are what is to be approved.
  if (run.result?.heldByPolicy && run.plan && run.plan !== run.id) await followRun(client, run.id, view);
  view.leave();
  const reach = describeReach(run);
  if (reach) view.notice(reach);
}

/** Nobody is asked a question whose answer the service would refuse. */
async function askToApprove(context: CliContext, client: Client, run: RunInfo): Promise<boolean> {
  const { stack, refusals } = await client.call('getRunStatus', { runId: run.id });
  if (refusals.approve) throw new UserError(refusals.approve);
  return confirm(context, `Approve this for ${formatStackName(stack.name)}?`);
}

export async function approve(context: CliContext, id: string, flags: ApproveFlags): Promise<void> {
  const view = openView(context, flags);
  const [client, run] = [await context.client(), await findRun(context, id)];
  if (run.result?.approval && !run.decision) {
    await showPlan(client, run, view);
    const asks = context.interactive && !flags.yes && !flags.json;
    if (asks && !(await askToApprove(context, client, run))) {
      context.exitCode = 1;
      return view.notice('It still waits. `updraft reject` turns it down.');
    }
  }
  const approved = await client.call('approveRun', { runId: run.id });
  if (run.kind === 'import') view.notice('Once it is imported, `updraft state declare NAME` prints its YAML.');
  // If the proposal had been approved before, the run that carries it out may have ended already, and its result is
  // shown even under --detach.
  if (!flags.detach || approved.result) return showRun(context, approved, view);
  view.begin(approved);
  view.notice(`The run goes on by itself. Follow it with: updraft watch ${approved.id}`);
}

export async function reject(context: CliContext, id: string, { reason }: { reason?: string }): Promise<void> {
  const { id: runId } = await findRun(context, id);
  const rejected = await (await context.client()).call('rejectRun', { runId, body: { reason } });
  context.output.print(`Rejected ${describeRun(rejected)}.`);
}
