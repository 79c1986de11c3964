// The routes that list, create and read stacks, and change their settings, grants, freezes and tags.
import { z } from 'zod';
import { BackendAddressSchema, BackendClaimSchema } from '../model/backend-addresses.ts';
import { AccessSchema } from '../model/isolation.ts';
import { NameSchema, PoolNameSchema, StackNameSchema } from '../model/names.ts';
import { ReaderPatternSchema, StackGrantsSchema } from '../model/stack-grants.ts';
import { FreezeSchema, StackSettingsSchema, StateSummarySchema } from '../model/stacks.ts';
import { mapOf } from '../model/values.ts';
import { cursorSchema, type RouteTable, STACK_PATH } from './route.ts';
import { RunInfoSchema } from './runs.ts';

export const StackInfoSchema = z.object({
  name: StackNameSchema,
  /** How many checkpoints have been committed. */
  version: z.int(),
  state: StateSummarySchema.optional(),
  /** The first run holds the lock, and the rest wait for the lock in order. */
  queue: z.array(RunInfoSchema),
  /** The last run that held the lock. */
  lastRun: z.string().optional(),
  /** The stacks whose outputs have changed since this stack was deployed with them. */
  stale: z.array(z.string()).optional(),
  /** The config keys that triggers have set from their events. */
  heldConfig: z.array(z.string()).optional(),
  freeze: FreezeSchema.optional(),
  settings: StackSettingsSchema,
  grants: StackGrantsSchema.optional(),
  tags: mapOf(z.string()).optional(),
  /** The address under which the `terraform_remote_state` of the stacks in `scope` finds this stack. */
  backend: BackendClaimSchema.optional(),
});
export type StackInfo = z.infer<typeof StackInfoSchema>;

export const StackPageSchema = z.object({ stacks: z.array(StackInfoSchema), next: z.string().optional() });

/** A listing of stacks goes on after a stack's full name. */
const StackCursorSchema = cursorSchema(/^[\w./-]{1,302}$/);

export const StackQuerySchema = z.object({
  org: NameSchema.optional(),
  project: NameSchema.optional(),
  after: StackCursorSchema,
});
export type StackQuery = z.infer<typeof StackQuerySchema>;

const FreezeRequestSchema = z.strictObject({ reason: FreezeSchema.shape.reason });

export const TagChangesSchema = mapOf(z.string().nullable());

const GrantChangesSchema = z.strictObject({
  /** True adds a pattern, and false removes it. */
  secretReaders: z.record(ReaderPatternSchema, z.boolean()).optional(),
  /** The least access that a run must have to use each pool. Null withdraws the pool. */
  pools: z.record(PoolNameSchema, AccessSchema.nullable()).optional(),
});
export type GrantChanges = z.infer<typeof GrantChangesSchema>;

export const ReferrersSchema = z.object({
  /** The stacks whose state holds a reference to this stack. */
  stacks: z.array(StackNameSchema),
  /** How many more stacks hold a reference, but lie beyond the caller's scope. */
  hidden: z.int(),
  /** How many stacks could not be checked. */
  unchecked: z.int(),
});

export const stackRoutes = {
  listStacks: {
    method: 'GET',
    path: '/v1/stacks',
    summary: 'List stacks',
    needs: 'token',
    query: StackQuerySchema,
    answer: StackPageSchema,
  },
  createStack: {
    method: 'POST',
    path: STACK_PATH,
    summary: 'Create a stack',
    needs: 'deploy',
    audit: 'stack.create',
    answer: StackInfoSchema,
  },
  copyStack: {
    method: 'POST',
    path: `${STACK_PATH}/copy`,
    summary: 'Create a stack with the variables, roles and pools of another',
    notes:
      '`from` is a stack of the same project, and the token must be able to deploy it too. Secret variables need the right to read secrets. If the other stack has an approval rule or a policy of its own, its roles and variables need `admin`.',
    needs: 'deploy',
    audit: 'stack.create',
    body: z.strictObject({ from: NameSchema }),
    answer: StackInfoSchema,
  },
  getStack: {
    method: 'GET',
    path: STACK_PATH,
    summary: 'Read a stack',
    notes: 'The first run in `queue` holds the lock.',
    needs: 'read',
    answer: StackInfoSchema,
  },
  setSettings: {
    method: 'PUT',
    path: `${STACK_PATH}/settings`,
    summary: "Replace a stack's settings",
    notes: 'Some changes need `admin`. One to the roles or pools makes waiting plans stale.',
    needs: 'deploy',
    audit: 'stack.settings',
    body: StackSettingsSchema,
    answer: StackInfoSchema,
  },
  changeGrants: {
    method: 'PATCH',
    path: `${STACK_PATH}/grants`,
    summary: "Change a stack's secret readers and private pools",
    notes: 'Those that are not named stay. Granting a pool needs a token with no scope.',
    needs: 'admin',
    audit: 'stack.grant',
    body: GrantChangesSchema,
    answer: StackInfoSchema,
  },
  setBackendAddress: {
    method: 'PUT',
    path: `${STACK_PATH}/backend-address`,
    summary: "Say where a stack's state was in Terraform",
    notes:
      "The address counts for the stacks of the token's scope, and never beyond the stack's org. Null gives it up. Under the approval rule `all` this needs `admin`.",
    needs: 'deploy',
    audit: 'stack.backend',
    body: z.strictObject({ address: BackendAddressSchema.nullable() }),
    answer: StackInfoSchema,
  },
  freezeStack: {
    method: 'PUT',
    path: `${STACK_PATH}/freeze`,
    summary: 'Freeze a stack',
    needs: 'deploy',
    audit: 'stack.freeze',
    body: FreezeRequestSchema,
    answer: StackInfoSchema,
  },
  unfreezeStack: {
    method: 'DELETE',
    path: `${STACK_PATH}/freeze`,
    summary: 'Lift a freeze',
    // Overriding a freeze needs `admin`, so lifting a freeze must need no less.
    needs: 'admin',
    audit: 'stack.unfreeze',
    answer: StackInfoSchema,
  },
  changeTags: {
    method: 'PATCH',
    path: `${STACK_PATH}/tags`,
    summary: "Change a stack's tags",
    notes: 'Null removes a tag, and those that are not named stay.',
    needs: 'deploy',
    audit: 'stack.tag',
    body: TagChangesSchema,
    answer: StackInfoSchema,
  },
  listReferrers: {
    method: 'GET',
    path: `${STACK_PATH}/referrers`,
    summary: 'List the stacks that refer to this one',
    needs: 'read',
    answer: ReferrersSchema,
  },
} as const satisfies RouteTable;
