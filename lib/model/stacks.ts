// What is known of a stack without opening its checkpoint.
import { z } from 'zod';
import { PoolNameSchema } from './names.ts';
import { StatePluginSchema } from './pins.ts';

const RoleArnSchema = z
  .string()
  .regex(/^arn:[\w-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, 'expected the ARN of an IAM role');

/** Which changes wait for a second person's approval: all of them, or only those that delete or replace. */
export const ApprovalRuleSchema = z.enum(['all', 'destructive']);
export type ApprovalRule = z.infer<typeof ApprovalRuleSchema>;

export const StackSettingsSchema = z.strictObject({
  deployRole: RoleArnSchema.optional(),
  /** The role for runs that change nothing. It defaults to the deploy role. */
  readOnlyRole: RoleArnSchema.optional(),
  /** Maps a type or a package, as programs spell it, to the pool that runs its steps. */
  pools: z.record(z.string().max(200), PoolNameSchema).optional(),
  /** The packages, as programs spell them, whose changes may be made by several workers at once. */
  spread: z.array(z.string().min(1).max(200)).max(100).optional(),
  approval: ApprovalRuleSchema.optional(),
  /**
   * The stacks that may refer to this one, as org/project/stack with `*` for any text. By default, those of its org.
   */
  readers: z.array(z.string().max(302)).max(100).optional(),
});
export type StackSettings = z.infer<typeof StackSettingsSchema>;

export const FreezeSchema = z.object({ reason: z.string().min(1).max(1000), by: z.string(), atMs: z.number() });
export type Freeze = z.infer<typeof FreezeSchema>;

export const StateSummarySchema = z.object({
  updatedAtMs: z.number(),
  resourceCount: z.int(),
  inDoubtCount: z.int(),
  plugins: z.array(StatePluginSchema),
  /** The stacks that this one refers to, as the program wrote them. If absent, only the checkpoint can tell. */
  references: z.array(z.string()).optional(),
  /** The state was imported from Terraform, so it is the program's own even if it holds no resource. */
  fromTerraform: z.literal(true).optional(),
  /** A record names a delete hook, so a destroy must run the program. */
  hasDeleteHooks: z.literal(true).optional(),
});
export type StateSummary = z.infer<typeof StateSummarySchema>;

/**
 * The `up` whose program a trigger repeats. `partial` means that the run was targeted or cut short, so part of the
 * program was never applied.
 */
export const DeployedSchema = z.object({ runId: z.string(), partial: z.boolean() });
export type Deployed = z.infer<typeof DeployedSchema>;

/**
 * The last update or destroy that covered the whole stack and succeeded, or a later one that failed or was cancelled.
 * `halfWay` means that the run had changed the state by then.
 */
export const OutcomeSchema = z.object({
  run: z.string(),
  kind: z.enum(['up', 'destroy']),
  status: z.enum(['succeeded', 'failed', 'cancelled']),
  atMs: z.number(),
  halfWay: z.literal(true).optional(),
});
export type Outcome = z.infer<typeof OutcomeSchema>;

/** The name of one of the variables that a stack gives its plugins. */
export const VariableNameSchema = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, 'expected up to 128 letters, digits or "_", not starting with a digit');
