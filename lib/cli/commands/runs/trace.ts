// `updraft trace`: where a run's time went.

import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import type { Client } from '../../../client/client.ts';
import { makeFolder, saveFile } from '../../../disk/files.ts';
import { chromeTrace, renderTrace } from '../../../display/terminal/trace.ts';
import { buildTimeline } from '../../../display/timeline.ts';
import { type RunEvent, RunEventSchema } from '../../../model/events.ts';
import type { RunResult } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';
import { findRun } from '../../run/follow.ts';

export interface TraceFlags {
  file?: string;
  json?: boolean;
}

/** All of a run's events, or those so far if it has not ended. */
async function readEvents(client: Client, id: string): Promise<{ events: RunEvent[]; result?: RunResult }> {
  const pages: RunEvent[][] = [];
  for (let position = 0; ; ) {
    const { events, more, next, result } = await client.call('getEvents', { runId: id, query: { from: position } });
    pages.push(events, more ? await client.download(more, z.array(RunEventSchema)) : []);
    if (result || next === position) return { events: pages.flat(), result };
    position = next;
  }
}

export async function trace(context: CliContext, id: string | undefined, { file, json }: TraceFlags): Promise<void> {
  const { output } = context;
  const found = await findRun(context, id, { orLast: true });
  const { events, result = found.result } = await readEvents(await context.client(), found.id);
  const run = { ...found, result };
  const timeline = buildTimeline(run, events, Date.now());
  // The default is outside the project, where the file would become part of the next bundle.
  const path = file === undefined ? join(context.home, 'traces', `${run.id}.json`) : resolve(context.cwd, file);
  if (file === undefined) makeFolder(dirname(path), 0o700);
  saveFile(path, `${JSON.stringify(chromeTrace(run, timeline))}\n`);
  if (json) output.printJson({ run: run.id, file: path, ...timeline });
  else {
    output.printRendered(renderTrace(run, timeline, output.paint));
    output.print(`\nThe timeline is in ${path}. Open it in Perfetto or chrome://tracing.`);
  }
}
