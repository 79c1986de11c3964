// A stack's past: its history, the programs of its versions, and stacks that were removed.
import { z } from 'zod';
import { type RunInfo, RunInfoSchema } from '../../contract/api.ts';
import {
  DeployedConfigSchema,
  type HistoryPage,
  HistoryPageSchema,
  type PastProgram,
  PastProgramSchema,
  type RemovedStack,
  RemovedStackPageSchema,
  RestoreRequestSchema,
} from '../../contract/stack-api.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { formatStackName, NameSchema, RunIdSchema, StackNameSchema } from '../../model/names.ts';
import { NO_BUNDLE, type RunRequest } from '../../model/runs.ts';
import { runInfo } from '../../runs/journal/event-pages.ts';
import { deployedConfig, pastProgram } from '../../runs/past-programs.ts';
import { submitRun } from '../../runs/submit.ts';
import { readHistory } from '../../stacks/history.ts';
import { restorableStacks } from '../../stacks/removal.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { cursorSchema, readPath, WholeNumberSchema } from '../requests.ts';
import { type Route, route, STACK_PATH, stackOf, type WithBody, type WithQuery } from '../route.ts';

const PAGE_SIZE = 100;

const HistoryQuerySchema = z.object({
  limit: WholeNumberSchema.pipe(z.int().min(1).max(PAGE_SIZE)).default(PAGE_SIZE),
  skip: WholeNumberSchema.optional(),
  after: cursorSchema(/^[\w:.#-]{1,100}$/),
});
const ProgramQuerySchema = z.object({ version: WholeNumberSchema.optional() });
const RemovedQuerySchema = z.object({
  org: NameSchema.optional(),
  project: NameSchema.optional(),
  after: RunIdSchema.optional(),
  expired: z.enum(['true', 'false']).optional(),
});

async function history(call: WithQuery<typeof HistoryQuerySchema>): Promise<HistoryPage> {
  const query = call.query();
  const stack = await stackOf(call);
  const { entries, next } = await readHistory(call.store, stack, query);
  const updates = entries.map(({ run, result, version, checkpoint }) => ({
    ...runInfo(run),
    result,
    version,
    madeVersion: checkpoint !== undefined,
  }));
  return { updates, next, oldestVersion: stack.oldestVersion };
}

async function program(call: WithQuery<typeof ProgramQuerySchema>): Promise<PastProgram> {
  const { version } = call.query();
  return pastProgram(call.store, await stackOf(call), Date.now(), version);
}

async function listRemoved(
  call: WithQuery<typeof RemovedQuerySchema>,
): Promise<{ stacks: RemovedStack[]; next?: string }> {
  const { org, project, after, expired } = call.query();
  const atMs = expired === 'true' ? 0 : Date.now();
  const all = (await restorableStacks(call.store, org ? `${org}/` : '', atMs)).filter(
    ({ name }) => (!project || name.project === project) && permits(call, 'read', name),
  );
  const start = all.findIndex(({ id }) => id === after) + 1;
  const stacks = all.slice(start, start + PAGE_SIZE);
  return { stacks, next: start + PAGE_SIZE < all.length ? stacks.at(-1)?.id : undefined };
}

/** A removed stack's name leads nowhere, so its one run is not submitted as others are. */
async function restore(call: WithBody<typeof RestoreRequestSchema>): Promise<RunInfo> {
  const { store, event, holder } = call;
  const name = readPath(event, StackNameSchema);
  const { id, runId, to = name, ...options } = call.body();
  demand(call, 'deploy', to);
  if (options.overrideFreeze) demand(call, 'admin', name);
  const [stack, earlier] = await Promise.all([store.stacks.read(id), store.runs.get(runId)]);
  // A client that repeats its request may find the stack restored already.
  const removedAs = earlier?.stackId === id ? earlier.stack : stack?.removed && stack.name;
  if (!stack || !removedAs || formatStackName(removedAs) !== formatStackName(name)) {
    throw new HttpError(404, `No removed stack named ${formatStackName(name)} has that id.`);
  }
  await audit(call, { action: 'stack.restore', detail: `run ${runId}, as ${formatStackName(to)}` });
  const work = { kind: 'restore-stack', to } as const;
  const request: RunRequest = { v: FORMAT_VERSION, work, bundle: NO_BUNDLE, config: {}, pins: [], ...options };
  return runInfo(
    await submitRun(store, {
      id: runId,
      stack,
      request,
      author: holder.user,
      coauthors: holder.actors,
      nowMs: Date.now(),
    }),
  );
}

export const stackHistoryRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${STACK_PATH}/history`,
    summary: "Read a stack's history, newest first",
    needs: 'read',
    query: HistoryQuerySchema,
    gives: HistoryPageSchema,
    answer: history,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/program`,
    summary: 'Read the bundle, pins and config that made a version',
    notes: 'By default the newest version that has a program. Secrets stay encrypted.',
    needs: 'plan',
    query: ProgramQuerySchema,
    gives: PastProgramSchema,
    answer: program,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/config`,
    summary: 'Read the config that a stack was last deployed with',
    notes: 'Values that events have set are left out. Secrets stay encrypted.',
    needs: 'plan',
    gives: DeployedConfigSchema,
    answer: async (call) => ({ config: await deployedConfig(call.store, await stackOf(call)) }),
  }),
  route({
    method: 'GET',
    path: '/v1/removed-stacks',
    summary: 'List the removed stacks that can be restored',
    notes: 'With `expired=true`, also those that were removed too long ago and have not been erased.',
    needs: 'token',
    query: RemovedQuerySchema,
    gives: RemovedStackPageSchema,
    answer: listRemoved,
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/restore`,
    summary: 'Restore a removed stack',
    notes: 'The path has the name that it was removed under. Safe to repeat.',
    needs: 'deploy',
    audit: 'stack.restore',
    body: RestoreRequestSchema,
    gives: RunInfoSchema,
    answer: restore,
  }),
];
