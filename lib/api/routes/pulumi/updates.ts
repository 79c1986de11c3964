// Creating, starting and cancelling an update. These take an access token; leases.ts has the routes in between.
import { z } from 'zod';
import { FORMAT_VERSION, parseVersioned } from '../../../model/formats.ts';
import { MAX_MESSAGE_LENGTH, NO_BUNDLE, RunRequestSchema } from '../../../model/runs.ts';
import { cancelPulumiCliRun } from '../../../runs/pulumi-cli/end.ts';
import { createPulumiCliRun, startPulumiCliRun } from '../../../runs/pulumi-cli/start.ts';
import { cancelRun } from '../../../runs/submit.ts';
import { changeTags } from '../../../stacks/tags.ts';
import type { RunRecord } from '../../../store/runs.ts';
import { HttpError } from '../../errors.ts';
import { audit, demand } from '../../guard.ts';
import { type Call, type Route, route, stackOf, type WithBody } from '../../route.ts';
import { fromPulumiConfig, PulumiValueSchema } from './config.ts';
import { provenanceOf } from './provenance.ts';
import { goMapOf, PULUMI_STACK_PATH, servicesOf, UPDATE_PATH, updateOf } from './shared.ts';
import { checkStateSize } from './sizes.ts';

/** From the last word of a route to the kind of run. */
const KINDS = { update: 'up', preview: 'up', refresh: 'refresh', destroy: 'destroy' } as const;
type Word = keyof typeof KINDS;

const CreateSchema = z.object({
  /** The preview of a refresh or a destroy comes on that command's own route. */
  options: z.object({ dryRun: z.boolean().optional() }).nullish(),
  config: goMapOf(PulumiValueSchema),
  metadata: z.object({ message: z.string().optional(), environment: goMapOf(z.string()) }).nullish(),
});
const CreatedSchema = z.object({
  updateID: z.string(),
  messages: z.array(z.object({ severity: z.string(), message: z.string() })),
});
const StartSchema = z.object({ tags: goMapOf(z.string()) });

async function create(call: WithBody<typeof CreateSchema>, word: Word): Promise<z.infer<typeof CreatedSchema>> {
  const stack = await stackOf(call);
  const { options, config, metadata } = call.body();
  const preview = word === 'preview' || options?.dryRun === true;
  if (!preview) demand(call, 'deploy', stack.name);
  const request = parseVersioned(RunRequestSchema, 'request', {
    v: FORMAT_VERSION,
    work: { kind: KINDS[word], mode: preview ? 'preview' : 'apply', options: {} },
    bundle: NO_BUNDLE,
    config: fromPulumiConfig(config),
    pins: [],
    noWait: true,
    message: metadata?.message?.slice(0, MAX_MESSAGE_LENGTH) || undefined,
    provenance: provenanceOf(metadata?.environment ?? {}),
    surroundings: metadata?.environment,
  });
  const warning = preview ? undefined : await checkStateSize(call, stack);
  const run = await createPulumiCliRun(servicesOf(call), stack, request, call.holder.user);
  return { updateID: run.id, messages: warning ? [{ severity: 'warning', message: warning }] : [] };
}

const describe = ({ id, kind, readOnly }: RunRecord): string => `${kind} ${id}${readOnly ? ' preview' : ''}`;

/** With no `journalVersion` in the answer, a newer CLI too sends whole checkpoints. */
async function start(call: WithBody<typeof StartSchema>): Promise<{ version: number; token: string }> {
  const { run, stack: found } = await updateOf(call);
  if (!run.outside) throw new HttpError(409, `Run ${run.id} is not the pulumi CLI's to start.`);
  if (!run.readOnly) demand(call, 'deploy', found.name);
  const { tags } = call.body();
  await audit(call, { action: 'run.submit', detail: `${describe(run)}, by the pulumi CLI` });
  const services = servicesOf(call);
  const { token, stack } = await startPulumiCliRun(services, run);
  if (run.readOnly) return { version: stack.version, token };
  // The lock is taken, so nothing may keep the token from the CLI now.
  await changeTags(call.store, stack.id, (before) => ({ ...before, ...tags })).catch((error: unknown) =>
    services.observer.log('warn', 'the tags of the update were not saved', { runId: run.id, error }),
  );
  return { version: stack.version + 1, token };
}

async function cancel(call: Call): Promise<undefined> {
  const { run, stack } = await updateOf(call);
  if (!run.readOnly) demand(call, 'deploy', stack.name);
  // The CLI names the last run when none is going on. Its own repeat of this request must still succeed.
  if (run.end && run.end.result.status !== 'cancelled' && !stack.queue.includes(run.id))
    throw new HttpError(409, `No update is in progress. The last one has ended (${run.end.result.status}).`);
  await audit(call, { action: 'run.cancel', detail: describe(run) });
  await (run.outside ? cancelPulumiCliRun(servicesOf(call), run) : cancelRun(call.store, run, 'finish'));
}

export const updateRoutes: Route[] = [
  ...(Object.keys(KINDS) as Word[]).map((word) =>
    route({
      method: 'POST',
      path: `${PULUMI_STACK_PATH}/${word}`,
      summary: `Create an update, for \`pulumi ${word === 'update' ? 'up' : word}\``,
      needs: 'plan',
      unaudited: 'nothing happens until the update is started',
      body: CreateSchema,
      gives: CreatedSchema,
      answer: (call) => create(call, word),
    }),
  ),
  route({
    method: 'POST',
    path: UPDATE_PATH,
    summary: 'Start an update, which gives its lease',
    notes: 'One that changes the state needs `deploy`. The lease is stored hashed, and is good for this update alone.',
    needs: 'plan',
    audit: 'run.submit',
    body: StartSchema,
    gives: z.object({ version: z.int(), token: z.string() }),
    answer: start,
  }),
  route({
    method: 'POST',
    path: `${UPDATE_PATH}/cancel`,
    summary: 'Cancel an update',
    needs: 'plan',
    audit: 'run.cancel',
    answer: cancel,
  }),
];
