// Reads a stack's history and the programs that made its versions, and lists and restores removed stacks.
import type { historyRoutes } from '../../contract/history.ts';
import { formatStackName, StackNameSchema } from '../../model/names.ts';
import { type RunRequest, withoutProgram } from '../../model/runs.ts';
import { currentInfos } from '../../runs/current-info.ts';
import { runInfo } from '../../runs/journal/event-pages.ts';
import { deployedConfig, pastProgram } from '../../runs/past-programs.ts';
import { submitRun } from '../../runs/submit.ts';
import { readHistory } from '../../stacks/history.ts';
import { restorableStacks } from '../../stacks/operations/removal.ts';
import { PreviewList } from '../../store/previews.ts';
import { type Answers, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { readPath } from '../requests.ts';
import { lendProgram } from '../uploads.ts';
import { PAGE_STACKS } from './stacks.ts';

export const historyAnswers: Answers<typeof historyRoutes> = {
  async getHistory(call) {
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
  },

  async listPreviews(call) {
    const { store } = call;
    const { limit, after } = call.query();
    const stack = await stackOf(call);
    const { ids, next } = await store.open(PreviewList).page(stack.id, limit, after);
    // Clients choose the ids of runs, so an erased run's id may have gone to a run of another stack.
    const runs = (await store.runs.getMany(ids)).filter(({ stackId }) => stackId === stack.id);
    return { runs: await currentInfos(store, runs, [stack]), next };
  },

  async getPastProgram(call) {
    const { version } = call.query();
    const stack = await stackOf(call);
    const { shelves, ...past } = await pastProgram(call.store, stack, Date.now(), version);
    await lendProgram(call, stack, { ...past.program, shelves });
    return past;
  },

  async getDeployedConfig(call) {
    return { config: await deployedConfig(call.store, await stackOf(call)) };
  },

  async listRemovedStacks(call) {
    const { org, project, after, expired } = call.query();
    // At the time 0, no removed stack has expired yet.
    const atMs = expired === 'true' ? 0 : Date.now();
    const all = (await restorableStacks(call.store, org ? `${org}/` : '', atMs)).filter(
      ({ name }) => (!project || name.project === project) && permits(call, 'read', name),
    );
    const start = all.findIndex(({ id }) => id === after) + 1;
    const stacks = all.slice(start, start + PAGE_STACKS);
    return { stacks, next: start + PAGE_STACKS < all.length ? stacks.at(-1)?.id : undefined };
  },

  /** A restore is a run, but cannot go through `startRun`, because a removed stack cannot be found by its name. */
  async restoreStack(call) {
    const { store, event, holder } = call;
    const name = readPath(event, StackNameSchema);
    const { id, runId, to = name, ...options } = call.body();
    demand(call, 'deploy', to);
    if (options.overrideFreeze) demand(call, 'admin', name);
    const [stack, earlier] = await Promise.all([store.stacks.read(id), store.runs.get(runId)]);
    // A client that repeats its request may find the stack restored already. The earlier run then has the old name.
    const removedAs = earlier?.stackId === id ? earlier.stack : stack?.removed && stack.name;
    if (!stack || !removedAs || formatStackName(removedAs) !== formatStackName(name)) {
      throw new HttpError(404, `No removed stack named ${formatStackName(name)} has that id.`);
    }
    await audit(call, { action: 'stack.restore', detail: `run ${runId}, as ${formatStackName(to)}` });
    const work = { kind: 'restore-stack', to } as const;
    const request: RunRequest = { ...withoutProgram(work), ...options };
    const { user: author, actors: coauthors } = holder;
    return runInfo(await submitRun(store, { id: runId, stack, request, author, coauthors, nowMs: Date.now() }));
  },
};
