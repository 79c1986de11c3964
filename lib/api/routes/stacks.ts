// Stacks: making, listing, tags, settings and freezes.
import { z } from 'zod';
import { describeChange, redirectsRuns, roleToChange } from '../../access/settings.ts';
import { type StackInfo, StackInfoSchema, StackPageSchema } from '../../contract/api.ts';
import { type Referrers, ReferrersSchema, TagChangesSchema } from '../../contract/stack-api.ts';
import { MAX_POOL_RULES } from '../../model/limits.ts';
import { formatStackName, NameSchema, StackNameSchema } from '../../model/names.ts';
import { FreezeSchema, StackSettingsSchema } from '../../model/stacks.ts';
import { heldConfig } from '../../runs/held-config.ts';
import { runInfo } from '../../runs/journal/event-pages.ts';
import { nudgeTriggers } from '../../runs/outbox.ts';
import { outdatePlans } from '../../runs/plans.ts';
import { createStack } from '../../stacks/create.ts';
import { referrersOf } from '../../stacks/referrers.ts';
import { changeTags, type Tags } from '../../stacks/tags.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { staleUpstreams } from '../../triggers/upstreams.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { cursorSchema, readPath } from '../requests.ts';
import { type Call, type Route, route, STACK_PATH, stackOf, type WithBody, type WithQuery } from '../route.ts';
import { stackHistoryRoutes } from './stack-history.ts';

const IAM_ARN_LENGTH = 2048;
export const PAGE_STACKS = 100;
/** A page ends early once it is this long, because a stack with a long queue is large. */
const PAGE_CHARACTERS = 1_000_000;

export const StackCursorSchema = cursorSchema(/^[\w./-]{1,302}$/);
const ListQuerySchema = z.object({
  org: NameSchema.optional(),
  project: NameSchema.optional(),
  after: StackCursorSchema,
});
const FreezeRequestSchema = z.strictObject({ reason: FreezeSchema.shape.reason });

async function stackInfo(store: Store, stack: StackRecord): Promise<StackInfo> {
  const { name, version, state, lastRun, freeze, settings, tags } = stack;
  const queue = (await store.runs.getMany(stack.queue)).map(runInfo);
  const [stale, heldConfig] = [await staleUpstreams(store, stack), stack.overrides && Object.keys(stack.overrides)];
  return { name, version, state, queue, lastRun, stale, heldConfig, freeze, settings, tags };
}

/** Only stacks within the token's scope are read, so that not even `next` names another. */
export async function readPage(
  { store, holder }: Call,
  query: z.infer<typeof ListQuerySchema>,
): Promise<StackRecord[]> {
  const [org = query.org, project = query.project, stack] = holder.scope?.split('/') ?? [];
  if (org && project && stack) {
    const only = await store.stacks.find({ org, project, stack });
    return only && formatStackName(only.name) > (query.after ?? '') ? [only] : [];
  }
  const prefix = org ? `${org}/${project ? `${project}/` : ''}` : '';
  // One more than a page shows whether there is another.
  return store.stacks.list({ prefix, after: query.after, limit: PAGE_STACKS + 1 });
}

async function list(call: WithQuery<typeof ListQuerySchema>): Promise<{ stacks: StackInfo[]; next?: string }> {
  const { store } = call;
  const query = call.query();
  const found = await readPage(call, query);
  const stacks: StackInfo[] = [];
  let characters = 0;
  for (const [index, stack] of found.entries()) {
    const { org = stack.name.org, project = stack.name.project } = query;
    if (stack.name.org === org && stack.name.project === project && permits(call, 'read', stack.name)) {
      stacks.push(await stackInfo(store, stack));
      characters += JSON.stringify(stacks.at(-1)).length;
    }
    const isFull = index + 1 === PAGE_STACKS || characters > PAGE_CHARACTERS;
    if (isFull && index + 1 < found.length) return { stacks, next: formatStackName(stack.name) };
  }
  return { stacks };
}

async function create({ store, event }: Call): Promise<StackInfo> {
  const name = readPath(event, StackNameSchema);
  const stack = await createStack(store, name);
  if (!stack) throw new HttpError(409, `The stack ${formatStackName(name)} already exists.`);
  return stackInfo(store, stack);
}

async function read(call: Call): Promise<StackInfo> {
  const stack = await stackOf(call);
  const overrides = (await heldConfig(call.store, stack)) ?? {};
  return stackInfo(call.store, { ...stack, overrides: Object.keys(overrides).length > 0 ? overrides : undefined });
}

async function change(call: Call, fields: Partial<StackRecord>): Promise<StackInfo> {
  const { id } = await stackOf(call);
  return stackInfo(call.store, await call.store.stacks.change(id, (stack) => ({ ...stack, ...fields })));
}

