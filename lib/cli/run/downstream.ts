// Has the service carry a preview into the stacks that read its outputs, and gathers what they would do. The service
// goes on only while it is asked, so nothing further starts once the CLI has gone.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../client/client.ts';
import type { Downstream, DownstreamStack } from '../../contract/downstream.ts';
import type { RunInfo } from '../../contract/runs.ts';
import {
  type DownstreamReport,
  type Effect,
  effectOf,
  READERS_AFFECTED,
  READERS_BROKEN,
} from '../../display/downstream.ts';
import { UNWATCHED_MS } from '../../model/downstream.ts';
import type { RunEvent } from '../../model/events.ts';
import { formatStackName } from '../../model/names.ts';
import { followRun, leastGapMs } from './follow.ts';
import { REMINDER_MS } from './text-view.ts';
import type { RunView } from './view.ts';

const MIN_POLL_MS = 50;
const STACKS_READ_AT_ONCE = 8;

/** A view that passes everything on to another, but for its events, which go through `show`. */
function viewWith(view: RunView, show: RunView['show']): RunView {
  return {
    show,
    begin: (run) => view.begin(run),
    notice: (text) => view.notice(text),
    report: (diagnostic) => view.report(diagnostic),
    end: (result, revealed) => view.end(result, revealed),
    leave: () => view.leave(),
  };
}

const namesReaders = (event: RunEvent): boolean =>
  event.type === 'diagnostic' && [READERS_BROKEN, READERS_AFFECTED].includes(event.diagnostic.summary);

/** Leaves out the plan's own remarks on its readers, of which the report says more. */
export const withoutReaders = (view: RunView): RunView =>
  viewWith(view, (events, waitingFor) =>
    view.show(
      events.filter((event) => !namesReaders(event)),
      waitingFor,
    ),
  );

/** The first Ctrl-C cancels the previews, and the second exits the CLI. */
async function walk(client: Client, runId: string, view: RunView): Promise<Downstream> {
  let isInterrupted = false;
  const interrupt = (): void => {
    if (isInterrupted) process.exit(1);
    isInterrupted = true;
    view.notice('Cancelling the downstream previews. Press Ctrl-C again to leave.');
  };
  process.on('SIGINT', interrupt);
  try {
    const [startedAtMs, announced] = [Date.now(), new Set<string>()];
    for (let remindAtMs = startedAtMs + REMINDER_MS; ; ) {
      const route = isInterrupted ? 'cancelDownstream' : 'advanceDownstream';
      const answer = await client.call(route, { runId }, { patienceMs: UNWATCHED_MS });
      if (answer.status !== 'running') return answer;
      const running = answer.stacks.filter(({ isRunning }) => isRunning).map(({ stack }) => formatStackName(stack));
      const fresh = running.filter((name) => !announced.has(name));
      for (const name of fresh) announced.add(name);
      const isReminder = fresh.length === 0 && Date.now() > remindAtMs;
      if (fresh.length > 0) view.notice(`Previewing downstream: ${fresh.join(', ')}`);
      if (isReminder) view.notice(`Still previewing downstream: ${running.join(', ')}`);
      if (fresh.length > 0 || isReminder) remindAtMs = Date.now() + REMINDER_MS;
      await sleep(Math.max(MIN_POLL_MS, leastGapMs(Date.now() - startedAtMs)));
    }
  } finally {
    process.off('SIGINT', interrupt);
  }
}

async function effectOn(client: Client, entry: DownstreamStack, view: RunView): Promise<Effect> {
  const eventsOf = async (run: RunInfo | undefined): Promise<RunEvent[]> => {
    const pages: RunEvent[][] = [];
    const recorder = viewWith(view, (events) => void pages.push(events));
    if (run?.result) await followRun(client, run.id, recorder);
    return pages.flat();
  };
  return effectOf(entry, ...(await Promise.all([eventsOf(entry.run), eventsOf(entry.baseline)])));
}

/** `runId` is a preview that has succeeded. The view is told only of progress. */
export async function previewDownstream(client: Client, runId: string, view: RunView): Promise<DownstreamReport> {
  const { stacks, ...rest } = await walk(client, runId, view);
  const effects: Effect[] = [];
  for (let at = 0; at < stacks.length; at += STACKS_READ_AT_ONCE) {
    const some = stacks.slice(at, at + STACKS_READ_AT_ONCE);
    effects.push(...(await Promise.all(some.map((entry) => effectOn(client, entry, view)))));
  }
  return { ...rest, effects };
}
