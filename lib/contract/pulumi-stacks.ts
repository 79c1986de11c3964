// The part of Pulumi's service API with which the stock pulumi CLI manages stacks, and exports and imports their states.
import { z } from 'zod';
import { NameSchema } from '../model/names.ts';
import { goMapOf, PulumiValueSchema, STATE_BODY, UPDATE_PATH } from './pulumi-updates.ts';
import { PULUMI_STACK_PATH, type RouteTable } from './route.ts';

const PROJECT_PATH = '/api/stacks/{org}/{project}';

/** A page of history is limited, because the config of each of its entries is read from the bucket. */
export const MAX_PULUMI_HISTORY_PAGE = 200;

const TagsSchema = goMapOf(z.string());

const StackQuerySchema = z.object({
  organization: NameSchema.optional(),
  project: NameSchema.optional(),
  tagName: z.string().optional(),
  tagValue: z.string().optional(),
  continuationToken: z.string().max(302).optional(),
});

const NamesSchema = z.object({ orgName: z.string(), projectName: z.string(), stackName: z.string() });
export type PulumiStackNames = z.infer<typeof NamesSchema>;

const StackPageSchema = z.object({
  stacks: z.array(NamesSchema.extend({ lastUpdate: z.int().optional(), resourceCount: z.int().optional() })),
  continuationToken: z.string().optional(),
});

const NewStackSchema = z.object({
  stackName: NameSchema,
  tags: TagsSchema,
  // A newer CLI sends an empty first state. Nothing of it is kept: its secrets provider comes again with the first update.
  state: z
    .object({
      deployment: z.object({ resources: z.array(z.unknown()).max(0, 'import a state instead').nullish() }).nullish(),
    })
    .nullish(),
  config: z.null('this service keeps config only in stack files').optional(),
});

const StackSchema = NamesSchema.extend({
  activeUpdate: z.string(),
  tags: z.record(z.string(), z.string()),
  version: z.int(),
  currentOperation: z.object({ kind: z.string(), author: z.string(), started: z.int() }).optional(),
});

const RemoveQuerySchema = z.object({ force: z.stringbool().default(false) });

const RenameSchema = z.object({ newName: z.string().optional(), newProject: z.string().optional() });

const UpdateStatusSchema = z.object({
  status: z.enum(['running', 'succeeded', 'failed']),
  events: z.array(z.object({ index: z.string(), kind: z.string(), fields: z.object({ text: z.string() }) })),
  continuationToken: z.string().optional(),
});

const CountSchema = z.coerce.number().int().min(0).max(1_000_000);
const HistoryQuerySchema = z.object({
  pageSize: CountSchema.max(
    MAX_PULUMI_HISTORY_PAGE,
    `expected at most ${MAX_PULUMI_HISTORY_PAGE}: use --page for the rest`,
  ).default(0),
  page: CountSchema.default(1),
});

const UpdateInfoSchema = z.object({
  kind: z.string(),
  startTime: z.int(),
  endTime: z.int(),
  message: z.string(),
  environment: z.record(z.string(), z.string().optional()),
  config: z.record(z.string(), PulumiValueSchema),
  result: z.enum(['succeeded', 'failed']),
  version: z.int(),
  resourceChanges: z.record(z.string(), z.int().optional()),
});
export type PulumiUpdateInfo = z.infer<typeof UpdateInfoSchema>;

const REDIRECT = { 307: '`Location` is a presigned URL of the state' };

export const pulumiStackRoutes = {
  pulumiListStacks: {
    method: 'GET',
    path: '/api/user/stacks',
    summary: 'List stacks',
    needs: 'read',
    query: StackQuerySchema,
    answer: StackPageSchema,
  },
  pulumiGetDefaultOrg: {
    method: 'GET',
    path: '/api/user/organizations/default',
    summary: 'Name the default org',
    needs: 'token',
    answer: z.object({ gitHubLogin: z.string() }),
  },
  pulumiFindProject: {
    method: 'HEAD',
    path: PROJECT_PATH,
    summary: 'Say whether a project has a stack',
    needs: 'read',
    answer: z.object({}),
  },
  pulumiCreateStack: {
    method: 'POST',
    path: PROJECT_PATH,
    summary: 'Create a stack',
    needs: 'deploy',
    audit: 'stack.create',
    body: NewStackSchema,
    answer: z.object({}),
  },
  pulumiGetStack: {
    method: 'GET',
    path: PULUMI_STACK_PATH,
    summary: 'Read a stack',
    needs: 'read',
    answer: StackSchema,
  },
  pulumiRemoveStack: {
    method: 'DELETE',
    path: PULUMI_STACK_PATH,
    summary: 'Remove a stack',
    notes: '`updraft stack restore` brings it back.',
    needs: 'deploy',
    audit: 'stack.remove',
    query: RemoveQuerySchema,
  },
  pulumiSetTags: {
    method: 'PATCH',
    path: `${PULUMI_STACK_PATH}/tags`,
    summary: "Replace a stack's tags",
    needs: 'deploy',
    audit: 'stack.tag',
    body: TagsSchema,
  },
  pulumiRenameStack: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/rename`,
    summary: 'Rename a stack',
    needs: 'deploy',
    audit: 'stack.rename',
    body: RenameSchema,
  },
  pulumiExportState: {
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/export`,
    summary: "Export a stack's state",
    needs: 'read',
    otherStatuses: REDIRECT,
  },
  pulumiExportVersion: {
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/export/{version}`,
    summary: 'Export an earlier version of the state',
    needs: 'read',
    otherStatuses: REDIRECT,
  },
  pulumiImportState: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/import`,
    summary: 'Start to import a state',
    needs: 'deploy',
    audit: 'run.submit',
    rawBody: STATE_BODY,
    answer: z.object({ updateId: z.string() }),
  },
  pulumiAwaitUpdate: {
    method: 'GET',
    path: UPDATE_PATH,
    summary: 'Wait for an update or an import to end',
    notes: 'Ask again for as long as there is a `continuationToken`.',
    needs: 'read',
    answer: UpdateStatusSchema,
  },
  pulumiGetHistory: {
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/updates`,
    summary: "Read a stack's history",
    needs: 'read',
    query: HistoryQuerySchema,
    answer: z.object({ updates: z.array(UpdateInfoSchema) }),
  },
  pulumiGetLatestUpdate: {
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/updates/latest`,
    summary: 'Read the last update, with its config',
    needs: 'read',
    answer: z.object({ info: UpdateInfoSchema }),
  },
} as const satisfies RouteTable;