async function unfreeze(call: Call): Promise<StackInfo> {
  const info = await change(call, { freeze: undefined });
  await nudgeTriggers(call.store, [(await stackOf(call)).id], Date.now());
  return info;
}

async function putSettings(call: WithBody<typeof StackSettingsSchema>): Promise<StackInfo> {
  const settings = call.body();
  const [pools, known] = [Object.values(settings.pools ?? {}), call.environment.UPDRAFT_POOLS];
  if (pools.length > MAX_POOL_RULES) throw new HttpError(400, `A stack may have at most ${MAX_POOL_RULES} pool rules.`);
  const unknown = pools.find((pool) => !known.includes(pool));
  if (unknown) throw new HttpError(400, `The service has no pool named ${unknown}. It has ${known.join(', ')}.`);
  if ([settings.deployRole, settings.readOnlyRole].some((arn) => arn && arn.length > IAM_ARN_LENGTH)) {
    throw new HttpError(400, `A role's ARN may be at most ${IAM_ARN_LENGTH} characters long.`);
  }
  let detail = '';
  const changed = await call.store.stacks.change((await stackOf(call)).id, (stack) => {
    demand(call, roleToChange(stack.settings, settings), stack.name);
    detail ||= describeChange(stack.settings, settings);
    return { ...(redirectsRuns(stack.settings, settings) ? outdatePlans(stack) : stack), settings };
  });
  await audit(call, { action: 'stack.settings', detail });
  return stackInfo(call.store, changed);
}

async function freeze(call: WithBody<typeof FreezeRequestSchema>): Promise<StackInfo> {
  const { reason } = call.body();
  await audit(call, { action: 'stack.freeze', detail: reason });
  return change(call, { freeze: { reason, by: call.holder.user, atMs: Date.now() } });
}

async function patchTags(call: WithBody<typeof TagChangesSchema>): Promise<StackInfo> {
  const changes = call.body();
  const apply = (tags: Tags): Tags =>
    Object.fromEntries(
      Object.entries({ ...tags, ...changes }).filter((tag): tag is [string, string] => tag[1] !== null),
    );
  const stack = await changeTags(call.store, (await stackOf(call)).id, apply);
  await audit(call, { action: 'stack.tag', detail: Object.keys(changes).join(', ') });
  return stackInfo(call.store, stack);
}

async function referrers(call: Call): Promise<Referrers> {
  const { stacks, unchecked } = await referrersOf(call.store, await stackOf(call));
  const visible = stacks.filter((name) => permits(call, 'read', name));
  return { stacks: visible, hidden: stacks.length - visible.length, unchecked };
}

export const stackRoutes: Route[] = [
  route({
    method: 'GET',
    path: '/v1/stacks',
    summary: 'List stacks',
    needs: 'token',
    query: ListQuerySchema,
    gives: StackPageSchema,
    answer: list,
  }),
  route({
    method: 'POST',
    path: STACK_PATH,
    summary: 'Create a stack',
    needs: 'deploy',
    audit: 'stack.create',
    gives: StackInfoSchema,
    answer: create,
  }),
  route({
    method: 'GET',
    path: STACK_PATH,
    summary: 'Read a stack',
    notes: 'The first run in `queue` holds the lock.',
    needs: 'read',
    gives: StackInfoSchema,
    answer: read,
  }),
  route({
    method: 'PUT',
    path: `${STACK_PATH}/settings`,
    summary: "Replace a stack's settings",
    notes: 'Some changes need `admin`. One to the roles or pools makes waiting plans stale.',
    needs: 'deploy',
    audit: 'stack.settings',
    body: StackSettingsSchema,
    gives: StackInfoSchema,
    answer: putSettings,
  }),
  route({
    method: 'PUT',
    path: `${STACK_PATH}/freeze`,
    summary: 'Freeze a stack',
    needs: 'deploy',
    audit: 'stack.freeze',
    body: FreezeRequestSchema,
    gives: StackInfoSchema,
    answer: freeze,
  }),
  route({
    method: 'DELETE',
    path: `${STACK_PATH}/freeze`,
    summary: 'Lift a freeze',
    // Whoever could lift a freeze could override it.
    needs: 'admin',
    audit: 'stack.unfreeze',
    gives: StackInfoSchema,
    answer: unfreeze,
  }),
  route({
    method: 'PATCH',
    path: `${STACK_PATH}/tags`,
    summary: "Change a stack's tags",
    notes: 'Null removes a tag, and those that are not named stay.',
    needs: 'deploy',
    audit: 'stack.tag',
    body: TagChangesSchema,
    gives: StackInfoSchema,
    answer: patchTags,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/referrers`,
    summary: 'List the stacks that refer to this one',
    needs: 'read',
    gives: ReferrersSchema,
    answer: referrers,
  }),
  ...stackHistoryRoutes,
];
