// The pulumi CLI imports a state, renames a stack or removes a stack with one request. Here each of those is a state
// operation, which a coordinator performs. So the API submits the run, and waits for it to end.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../../model/events.ts';
import { type RunRequest, type StateOperation, withoutProgram } from '../../model/runs.ts';
import { readEventPage } from '../../runs/journal/event-pages.ts';
import { checkLock, checkOpenToPulumiCli } from '../../runs/pulumi-cli/start.ts';
import { submitRun } from '../../runs/submit.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { type Call, Reply } from '../call.ts';
import { HttpError } from '../errors.ts';

/** How long a request waits for its run. This must stay within the API function's time limit. */
const PATIENCE_MS = 22_000;
const FIRST_POLL_MS = 20;
const LAST_POLL_MS = 500;
const MAX_WARNING_LENGTH = 2000;

interface Verdict {
  succeeded: boolean;
  /** Why the run failed, or else the run's warnings. */
  text: string;
}

export async function checkOpenToStateOperation({ store }: Call, stack: StackRecord): Promise<void> {
  await checkOpenToPulumiCli(store, stack);
  await checkLock(store, stack);
}

export function submitStateOperation(
  { store, holder }: Call,
  stack: StackRecord,
  work: StateOperation,
): Promise<RunRecord> {
  const request: RunRequest = { ...withoutProgram(work), noWait: true, expectedVersion: stack.version };
  return submitRun(store, { id: randomUUID(), stack, request, author: holder.user, nowMs: Date.now() });
}

/**
 * The text may quote a state, and the pulumi CLI prints it as it is. So control characters are blanked, and so is `<{%`,
 * which begins one of that CLI's colour codes.
 */
function textOf(events: RunEvent[], message: string | undefined): string {
  const said = events.flatMap((event) =>
    event.type === 'diagnostic' && event.diagnostic.severity !== 'info' ? [event.diagnostic] : [],
  );
  const lines = [...said.map(({ summary, detail }) => (detail ? `${summary}. ${detail}` : summary)), message];
  return lines
    .filter(Boolean)
    .join('\n')
    .replace(/[^\P{Cc}\n]|<\{%/gu, ' ');
}

/** Gives undefined if the run is still going on when the request has to be answered. */
export async function awaitVerdict(store: Store, runId: string): Promise<Verdict | undefined> {
  const untilMs = Date.now() + PATIENCE_MS;
  for (let delayMs = FIRST_POLL_MS; Date.now() < untilMs; delayMs = Math.min(delayMs * 1.3, LAST_POLL_MS)) {
    const run = await store.runs.require(runId);
    // The CLI's next command follows at once, so the run counts as ended only when it has also freed the lock.
    if (run.end && !(await store.stacks.get(run.stackId)).queue.includes(runId)) {
      const { status, message } = run.end.result;
      return { succeeded: status === 'succeeded', text: textOf((await readEventPage(store, run, 0)).events, message) };
    }
    await sleep(delayMs);
  }
  return undefined;
}

/** The pulumi CLI prints this header as a warning. A header may hold only one line of printable ASCII. */
export function warningHeader(text: string | undefined): Record<string, string> {
  const line = text?.replace(/\s+/g, ' ').replace(/[^ -~]/g, '?');
  return line ? { 'x-pulumi-warning': line.slice(0, MAX_WARNING_LENGTH) } : {};
}

export async function performStateOperation(
  call: Call,
  stack: StackRecord,
  work: StateOperation,
): Promise<Reply<undefined>> {
  const { id } = await submitStateOperation(call, stack, work);
  const verdict = await awaitVerdict(call.store, id);
  if (!verdict) throw new HttpError(504, `It is taking long, and goes on. \`updraft watch ${id}\` shows how it ends.`);
  if (!verdict.succeeded) throw new HttpError(409, verdict.text);
  return new Reply(204, undefined, warningHeader(verdict.text));
}
