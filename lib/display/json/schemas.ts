// The shapes of the --json messages. Users' scripts rely on them, so only add new types and optional fields, and change
// nothing that is there.
import { z } from 'zod';
import { ChangedOutputSchema, VERDICTS } from '../../model/downstream.ts';
import { CountsSchema } from '../../model/events.ts';
import { PROJECT_STATUSES } from '../projects.ts';

const anyValue = z.unknown().describe('Any JSON. A secret is "[secret]", and an unknown "(known after apply)".');

const Address = z
  .object({
    addr: z.string().describe('The Terraform address in an HCL stack, and otherwise the URN.'),
    urn: z.string().optional().describe('The URN, if that is not `addr`.'),
    module: z.string(),
    resource: z.string(),
    implied_provider: z.string(),
    resource_type: z.string(),
    resource_name: z.string(),
    resource_key: z.union([z.string(), z.number(), z.null()]),
  })
  .meta({ id: 'resource' });

const Property = z
  .object({
    path: z.string(),
    before: anyValue.optional(),
    after: anyValue.optional(),
    forces_replacement: z.boolean(),
  })
  .meta({ id: 'property' });

const Reason = z.enum([
  ...(['tainted', 'requested', 'replace_triggered_by', 'cannot_update'] as const),
  ...(['read_because_config_unknown', 'read_because_dependency_pending'] as const),
]);

const change = {
  resource: Address,
  previous_resource: Address.optional(),
  deposed: z.boolean().optional().describe('An old copy that awaits deletion.'),
  properties: z.array(Property),
};

const PlannedChange = z.object({
  ...change,
  action: z.enum(['create', 'update', 'replace', 'delete', 'remove', 'import', 'move', 'read']),
  reason: Reason.optional(),
  delete_first: z.boolean().optional(),
  options: z.array(Property).optional().describe('The resource options that change, such as `protect`.'),
  state_only: z.boolean().optional().describe('No provider is called.'),
});

const Hook = z
  .object({
    resource: Address,
    action: z.enum(['create', 'update', 'delete']),
    id_key: z.literal('id').optional(),
    id_value: z.string().optional(),
    elapsed_seconds: z.number().optional(),
    in_doubt: z.boolean().optional().describe('The create was cut off, and the resource may exist.'),
    not_run: z.boolean().optional().describe('The step was stopped before its call, and changed nothing.'),
  })
  .meta({ id: 'hook' });

const Position = z.object({ line: z.number(), column: z.number() }).meta({ id: 'position' });

const Diagnostic = z.object({
  severity: z.enum(['error', 'warning']),
  summary: z.string(),
  detail: z.string(),
  address: z.string().optional(),
  policy: z
    .object({ name: z.string(), scope: z.string(), verdict: z.enum(['deny', 'needs_approval', 'warn']) })
    .optional()
    .describe("The diagnostic is a verdict of this policy, and `summary` is the policy's message."),
  range: z.object({ filename: z.string(), start: Position, end: Position }).optional(),
  snippet: z
    .object({ context: z.null(), code: z.string(), start_line: z.number(), values: z.array(z.unknown()) })
    .optional(),
});

const Output = z.object({
  sensitive: z.boolean(),
  action: z.enum(['create', 'update', 'delete', 'noop']).optional().describe('In a plan.'),
  type: z.unknown().optional().describe("In Terraform's notation."),
  value: anyValue.optional(),
});

const DownstreamRun = z.object({ id: z.string(), status: z.string(), url: z.string().optional() });

const DownstreamStack = z.object({
  stack: z.string(),
  verdict: z.enum(VERDICTS),
  skipped: z.enum(['forbidden', 'no-program', 'blocked']).optional(),
  run: DownstreamRun.optional().describe('Its preview with the change.'),
  baseline: DownstreamRun.optional().describe('Its preview without the change.'),
  reads: z.array(
    z.object({
      stack: z.string(),
      outputs: z.array(ChangedOutputSchema),
      more: z.number().optional().describe('How many outputs are left out for length.'),
      may_read_any: z.boolean(),
    }),
  ),
  unplanned: z.array(z.string()).describe('The stacks that it reads whose outputs could not be planned.'),
  unsettled: z.boolean().describe('It is in a cycle whose outputs keep changing.'),
  changes: z.array(PlannedChange.extend({ cause: z.enum(['upstream', 'both', 'own']) })),
  averted: z.array(PlannedChange).describe('The changes of its baseline that are no longer needed.'),
  outputs: z.record(z.string(), Output).describe('The outputs that change because of the upstream change.'),
  diagnostics: z.array(Diagnostic),
});

