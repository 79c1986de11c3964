// Starts a state operation: a run that changes the state without a program or a provider, and so needs no project
// folder, bundle or plugin.
import type { StackName } from '../../model/names.ts';
import { type RunRequest, type RunResult, withoutProgram } from '../../model/runs.ts';
import type { StateEdit, StateMove } from '../../model/state-operations.ts';
import type { CliContext } from '../context.ts';
import { confirm } from '../prompt.ts';
import type { RunFlags } from './flags.ts';
import { gatherProvenance } from './provenance.ts';
import { performRun } from './submit.ts';
import type { RunView } from './view.ts';

export interface OperationFlags extends RunFlags {
  yes?: boolean;
}

/** The fields of a run's request that do not depend on a project. */
export async function commonRequestFields(
  context: CliContext,
  { wait, overrideFreeze }: RunFlags,
): Promise<Pick<RunRequest, 'noWait' | 'overrideFreeze' | 'provenance'>> {
  const provenance = await gatherProvenance(context.cwd, context.env);
  return { noWait: wait === false || undefined, overrideFreeze, provenance };
}

/** Shows how the run ended, and sets the exit status. */
export function concludeRun(context: CliContext, view: RunView, result: RunResult): RunResult {
  view.end(result);
  if (result.status !== 'succeeded') context.exitCode = 1;
  return result;
}

export async function performOperation(
  context: CliContext,
  view: RunView,
  stack: StackName,
  work: StateEdit | StateMove,
  flags: RunFlags,
  expectedVersion?: number,
): Promise<RunResult> {
  const options = await commonRequestFields(context, flags);
  const request: RunRequest = { ...withoutProgram(work), expectedVersion, ...options };
  return concludeRun(context, view, (await performRun(await context.client(), stack, request, view)).result);
}

/**
 * Asks for confirmation, and returns true if the person declines. As in `pulumi`, nothing is asked without a terminal.
 */
export async function declines(context: CliContext, { yes, json }: OperationFlags, question: string): Promise<boolean> {
  if (yes || json || !context.interactive || (await confirm(context, question))) return false;
  context.output.note('Nothing was changed.');
  context.exitCode = 1;
  return true;
}
