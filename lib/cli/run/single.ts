// Commands that are one run, and ask nothing: `validate`, and edits of the state.

import { isTainted } from '../../display/resources.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { formatStackName, type Urn } from '../../model/names.ts';
import type { RunWork } from '../../model/runs.ts';
import type { CliContext } from '../context.ts';
import { fetchDeployment } from '../stacks.ts';
import { findUrn } from '../state/names.ts';
import type { RunFlags } from './flags.ts';
import { openView, Session } from './runner.ts';
import type { RunView } from './view.ts';

export async function validate(context: CliContext, flags: RunFlags): Promise<void> {
  await perform(context, openView(context, flags), { kind: 'validate' }, flags);
}

export async function untaint(context: CliContext, name: string, flags: RunFlags): Promise<void> {
  const view = openView(context, flags);
  const urn = await urnOf(context, name, 'tainted', ({ resources }) =>
    resources.filter(isTainted).map(({ urn }) => urn),
  );
  await perform(context, view, { kind: 'untaint', urn }, flags);
}

async function perform(context: CliContext, view: RunView, work: RunWork, flags: RunFlags): Promise<void> {
  const session = await Session.open(context, view, work.kind, flags);
  const { result } = await session.perform(work);
  if (result.status !== 'succeeded') context.exitCode = 1;
}

async function urnOf(
  context: CliContext,
  name: string,
  condition: string,
  candidates: (deployment: Deployment) => Urn[],
): Promise<Urn> {
  // The run judges a URN for itself, under the lock.
  if (name.startsWith('urn:pulumi:')) return name;
  const [stack, client] = [await context.stack(), await context.client()];
  const urn = findUrn(name, candidates(await fetchDeployment(client, stack, 'committed')));
  if (urn !== undefined) return urn;
  throw new UserError(
    `No resource named ${JSON.stringify(name)} is ${condition} in ${formatStackName(stack)}`,
    '`updraft stack` shows those that are.',
  );
}
