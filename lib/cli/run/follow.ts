// Finds a run, and shows its events until it ends. Events are fetched by their position in the journal, so none is
// missed or shown twice.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { isTransient } from '../../client/calls.ts';
import type { Client } from '../../client/client.ts';
import { runPage } from '../../contract/links.ts';
import type { EventPage, RunInfo } from '../../contract/runs.ts';
import { UserError } from '../../model/diagnostics.ts';
import { type RunEvent, RunEventSchema } from '../../model/events.ts';
import { formatStackName, RunIdSchema } from '../../model/names.ts';
import type { RunResult } from '../../model/runs.ts';
import type { CliContext } from '../context.ts';
import type { RunFlags } from './flags.ts';
import { JsonView } from './json-view.ts';
import { TextView } from './text-view.ts';
import type { RunView, ViewOptions } from './view.ts';

const MIN_POLL_MS = 15;
const MAX_POLL_MS = 1_000;
/** The delay between polls is this share of the time for which the run has been silent. */
const POLL_SHARE_OF_SILENCE = 0.1;
/**
 * The CLI also waits three times as long as the last answer took, up to this limit, so that watching does not slow down
 * a busy service.
 */
const MAX_COURTESY_MS = 300;
/** A page with this many events may have been cut short, so the next is asked for at once. */
const FULL_PAGE_EVENTS = 2_000;
const OUTAGE_PATIENCE_MS = 10 * 60_000;
/** The user is told of connection trouble only after this many faults in a row. */
const FAULTS_BEFORE_NOTICE = 3;

export function viewOptions(context: CliContext, { suppressOutputs, suppressPermalink }: RunFlags): ViewOptions {
  const linkTo = (id: string): string | undefined => context.connected && context.connected.url + runPage(id);
  return { suppressOutputs, linkTo: suppressPermalink ? undefined : linkTo };
}

/**
 * Chooses the view for the flags. Under --json, every later error and warning of the command becomes a JSON message
 * too.
 */
export function openView(context: CliContext, flags: RunFlags): RunView {
  if (!flags.json) return new TextView(context.output, viewOptions(context, flags));
  const view = new JsonView(context.output, viewOptions(context, flags));
  context.output.diagnosticSink = (diagnostic) => view.report(diagnostic);
  return view;
}

export function pollDelayMs(silenceMs: number): number {
  return Math.min(MAX_POLL_MS, Math.max(MIN_POLL_MS, silenceMs * POLL_SHARE_OF_SILENCE));
}

/**
 * The shortest delay between polls, once a run has been followed for this long. Each poll costs a request, and the
 * run's end is seen half a delay late on average. A delay that grows with the square root of the time balances those
 * two costs.
 */
export function leastGapMs(followedMs: number): number {
  return Math.min(MAX_POLL_MS, 3 * Math.sqrt(Math.max(followedMs, 0)));
}

export async function followRun(
  client: Client,
  id: string,
  view: RunView,
  watch?: (events: RunEvent[]) => void,
): Promise<RunResult> {
  const startedAtMs = Date.now();
  let position = 0;
  let heldUpBy: string | undefined;
  let lastNewsAtMs = startedAtMs;
  for (;;) {
    const askedAtMs = Date.now();
    const page = await readPage(client, id, position, view);
    const courtesyMs = Math.min(3 * (Date.now() - askedAtMs), MAX_COURTESY_MS);
    view.show(page.events, page.waitingFor);
    watch?.(page.events);
    if (page.result) return page.result;
    if (page.heldUpBy && page.heldUpBy !== heldUpBy)
      view.notice(`The run is held up, and is tried again: ${page.heldUpBy}`);
    heldUpBy = page.heldUpBy;
    if (page.next !== position) lastNewsAtMs = Date.now();
    position = page.next;
    if (page.events.length >= FULL_PAGE_EVENTS) continue;
    await sleep(Math.max(courtesyMs, pollDelayMs(Date.now() - lastNewsAtMs), leastGapMs(Date.now() - startedAtMs)));
  }
}

async function readPage(client: Client, id: string, position: number, view: RunView): Promise<EventPage> {
  let faults = 0;
  const onFault = (error: UserError): void => {
    if (++faults === FAULTS_BEFORE_NOTICE) view.notice(`${error.diagnostics[0]?.summary}. Trying again.`);
  };
  // The download is retried together with the page, because its presigned URL may expire during an outage.
  const attempt = async (): Promise<EventPage> => {
    const page = await client.call('getEvents', { runId: id, query: { from: position } }, { patienceMs: 0 });
    const more: RunEvent[] = page.more ? await client.download(page.more, z.array(RunEventSchema)) : [];
    return { ...page, events: page.events.concat(more) };
  };
  try {
    return await client.retrying(attempt, { patienceMs: OUTAGE_PATIENCE_MS, onFault });
  } catch (error) {
    view.leave();
    if (!isTransient(error)) throw error;
    throw new UserError(
      `Lost sight of run ${id}, which goes on. \`updraft watch ${id}\` finds it again`,
      error.message,
    );
  }
}

/**
 * The run with this id. With no id, it is the run that holds the stack's lock, or under `orLast` the stack's last run
 * if none does.
 */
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
  return (await context.client()).call('getRun', { runId: id });
}

/**
 * A proposal's result says that it waits for approval. Once someone has decided, that message is replaced by the
 * decision.
 */
function asDecided(result: RunResult, { decision }: RunInfo): RunResult {
  if (!decision) return result;
  const { verdict, by, reason, run } = decision;
  const sentences = [`This run only planned, and was ${verdict} by ${by}.`];
  if (run) sentences.push(`It was carried out by run ${run}.`);
  else if (reason) sentences.push(`The reason: ${reason}`);
  return { ...result, message: sentences.join(' ') };
}

/** Shows a run that this command only watches. Ctrl-C stops the watching, and leaves the run going. */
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
