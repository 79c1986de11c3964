// The routes with which an admin looks after what the installation keeps: the audit log, the retention, and erasing a
// removed stack.
import { z } from 'zod';
import { AuditEntrySchema, MAX_AUDIT_PAGE, ScopeSchema, TokenIdSchema } from '../model/access.ts';
import { StackNameSchema } from '../model/names.ts';
import { RetentionSchema } from '../model/retention.ts';
import { cursorSchema, type RouteTable, STACK_PATH } from './route.ts';

const TimeSchema = z.iso.datetime({ offset: true }).transform(Date.parse);
const AuditQuerySchema = z.object({
  scope: ScopeSchema.optional(),
  user: z.string().optional(),
  action: z.string().optional(),
  token: TokenIdSchema.optional(),
  since: TimeSchema.optional(),
  until: TimeSchema.optional(),
  limit: z.coerce.number().int().min(1).max(MAX_AUDIT_PAGE).default(100),
  after: cursorSchema(/^[\w:.-]{1,100}$/),
});

export const AuditPageSchema = z.object({ entries: z.array(AuditEntrySchema), next: z.string().optional() });
export type AuditPage = z.infer<typeof AuditPageSchema>;

export const RetentionRequestSchema = z.strictObject({ retention: RetentionSchema.nullable() });

export const RetentionInfoSchema = z.object({
  /** Null means that everything is kept. */
  retention: z.object(RetentionSchema.shape).nullable(),
  /** When the clean-up that is under way began. */
  cleaningSinceMs: z.number().optional(),
  /** When the last finished clean-up began. */
  cleanedAtMs: z.number().optional(),
  /** What the last finished clean-up could not deal with. */
  problem: z.string().optional(),
  /** The stacks whose keys are gone, and whose other records are still being erased. */
  erasing: z.array(StackNameSchema),
});
export type RetentionInfo = z.infer<typeof RetentionInfoSchema>;

/** `id` is the removed stack's, since several removed stacks may have had the same name. */
export const EraseRequestSchema = z.strictObject({ id: z.string().min(1).max(100) });

export const adminRoutes = {
  getAuditLog: {
    method: 'GET',
    path: '/v1/audit',
    summary: 'Read the audit log, newest first',
    needs: 'admin',
    query: AuditQuerySchema,
    answer: AuditPageSchema,
  },
  getRetention: {
    method: 'GET',
    path: '/v1/retention',
    summary: 'Read how long history is kept, and how clean-up stands',
    notes: 'The token must have no scope.',
    needs: 'admin',
    answer: RetentionInfoSchema,
  },
  setRetention: {
    method: 'PUT',
    path: '/v1/retention',
    summary: 'Set how long history is kept',
    notes: 'The token must have no scope. A `retention` of null keeps everything.',
    needs: 'admin',
    audit: 'retention.set',
    body: RetentionRequestSchema,
    answer: RetentionInfoSchema,
  },
  eraseStack: {
    method: 'POST',
    path: `${STACK_PATH}/erase`,
    summary: 'Erase a removed stack, with its history and secrets',
    notes: 'The path has the name that it was removed under. Safe to repeat.',
    idempotent: true,
    needs: 'admin',
    audit: 'stack.erase',
    body: EraseRequestSchema,
  },
} as const satisfies RouteTable;