const count = z.number();
const message = <const Types extends readonly [string, ...string[]], Fields extends z.ZodRawShape>(
  types: Types,
  fields: Fields,
): z.ZodObject<{ type: z.ZodLiteral<Types[number]> } & Fields> => z.object({ type: z.literal(types), ...fields });

const BodySchema = z.discriminatedUnion('type', [
  message(['version'], { updraft: z.string(), ui: z.string().describe('The version of this format.') }),
  message(['log'], { range: Diagnostic.shape.range }),
  message(['run'], {
    run: z.object({
      id: z.string(),
      kind: z.string(),
      stack: z.string(),
      status: z.string(),
      url: z.string().optional().describe("The run's page in the console."),
    }),
  }),
  message(['queued'], { waiting_for: z.array(z.string()) }),
  message(['plugin'], { plugin: z.object({ name: z.string(), version: z.string(), origin: z.string() }) }),
  message(['diagnostic'], { diagnostic: Diagnostic }),
  message(['resource_drift'], { change: z.object({ ...change, action: z.enum(['update', 'delete', 'move']) }) }),
  message(['drift_summary'], {
    not_shown: z.object({ attributes: count, deleted: count }).describe('Drift that leads to no planned change.'),
  }),
  message(['planned_change', 'planned_record'], { change: PlannedChange }),
  message(['apply_start', 'apply_complete', 'apply_errored'], { hook: Hook }),
  message(['in_doubt'], {
    doubt: z.object({
      resource: Address,
      status: z.enum(['found', 'differs', 'absent', 'unknown']),
      looked_by: z.enum(['identity', 'id', 'name']).optional(),
      id: z.string().optional().describe('The id of what was found.'),
      planned: anyValue,
      found: anyValue.optional(),
      properties: z.array(Property).optional().describe('Where what is there (before) differs from the plan (after).'),
      reason: z.string().optional(),
    }),
  }),
  message(['change_summary'], {
    changes: z.object({
      ...{ add: count, change: count, import: count, remove: count, forget: count },
      operation: z.enum(['plan', 'apply', 'destroy']),
    }),
  }),
  message(['downstream_stack'], { downstream: DownstreamStack }),
  message(['downstream_summary'], {
    downstream: z.object({
      status: z.string(),
      failed: z.boolean().describe('The change breaks a stack, or the previews were cut short.'),
      stacks: count,
      hidden: count.describe('The stacks that the change reaches and the token cannot see.'),
      truncated: z.boolean(),
    }),
  }),
  message(['project'], {
    project: z.object({
      folder: z.string().describe('From the top of the repository.'),
      stack: z.string().optional(),
      status: z.enum(PROJECT_STATUSES),
      run: z.string().optional(),
      counts: CountsSchema.optional(),
      changed_file: z.string().optional().describe('One of the changed files that the project uses.'),
      needs_approval: z.boolean().optional().describe('A policy will hold the apply.'),
      stopped_by: z.string().optional().describe('The stack that had to go first.'),
      resources_left: count.optional().describe("In a deleted project's stack."),
    }),
  }),
  message(['project_summary'], { projects: z.object({ count, failed: z.boolean() }) }),
  message(['outputs'], { outputs: z.record(z.string(), Output) }),
]);

export type Message = z.infer<typeof BodySchema> & { '@level'?: 'warn' | 'error'; '@message': string };
export type Address = z.infer<typeof Address>;
export type Reason = z.infer<typeof Reason>;
export type PlannedChange = z.infer<typeof PlannedChange>;
export type Property = z.infer<typeof Property>;
export type OutputMessage = z.infer<typeof Output>;

const EnvelopeSchema = z.object({
  '@level': z.enum(['info', 'warn', 'error']),
  '@message': z.string(),
  '@module': z.literal('updraft.ui'),
  '@timestamp': z.string().describe('RFC 3339.'),
});

/**
 * The published JSON Schema of a message. It allows unknown fields and types, so that it also accepts the messages of
 * later releases.
 */
export function messageJsonSchema(): object {
  const known = BodySchema.options.flatMap(({ shape }) => [...shape.type.values]);
  const later = z.object({ type: z.string().meta({ not: { enum: known } }) }).describe('A type from a later release.');
  const schema = z.intersection(EnvelopeSchema, z.union([...BodySchema.options, later]));
  return z.toJSONSchema(schema.meta({ title: 'One line of `updraft --json`' }), { io: 'input', target: 'draft-7' });
}
