// State operations: the runs that change a stack's state or its name, and no real infrastructure.
import { z } from 'zod';
import { Sha256Schema, StackNameSchema, UrnSchema } from './names.ts';

export const RESTORABLE_DAYS = 30;

const urns = z.union([z.literal('all'), z.array(UrnSchema).min(1).max(10_000)]);

export const ResourceNameSchema = z.string().min(1).max(1000);

export const StateEditSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('rename-stack'), to: StackNameSchema }),
  z.strictObject({ kind: z.literal('remove-stack'), force: z.boolean() }),
  // This is the only work that a removed stack accepts.
  z.strictObject({ kind: z.literal('restore-stack'), to: StackNameSchema }),
  z.strictObject({
    kind: z.literal('state-delete'),
    urns,
    /** Which copy to delete, where a replacement has left several under one URN. */
    id: z.string().min(1).optional(),
    /** Delete protected resources too. */
    force: z.boolean().optional(),
    targetDependents: z.boolean().optional(),
  }),
  z.strictObject({ kind: z.literal('state-protect'), urns }),
  z.strictObject({ kind: z.literal('state-unprotect'), urns }),
  z.strictObject({ kind: z.literal('state-rename'), urn: UrnSchema, name: ResourceNameSchema }),
]);
export type StateEdit = z.infer<typeof StateEditSchema>;
export type StateEditOf<Kind extends StateEdit['kind']> = Extract<StateEdit, { kind: Kind }>;

/** It is asked of the source, and holds the locks of both stacks. */
export const StateMoveSchema = z.strictObject({
  kind: z.literal('state-move'),
  dest: StackNameSchema,
  /** Their children move too. */
  urns: z.array(UrnSchema).min(1).max(10_000),
  includeParents: z.boolean().optional(),
  /** `from` is a URN, or in an HCL stack the address of a resource or a module. `to` is its new name or address. */
  rename: z.strictObject({ from: z.string().min(1), to: ResourceNameSchema }).optional(),
  /** Counts only while the destination's state is empty, and so does not show this. */
  destIsHcl: z.boolean().optional(),
  /** The run ends as stale unless the destination is at this version. */
  destVersion: z.int().min(0).optional(),
});
export type StateMove = z.infer<typeof StateMoveSchema>;

export const StateImportSchema = z.strictObject({
  kind: z.literal('import-state'),
  /** The SHA-256 of the state that was uploaded for this import. */
  upload: Sha256Schema,
  /** What to do with URNs that name another stack or project. Without this, a state that has any is refused. */
  otherUrns: z.enum(['rewrite', 'keep']).optional(),
  /** Without this, a state that leaves out a resource of the stack, or a create in doubt, is refused. */
  allowForget: z.boolean().optional(),
  /** Without this, a state that drops `protect` or `retainOnDelete`, or a protected resource, is refused. */
  allowUnprotect: z.boolean().optional(),
  /** Without this, a state that adds a resource which another stack manages is refused. */
  allowManaged: z.boolean().optional(),
  /**
   * The pulumi CLI asks for the import. It has no such flags, so its import is judged by the version of the stack
   * that the state was exported from.
   */
  byPulumi: z.boolean().optional(),
});
export type StateImport = z.infer<typeof StateImportSchema>;
