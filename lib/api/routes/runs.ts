// Runs: starting, following and cancelling them.
import { z } from 'zod';
import {
  ApprovalsSchema,
  CancelRequestSchema,
  type EventPage,
  EventPageSchema,
  RejectRequestSchema,
  type RunInfo,
  RunInfoSchema,
} from '../../contract/api.ts';
import { formatStackName, RunIdSchema } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import { noSuchRun } from '../../model/retention.ts';
import { changesState, isStateOperation, RunRequestSchema } from '../../model/runs.ts';
import { own } from '../../model/values.ts';
import { readEventPage, runInfo } from '../../runs/journal/event-pages.ts';
import { approveRun, rejectRun } from '../../runs/proposals.ts';
import { cancelRun, submitRun } from '../../runs/submit.ts';
import { decryptConfig } from '../../secrets/deployments.ts';
import { stackCipher } from '../../stacks/create.ts';
import type { RunRecord } from '../../store/runs.ts';
import { checkSameSettings } from '../../triggers/approvals.ts';
import { brokenReaders } from '../../triggers/broken-readers.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { digitsSchema, readPath } from '../requests.ts';
import {
  type Call,
  type Role,
  type Route,
  route,
  STACK_PATH,
  stackOf,
  type WithBody,
  type WithQuery,
} from '../route.ts';
import { isUploaded } from './uploads.ts';

const RunPathSchema = z.object({ runId: RunIdSchema });
const EventsQuerySchema = z.object({
  from: digitsSchema('the `next` of an earlier page').default(0),
});

/** Judged by the run's stack as it is named now. */
export async function runOf(call: Call, role: (run: RunRecord) => Role): Promise<RunRecord> {
  const { store, event } = call;
  const { runId } = readPath(event, RunPathSchema);
  const run = await store.runs.get(runId);
  if (!run) throw new HttpError(404, noSuchRun(runId));
  // Watchers poll, and a token with no scope may read any run whatever its stack is called.
  if (role(run) === 'read' && call.holder.scope === undefined) return run;
  demand(call, role(run), (await store.stacks.get(run.stackId)).name);
  return run;
}

async function checkBundle({ store }: Call, hash: string): Promise<void> {
  if (await isUploaded(store, 'bundle', hash)) return;
  throw new HttpError(400, `The bundle ${hash} is not in the service's store. Upload it first.`);
}

async function checkPin({ store, environment }: Call, pin: Pin): Promise<void> {
  if (pin.artifact.kind !== 'store') return;
  const [plugin, platform] = [`${pin.package} ${pin.version}`, environment.UPDRAFT_PLATFORM];
  const sha256 = own(pin.artifact.sha256, platform);
  if (sha256 === undefined) {
    throw new HttpError(
      400,
      `The pin of ${plugin} has no hash for ${platform}, where the service runs. Run \`updraft plugin install\`.`,
    );
  }
  if (!(await isUploaded(store, 'plugin', sha256))) {
    throw new HttpError(400, `The plugin ${plugin} for ${platform} is not in the service's store. Upload it first.`);
  }
}

async function submit(call: WithBody<typeof RunRequestSchema>): Promise<RunInfo> {
  const { store, event, holder } = call;
  const { runId: id } = readPath(event, RunPathSchema);
  const request = call.body();
  const stack = await stackOf(call);
  const flags = [
    'to' in request.work && `to ${formatStackName(request.work.to)}`,
    !changesState(request.work) && '(read-only)',
    request.overrideFreeze && '(overrides a freeze)',
  ];
  await audit(call, { action: 'run.submit', detail: [request.work.kind, id, ...flags].filter(Boolean).join(' ') });
  if (changesState(request.work)) demand(call, 'deploy', stack.name);
  if (request.overrideFreeze) demand(call, 'admin', stack.name);
  if ('to' in request.work) demand(call, 'deploy', request.work.to);
  // A run that is bound to fail is refused here, before it waits in the queue or takes the lock.
  const bundles =
    request.work.kind === 'probe' || isStateOperation(request.work) ? [] : [request.bundle, request.dependencies];
  await Promise.all([
    ...bundles.map((hash) => hash && checkBundle(call, hash)),
    ...request.pins.map((pin) => checkPin(call, pin)),
  ]);
  decryptConfig(request.config, await stackCipher(store, stack));
  const ambient = call.environment.UPDRAFT_AMBIENT_DIGEST;
  const planned = 'plan' in request.work && request.work.plan && (await store.runs.get(request.work.plan));
  if (planned) await checkSameSettings({ store, ambient }, planned);
  return runInfo(
    await submitRun(store, {
      id,
      stack,
      request,
      author: holder.user,
      coauthors: holder.actors,
      ambient,
      nowMs: Date.now(),
    }),
  );
}

