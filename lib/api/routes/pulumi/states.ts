// A whole state out and in. The pulumi CLI's outputs, stack references and `state` commands are all made of these two.
import { z } from 'zod';
import { pulumiExportUrl } from '../../../runs/export.ts';
import { uploadSoFar, withCommittedOutputs } from '../../../runs/pulumi-cli/uploads.ts';
import { markVersion } from '../../../stacks/exported-version.ts';
import { stageImport } from '../../../stacks/import.ts';
import { serviceSecretsProvider } from '../../../state/transfers.ts';
import type { StackRecord } from '../../../store/stacks.ts';
import { audit } from '../../guard.ts';
import { digitsSchema, originOf, readPath } from '../../requests.ts';
import { type Call, Reply, type Route, route, stackOf } from '../../route.ts';
import { ownFieldsOf, restoreOwnFields } from './own-fields.ts';
import { PULUMI_STACK_PATH, UPDATE_PATH, updateOf } from './shared.ts';
import { readState, STATE_BODY } from './sizes.ts';
import { awaitVerdict, checkOpenToStateOperation, submitStateOperation } from './state-operations.ts';

const VersionPathSchema = z.object({
  version: digitsSchema('the number of a version').optional(),
});
const StatusSchema = z.object({
  status: z.enum(['running', 'succeeded', 'failed']),
  events: z.array(z.object({ index: z.string(), kind: z.string(), fields: z.object({ text: z.string() }) })),
  continuationToken: z.string().optional(),
});
const REDIRECT = { 307: '`Location` is a presigned URL of the state' };

/** An export of a killed update must hold what it created, or importing that export would lose those resources. */
async function uploadUrl({ store, event }: Call, stack: StackRecord): Promise<string | undefined> {
  const run = stack.queue[0] === undefined ? undefined : await store.runs.require(stack.queue[0]);
  const key = run?.outside && (await uploadSoFar(store, run));
  const deployment = key && (await withCommittedOutputs(store, stack, key));
  if (!deployment) return undefined;
  const provider = serviceSecretsProvider(originOf(event), stack.name);
  const marked = markVersion(deployment, stack, stack.version);
  return store.checkpoints.exportUrl(stack.id, marked, { provider, contentEncoding: 'gzip' });
}

async function exportState(call: Call): Promise<Reply<undefined>> {
  const { version } = readPath(call.event, VersionPathSchema);
  const stack = await stackOf(call);
  const location =
    (version === undefined && (await uploadUrl(call, stack))) ||
    (await pulumiExportUrl(call.store, stack, { serviceUrl: originOf(call.event), version }));
  return new Reply(307, undefined, { location });
}

async function importState(call: Call): Promise<{ updateId: string }> {
  const { store } = call;
  const stack = await stackOf(call);
  await checkOpenToStateOperation(call, stack);
  const ownFields = await ownFieldsOf(store, stack);
  const { deployment } = readState(call);
  restoreOwnFields(deployment, ownFields);
  const run = await submitStateOperation(call, stack, await stageImport(store, stack, deployment));
  await audit(call, { action: 'run.submit', detail: `${run.kind} ${run.id}, by the pulumi CLI` });
  return { updateId: run.id };
}

/** The CLI asks again for as long as there is a `continuationToken`. */
async function status(call: Call): Promise<z.infer<typeof StatusSchema>> {
  const { run } = await updateOf(call);
  const verdict = run.outside && !run.end ? undefined : await awaitVerdict(call.store, run.id);
  if (!verdict) return { status: 'running', events: [], continuationToken: '0' };
  const events = verdict.text ? [{ index: '0', kind: 'stderr', fields: { text: `${verdict.text}\n` } }] : [];
  return { status: verdict.succeeded ? 'succeeded' : 'failed', events };
}

export const stateRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/export`,
    summary: "Export a stack's state",
    needs: 'read',
    replies: REDIRECT,
    answer: exportState,
  }),
  route({
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/export/{version}`,
    summary: 'Export an earlier version of the state',
    needs: 'read',
    replies: REDIRECT,
    answer: exportState,
  }),
  route({
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/import`,
    summary: 'Start to import a state',
    needs: 'deploy',
    audit: 'run.submit',
    rawBody: STATE_BODY,
    gives: z.object({ updateId: z.string() }),
    answer: importState,
  }),
  route({
    method: 'GET',
    path: UPDATE_PATH,
    summary: 'Wait for an update or an import to end',
    notes: 'Ask again for as long as there is a `continuationToken`.',
    needs: 'read',
    gives: StatusSchema,
    answer: status,
  }),
];
