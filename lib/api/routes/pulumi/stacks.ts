// Stacks as the pulumi CLI lists, makes, reads, tags, renames and removes them.
import { z } from 'zod';
import { formatStackName, NameSchema, parseStackName, type StackName, StackNameSchema } from '../../../model/names.ts';
import { own } from '../../../model/values.ts';
import { createStack } from '../../../stacks/create.ts';
import { hasResources } from '../../../stacks/removal.ts';
import { checkTags, setTags } from '../../../stacks/tags.ts';
import type { StackRecord } from '../../../store/stacks.ts';
import { HttpError } from '../../errors.ts';
import { audit, demand, permits } from '../../guard.ts';
import { readPath } from '../../requests.ts';
import {
  type Call,
  defaultOrg,
  Reply,
  type Route,
  route,
  stackOf,
  type WithBody,
  type WithQuery,
} from '../../route.ts';
import { PAGE_STACKS, readPage } from '../stacks.ts';
import { pulumiKindOf } from './history.ts';
import { goMapOf, PROJECT_PATH, PULUMI_STACK_PATH, unixSeconds } from './shared.ts';
import { checkOpenToStateOperation, performStateOperation, warningHeader } from './state-operations.ts';

const ProjectSchema = StackNameSchema.omit({ stack: true });
const TagsSchema = goMapOf(z.string());
const ListQuerySchema = z.object({
  organization: NameSchema.optional(),
  project: NameSchema.optional(),
  tagName: z.string().optional(),
  tagValue: z.string().optional(),
  continuationToken: z.string().max(302).optional(),
});
const CreateSchema = z.object({
  stackName: NameSchema,
  tags: TagsSchema,
  // A newer CLI sends an empty first state, whose secrets provider comes again with the first update.
  state: z
    .object({
      deployment: z.object({ resources: z.array(z.unknown()).max(0, 'import a state instead').nullish() }).nullish(),
    })
    .nullish(),
  config: z.null('this service keeps config only in stack files').optional(),
});
const RenameSchema = z.object({ newName: z.string().optional(), newProject: z.string().optional() });
const RemoveQuerySchema = z.object({ force: z.stringbool().default(false) });

type Empty = Record<string, never>;
const NamesSchema = z.object({ orgName: z.string(), projectName: z.string(), stackName: z.string() });
const ListSchema = z.object({
  stacks: z.array(NamesSchema.extend({ lastUpdate: z.int().optional(), resourceCount: z.int().optional() })),
  continuationToken: z.string().optional(),
});
const DescriptionSchema = NamesSchema.extend({
  activeUpdate: z.string(),
  tags: z.record(z.string(), z.string()),
  version: z.int(),
  currentOperation: z.object({ kind: z.string(), author: z.string(), started: z.int() }).optional(),
});

const namesOf = ({ org, project, stack }: StackName): z.infer<typeof NamesSchema> => ({
  orgName: org,
  projectName: project,
  stackName: stack,
});

async function list(call: WithQuery<typeof ListQuerySchema>): Promise<z.infer<typeof ListSchema>> {
  const { organization: org, project, tagName, tagValue, continuationToken } = call.query();
  const found = await readPage(call, { org, project, after: continuationToken });
  const isTagged = ({ tags }: StackRecord): boolean => {
    const value = tagName ? own(tags, tagName) : '';
    return value !== undefined && (!tagValue || value === tagValue);
  };
  const isAsked = ({ name }: StackRecord): boolean =>
    permits(call, 'read', name) && name.org === (org ?? name.org) && name.project === (project ?? name.project);
  const stacks = found
    .filter((stack) => isAsked(stack) && isTagged(stack))
    .map(({ name, queue, state }) => ({
      ...namesOf(name),
      // The CLI shows 0 as "in progress".
      lastUpdate: queue.length > 0 ? 0 : state && unixSeconds(state.updatedAtMs),
      resourceCount: state?.resourceCount,
    }));
  const last = found.length > PAGE_STACKS ? found.at(-1) : undefined;
  return { stacks, continuationToken: last && formatStackName(last.name) };
}

async function findProject({ store, event }: Call): Promise<Empty> {
  const { org, project } = readPath(event, ProjectSchema);
  const [first] = await store.stacks.list({ prefix: `${org}/${project}/`, limit: 1 });
  if (!first) throw new HttpError(404, `There is no project named ${org}/${project}.`);
  return {};
}

