// `updraft stack rm`, `restore` and `erase`.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { Client } from '../../../client/client.ts';
import type { RemovedStack } from '../../../contract/history.ts';
import { plural, timestamp } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, parseStackName, type StackName } from '../../../model/names.ts';
import { RESTORABLE_DAYS } from '../../../model/state-operations.ts';
import type { CliContext } from '../../context.ts';
import { confirmLoss } from '../../prompt.ts';
import { followRun, openView } from '../../run/follow.ts';
import {
  commonRequestFields,
  concludeRun,
  declines,
  type OperationFlags,
  performOperation,
} from '../../run/state-operation.ts';
import type { RunView } from '../../run/view.ts';
import { writeDeployedConfig } from '../../stack-file/deployed.ts';
import { adoptStackFile, forgetUse } from '../../stack-file/sharing.ts';
import { fetchRemoved, referrerWarnings } from '../../stacks.ts';
import { deleteStackFile, forgetSelection, projectOf, stackFileOf } from './files.ts';

export interface RemoveFlags extends OperationFlags {
  force?: boolean;
  preserveConfig?: boolean;
}

export interface RestoreFlags extends OperationFlags {
  as?: string;
  id?: string;
}

export async function removeStack(context: CliContext, text: string | undefined, flags: RemoveFlags): Promise<void> {
  const view = openView(context, flags);
  const [client, stack] = [
    await context.client(),
    await (text === undefined ? context.stack() : context.stackArgument(text)),
  ];
  const [name, { force = false }] = [formatStackName(stack), flags];
  const { resourceCount = 0 } = (await client.stack(stack)).state ?? {};
  // The run checks this itself. The check here only avoids asking the user to confirm a removal that would be refused.
  if (!flags.yes && !force && resourceCount > 0) {
    throw new UserError(
      `${name} still has resources`,
      'Delete them with `updraft destroy`, or pass --force to remove the stack and leave them as they are.',
    );
  }
  if (!flags.yes && (flags.json || !context.interactive)) {
    throw new UserError(
      '`updraft stack rm` asks before it removes a stack, and cannot here',
      'Pass --yes to go ahead.',
    );
  }
  for (const warning of await referrerWarnings(client, stack, 'Without it their next run fails:')) view.report(warning);
  const loss = resourceCount > 0 ? `, and leave ${plural(resourceCount, 'resource')} behind` : '';
  if (await declines(context, flags, `Remove ${name}${loss}?`)) return;
  await removeAndForget(context, view, stack, flags);
}

/** Removes the stack, and then its file and its selection. Returns false if the stack stays. */
export async function removeAndForget(
  context: CliContext,
  view: RunView,
  stack: StackName,
  flags: RemoveFlags,
): Promise<boolean> {
  const [here, work] = [
    await projectOf(context, stack),
    { kind: 'remove-stack', force: flags.force ?? false } as const,
  ];
  if ((await performOperation(context, view, stack, work, flags)).status !== 'succeeded') return false;
  await forgetSelection(context, stack);
  if (here) await forgetUse(context, stackFileOf(here, stack), stack);
  const fate = here && !flags.preserveConfig && (await deleteStackFile(context, here, stack));
  if (fate) view.notice(fate);
  view.notice(
    `For ${RESTORABLE_DAYS} days, \`updraft stack restore ${formatStackName(stack)}\` brings the stack back.`,
  );
  return true;
}

async function findRemoved(client: Client, view: RunView, stack: StackName, id?: string): Promise<RemovedStack> {
  const name = formatStackName(stack);
  const [found, ...older] = (await fetchRemoved(client, stack)).filter(
    (each) => each.name.stack === stack.stack && (id === undefined || each.id === id),
  );
  if (!found) {
    throw new UserError(
      `No stack named ${name}${id === undefined ? '' : ` with the id ${id}`} was removed in the last ${RESTORABLE_DAYS} days`,
      '`updraft stack ls --removed` lists those that were.',
    );
  }
  if (older.length > 0)
    view.notice(`${older.length + 1} removed stacks had that name. This is the last; --id chooses another.`);
  return found;
}

export async function restoreStack(context: CliContext, from: StackName, flags: RestoreFlags): Promise<void> {
  const view = openView(context, flags);
  const client = await context.client();
  const to = flags.as === undefined ? from : parseStackName(flags.as, from);
  const here = await projectOf(context, to);
  const { id } = await findRemoved(client, view, from, flags.id);
  const body = { id, runId: randomUUID(), to, ...(await commonRequestFields(context, flags)) };
  const run = await client.call('restoreStack', { stack: from, body });
  view.begin(run);
  if (concludeRun(context, view, await followRun(client, run.id, view)).status !== 'succeeded' || !here) return;
  const path = stackFileOf(here, to);
  if (!existsSync(path) && (await writeDeployedConfig(client, to, path)))
    view.notice(`Wrote ${basename(path)} with the config that was last deployed.`);
  await adoptStackFile(context, { ...here, stack: to });
  if (!(await context.selectedStack())) await context.selectStack(to);
}

export async function eraseStack(context: CliContext, text: string, flags: RestoreFlags): Promise<void> {
  const [client, stack] = [await context.client(), await context.stackArgument(text)];
  const [name, { org, project }] = [formatStackName(stack), stack];
  const [found, ...others] = (await fetchRemoved(client, { org, project, expired: true })).filter(
    (each) => each.name.stack === stack.stack && (flags.id ?? each.id) === each.id,
  );
  if (!found) {
    throw new UserError(
      `There is no removed stack named ${name}${flags.id === undefined ? '' : ` with the id ${flags.id}`}`,
      'Only a stack that `updraft stack rm` has removed can be erased. `updraft stack ls --removed --expired` lists them.',
    );
  }
  if (others.length > 0) {
    const each = [found, ...others].map(({ id, removedAtMs }) => `  ${id}, removed at ${timestamp(removedAtMs)}`);
    throw new UserError(
      `${each.length} removed stacks had the name ${name}`,
      ['Choose one with --id:', ...each].join('\n'),
    );
  }
  const left =
    found.resourceCount > 0
      ? `, the only record of ${plural(found.resourceCount, 'resource')} that it left behind`
      : '';
  await confirmLoss(context, flags, `This erases the secrets, history and state of ${name}${left}`);
  await client.call('eraseStack', { stack, body: { id: found.id } });
  context.output.print(`Erased the key of ${name}, so the service can no longer open its secrets.`);
  context.output.note('Its states and runs go within minutes. `updraft retention` lists it until then.');
}
