// A hook is a function of the program that runs before or after a change to a resource, or when one fails. A resource
// names its hooks, and so does its record. The functions themselves exist only while the program runs.
import { z } from 'zod';
import { UrnSchema } from './names.ts';
import { ValueMapSchema, ValueSchema } from './values.ts';

/** When a hook runs, as Pulumi's state spells it. */
export const HOOK_POINTS = [
  ...(['BeforeCreate', 'AfterCreate', 'BeforeUpdate', 'AfterUpdate', 'BeforeDelete', 'AfterDelete'] as const),
  'OnError' as const,
];
export type HookPoint = (typeof HOOK_POINTS)[number];

/** A hook that has not ended by then has failed. It is well within the life of a session, so a replay can reach it. */
export const MAX_HOOK_MS = 10 * 60_000;
/** How often error hooks may have one call tried, as in Pulumi. */
export const MAX_HOOKED_TRIES = 100;

/** The names of a resource's hooks, in the order in which they run. */
export type ResourceHooks = Partial<Record<HookPoint, string[]>>;
export const ResourceHooksSchema: z.ZodType<ResourceHooks> = z.looseObject(
  Object.fromEntries(HOOK_POINTS.map((point) => [point, z.array(z.string()).optional()])),
);

/** The name that programs have for a point, such as `beforeCreate`. */
export const displayPoint = (point: string): string => point.charAt(0).toLowerCase() + point.slice(1);

export const deleteHooksOf = (hooks: ResourceHooks | undefined): string[] => [
  ...(hooks?.BeforeDelete ?? []),
  ...(hooks?.AfterDelete ?? []),
];

/** What a hook is told. Which of the values it gets depends on its point. */
const HookArgumentsSchema = z.object({
  urn: UrnSchema,
  id: ValueSchema.optional(),
  newInputs: ValueMapSchema.optional(),
  oldInputs: ValueMapSchema.optional(),
  newOutputs: ValueMapSchema.optional(),
  oldOutputs: ValueMapSchema.optional(),
  /** An error hook gets these two. The latest error comes first. */
  failedOperation: z.enum(['create', 'update', 'delete']).optional(),
  errors: z.array(z.string()).optional(),
});
export type HookArguments = z.infer<typeof HookArgumentsSchema>;

/** The engine asks a session to run one hook. The same `id` may come more than once, and is still one call. */
export const HookCallSchema = z.object({ id: z.string(), name: z.string(), arguments: HookArgumentsSchema });
export type HookCall = z.infer<typeof HookCallSchema>;

export const HookEndSchema = z.object({
  id: z.string(),
  error: z.string().optional(),
  /** The hook has `ignoreErrors`. */
  mayFail: z.boolean().optional(),
  /** An error hook wants the call to be tried again. */
  retry: z.boolean().optional(),
});
export type HookEnd = z.infer<typeof HookEndSchema>;

/** A hook that a session has. */
export const HookSchema = z.object({ name: z.string(), onDryRun: z.boolean(), isForErrors: z.boolean() });
export type Hook = z.infer<typeof HookSchema>;