/** An older CLI that is given no org takes the user's name for it, where `updraft` would not look. */
function orgWarning(call: Call, { org }: StackName): string | undefined {
  const usual = defaultOrg(call);
  if (org !== call.holder.user || org === usual) return undefined;
  return `The stack is in the org ${org}, and updraft's default is ${usual}. To make the two agree, run: pulumi org set-default ${usual}`;
}

async function create(call: WithBody<typeof CreateSchema>): Promise<Reply<Empty>> {
  const { stackName, tags } = call.body();
  const name = { ...readPath(call.event, ProjectSchema), stack: stackName };
  await audit(call, { action: 'stack.create', stack: name });
  checkTags(tags);
  const stack = await createStack(call.store, name);
  if (!stack) throw new HttpError(409, `The stack ${formatStackName(name)} already exists.`);
  await setTags(call.store, stack.id, tags);
  return new Reply(200, {}, warningHeader(orgWarning(call, name)));
}

async function describe(call: Call): Promise<z.infer<typeof DescriptionSchema>> {
  const { name, queue, lastRun, tags, version } = await stackOf(call);
  const run = queue[0] === undefined ? undefined : await call.store.runs.require(queue[0]);
  const currentOperation = run && {
    kind: pulumiKindOf(run),
    author: run.author,
    started: unixSeconds(run.createdAtMs),
  };
  return { ...namesOf(name), activeUpdate: run?.id ?? lastRun ?? '', tags: tags ?? {}, version, currentOperation };
}

async function replaceTags(call: WithBody<typeof TagsSchema>): Promise<undefined> {
  const tags = call.body();
  await setTags(call.store, (await stackOf(call)).id, tags);
}

async function rename(call: WithBody<typeof RenameSchema>): Promise<Reply<undefined>> {
  const stack = await stackOf(call);
  const { newName, newProject } = call.body();
  const to = parseStackName(
    `${stack.name.org}/${newProject || stack.name.project}/${newName || stack.name.stack}`,
    stack.name,
  );
  demand(call, 'deploy', to);
  await audit(call, { action: 'stack.rename', detail: `to ${formatStackName(to)}` });
  await checkOpenToStateOperation(call, stack);
  return performStateOperation(call, stack, { kind: 'rename-stack', to });
}

async function remove(call: WithQuery<typeof RemoveQuerySchema>): Promise<Reply<undefined>> {
  const { force } = call.query();
  const stack = await stackOf(call);
  await checkOpenToStateOperation(call, stack);
  // The CLI knows this refusal by its exact words.
  if (!force && (stack.state?.resourceCount || hasResources(await call.store.checkpoints.read(stack.checkpoint))))
    throw new HttpError(400, 'Bad Request: Stack still contains resources.');
  return performStateOperation(call, stack, { kind: 'remove-stack', force });
}

export const pulumiStackRoutes: Route[] = [
  route({
    method: 'GET',
    path: '/api/user/stacks',
    summary: 'List stacks',
    needs: 'read',
    query: ListQuerySchema,
    gives: ListSchema,
    answer: list,
  }),
  route({
    method: 'GET',
    path: '/api/user/organizations/default',
    summary: 'Name the default org',
    needs: 'token',
    gives: z.object({ gitHubLogin: z.string() }),
    answer: async (call) => ({ gitHubLogin: defaultOrg(call) }),
  }),
  route({
    method: 'HEAD',
    path: PROJECT_PATH,
    summary: 'Say whether a project has a stack',
    needs: 'read',
    gives: z.object({}),
    answer: findProject,
  }),
  route({
    method: 'POST',
    path: PROJECT_PATH,
    summary: 'Create a stack',
    needs: 'deploy',
    audit: 'stack.create',
    body: CreateSchema,
    gives: z.object({}),
    answer: create,
  }),
  route({
    method: 'GET',
    path: PULUMI_STACK_PATH,
    summary: 'Read a stack',
    needs: 'read',
    gives: DescriptionSchema,
    answer: describe,
  }),
  route({
    method: 'DELETE',
    path: PULUMI_STACK_PATH,
    summary: 'Remove a stack',
    notes: '`updraft stack restore` brings it back.',
    needs: 'deploy',
    audit: 'stack.remove',
    query: RemoveQuerySchema,
    answer: remove,
  }),
  route({
    method: 'PATCH',
    path: `${PULUMI_STACK_PATH}/tags`,
    summary: "Replace a stack's tags",
    needs: 'deploy',
    audit: 'stack.tag',
    body: TagsSchema,
    answer: replaceTags,
  }),
  route({
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/rename`,
    summary: 'Rename a stack',
    needs: 'deploy',
    audit: 'stack.rename',
    body: RenameSchema,
    answer: rename,
  }),
];
