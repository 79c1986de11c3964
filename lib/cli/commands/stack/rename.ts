// `updraft stack rename`: renames the stack in the service, and then brings the project's files into line.

import type { Client } from '../../../client/client.ts';
import { encloses, scopeOf } from '../../../model/access.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, isSameStack, parseStackName, type StackName } from '../../../model/names.ts';
import type { CliContext, CurrentProject } from '../../context.ts';
import { openView } from '../../run/follow.ts';
import { type OperationFlags, performOperation } from '../../run/state-operation.ts';
import type { RunView } from '../../run/view.ts';
import { forgetUse, rememberUse } from '../../stack-file/sharing.ts';
import { fetchStacks, referrerWarnings } from '../../stacks.ts';
import { type FileChange, isSelected, renameChanges, stackFileOf } from './files.ts';
import { fetchHistory } from './history.ts';

const HISTORY_SEARCHED = 100;

/**
 * Whether the service has already renamed the stack, so that only the files are left to change. That happens if the CLI
 * was stopped, if the run waited for approval, or if a colleague renamed the stack from another checkout.
 */
async function wasRenamed(client: Client, from: StackName, to: StackName): Promise<boolean> {
  if ((await client.findStack(from)) || !(await client.findStack(to))) return false;
  const { updates } = await fetchHistory(client, to, { page: 1, pageSize: HISTORY_SEARCHED });
  return updates.some(({ stack }) => isSameStack(stack, from));
}

/**
 * The project whose files must follow the rename, if the command runs in it. The project may have its new name already,
 * if another of its stacks was moved first.
 */
async function folderOf(context: CliContext, from: StackName, to: StackName): Promise<CurrentProject | undefined> {
  const here = await context.findProject();
  if (here?.project.name === from.project) return here;
  if (here?.project.name !== to.project) return undefined;
  const namesake = from.stack !== to.stack && (await (await context.client()).findStack({ ...to, stack: from.stack }));
  return namesake ? undefined : here;
}

async function warnOfStacksLeft(client: Client, view: RunView, from: StackName, to: StackName): Promise<void> {
  const left = await fetchStacks(client, { project: from.project });
  if (left.length === 0) return;
  const commands = left.map(
    ({ name }) =>
      `updraft stack rename --stack ${formatStackName(name)} ${formatStackName({ ...name, project: to.project })}`,
  );
  view.report({
    severity: 'warning',
    summary: `Other stacks are still of the project ${from.project}`,
    detail: ['To deploy them from this folder, move them too:', ...commands].join('\n  '),
  });
}

async function renameInService(
  context: CliContext,
  view: RunView,
  [from, to]: [StackName, StackName],
  flags: OperationFlags,
): Promise<boolean> {
  const client = await context.client();
  const { backend } = await client.stack(from);
  const keepsAddress = backend && encloses(backend.scope, scopeOf(to));
  const exception = keepsAddress ? `, unless they read it by its backend address ${backend.address}` : '';
  const advice = `Their next run fails until they name ${formatStackName(to)}${exception}:`;
  const warnings = await referrerWarnings(client, from, advice);
  const { status, approval } = await performOperation(context, view, from, { kind: 'rename-stack', to }, flags);
  if (status === 'succeeded' || approval) for (const warning of warnings) view.report(warning);
  if (approval) view.notice('Once it is approved, run this command again to move the stack file and the selection.');
  return status === 'succeeded';
}

export async function renameStack(context: CliContext, text: string, flags: OperationFlags): Promise<void> {
  const view = openView(context, flags);
  const [client, from] = [await context.client(), await context.stack()];
  const to = parseStackName(text, from);
  if (isSameStack(to, from)) throw new UserError(`The stack is named ${formatStackName(to)} already`);
  const isDone = await wasRenamed(client, from, to);
  if (!isDone && (await client.findStack(from)) && (await client.findStack(to))) {
    throw new UserError(
      `The stack ${formatStackName(to)} already exists`,
      'Choose another name, or remove that stack first.',
    );
  }
  const here = await folderOf(context, from, to);
  const changes: FileChange[] = here ? await renameChanges(context, here, { from, to, isDone }) : [];
  if (isDone) view.notice(`The service has renamed ${formatStackName(from)} to ${formatStackName(to)} already.`);
  else if (!(await renameInService(context, view, [from, to], flags))) return;
  if (!here) {
    view.notice("No file was changed. To move the stack file, run this command again in the project's folder.");
    return;
  }
  await forgetUse(context, stackFileOf(here, from), from);
  for (const change of changes) view.notice(`${await change()}.`);
  await rememberUse(context, stackFileOf(here, to), to);
  if (await isSelected(context, from)) await context.selectStack(to);
  if (from.project !== to.project) await warnOfStacksLeft(client, view, from, to);
}