async function events(call: WithQuery<typeof EventsQuerySchema>): Promise<EventPage> {
  const { from } = call.query();
  const run = await runOf(call, () => 'read');
  const page = await readEventPage(call.store, run, from);
  const warning = await brokenReaders(call.store, run, page, (stack) => permits(call, 'read', stack));
  if (!warning) return page;
  // A summary is the last event of its pass.
  const at = page.events.findIndex(({ type }) => type === 'summary');
  return { ...page, events: page.events.toSpliced(at < 0 ? page.events.length : at, 0, warning) };
}

async function cancel(call: WithBody<typeof CancelRequestSchema>): Promise<RunInfo> {
  const request = call.body();
  return runInfo(
    await cancelRun(call.store, await runOf(call, (run) => (run.readOnly ? 'plan' : 'deploy')), request.cancel),
  );
}

async function approve(call: Call): Promise<RunInfo> {
  const { store, environment, holder } = call;
  const run = await runOf(call, () => 'deploy');
  await checkSameSettings({ store, ambient: environment.UPDRAFT_AMBIENT_DIGEST }, run);
  return runInfo(await approveRun(store, run, holder.user, Date.now(), holder.actors));
}

async function reject(call: WithBody<typeof RejectRequestSchema>): Promise<RunInfo> {
  const run = await runOf(call, () => 'deploy');
  const { reason } = call.body();
  return runInfo(await rejectRun(call.store, run, { by: call.holder.user, atMs: Date.now(), reason }));
}

async function approvals(call: Call): Promise<{ runs: RunInfo[] }> {
  const runs = await call.store.runs.getMany((await stackOf(call)).proposals ?? []);
  return { runs: runs.filter(({ decision }) => decision?.verdict !== 'rejected').map(runInfo) };
}

export const runRoutes: Route[] = [
  route({
    method: 'PUT',
    path: `${STACK_PATH}/runs/{runId}`,
    summary: 'Start a run',
    notes:
      "The client chooses the id, so it is safe to repeat. A run that changes the state needs `deploy`. The bundle and the plugins for the service's platform must have been uploaded, and the config's secrets must open with the stack's key.",
    needs: 'plan',
    audit: 'run.submit',
    body: RunRequestSchema,
    gives: RunInfoSchema,
    answer: submit,
  }),
  route({
    method: 'GET',
    path: '/v1/runs/{runId}',
    summary: 'Read a run',
    needs: 'token',
    gives: RunInfoSchema,
    answer: async (call) => runInfo(await runOf(call, () => 'read')),
  }),
  route({
    method: 'GET',
    path: '/v1/runs/{runId}/events',
    summary: "Read a page of a run's events",
    notes:
      'Pass `next` as `from` until `result` is present. `more` is a presigned URL of further events, as a gzip JSON list.',
    needs: 'token',
    query: EventsQuerySchema,
    gives: EventPageSchema,
    answer: events,
  }),
  route({
    method: 'POST',
    path: '/v1/runs/{runId}/cancel',
    summary: 'Cancel a run',
    notes:
      '`finish` lets steps in flight finish, and `now` stops their providers. A run that changes the state needs `deploy`.',
    needs: 'plan',
    audit: 'run.cancel',
    body: CancelRequestSchema,
    gives: RunInfoSchema,
    answer: cancel,
  }),
  route({
    method: 'POST',
    path: '/v1/runs/{runId}/approve',
    summary: 'Approve a change that waits',
    notes: 'Gives the run that it starts. Repeating it starts no other.',
    needs: 'deploy',
    audit: 'run.approve',
    gives: RunInfoSchema,
    answer: approve,
  }),
  route({
    method: 'POST',
    path: '/v1/runs/{runId}/reject',
    summary: 'Reject a change that waits',
    needs: 'deploy',
    audit: 'run.reject',
    body: RejectRequestSchema,
    gives: RunInfoSchema,
    answer: reject,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/approvals`,
    summary: 'List the changes that wait for approval',
    needs: 'read',
    gives: ApprovalsSchema,
    answer: approvals,
  }),
];
