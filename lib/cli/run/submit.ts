// Submits a run, follows it to its end, and turns Ctrl-C into a cancellation.
import { randomUUID } from 'node:crypto';
import { isTransient } from '../../client/calls.ts';
import type { Client } from '../../client/client.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import type { RunEvent } from '../../model/events.ts';
import type { StackName } from '../../model/names.ts';
import type { Cancel, RunRequest, RunResult } from '../../model/runs.ts';
import { followRun } from './follow.ts';
import type { RunView } from './view.ts';

const SUBMIT_PATIENCE_MS = 60_000;
const INTERRUPTED_EXIT_CODE = 1;

export const CANCEL_EFFECTS: Record<Cancel, string> = {
  finish: 'steps in flight will finish and be recorded',
  now: 'providers are being stopped, and what they return will be recorded',
};

/** The CLI chooses the run's id, so a retried request can never start a second run. */
export async function submitRun(client: Client, stack: StackName, body: RunRequest): Promise<RunInfo> {
  const id = randomUUID();
  try {
    return await client.call('startRun', { stack, runId: id, body }, { patienceMs: SUBMIT_PATIENCE_MS });
  } catch (error) {
    if (!isTransient(error)) throw error;
    throw new UserError(`Run ${id} may or may not have started. \`updraft watch ${id}\` tells`, error.message);
  }
}

export function cancelRun(client: Client, id: string, cancel: Cancel): Promise<RunInfo> {
  return client.call('cancelRun', { runId: id, body: { cancel } });
}

/**
 * Submits a run and follows it. The first Ctrl-C cancels it once its steps in flight have finished, the second stops
 * those steps, and the third exits the CLI. If the CLI ends in any other way, the run goes on.
 */
export async function performRun(
  client: Client,
  stack: StackName,
  request: RunRequest,
  view: RunView,
  watch?: (events: RunEvent[]) => void,
): Promise<{ id: string; result: RunResult; interrupted: boolean }> {
  const submitted = submitRun(client, stack, request);
  let interrupts = 0;
  const interrupt = (): void => {
    if (++interrupts > 2) {
      view.leave();
      view.notice('Leaving. The run ends by itself, and `updraft watch` shows how.');
      process.exit(INTERRUPTED_EXIT_CODE);
    }
    const [cancel, next] = interrupts === 1 ? (['finish', 'stop them now'] as const) : (['now', 'leave'] as const);
    view.notice(`Cancelling: ${CANCEL_EFFECTS[cancel]}. Press Ctrl-C again to ${next}.`);
    submitted
      .then(({ id }) => cancelRun(client, id, cancel))
      .catch((error) => view.report({ severity: 'warning', summary: 'Could not cancel', detail: messageOf(error) }));
  };
  process.on('SIGINT', interrupt);
  try {
    const run = await submitted;
    view.begin(run);
    const result = await followRun(client, run.id, view, watch);
    return { id: run.id, result, interrupted: interrupts > 0 };
  } finally {
    process.off('SIGINT', interrupt);
  }
}
