// What the code of a run is trusted with, and the tenants by which runs are kept apart.
import { z } from 'zod';
import type { StackSettings } from './stacks.ts';

/**
 * Each access reaches all that those before it do.
 *
 * - `preview`: the run of a token that may not deploy. It reads the cloud, and lacks most secret variables.
 * - `propose`: a plan that has yet to be approved, or a drift check. It reads the cloud.
 * - `deploy`: any other run.
 */
export const ACCESSES = ['preview', 'propose', 'deploy'] as const;
export const AccessSchema = z.enum(ACCESSES);
export type Access = z.infer<typeof AccessSchema>;

export const leastAccess = (accesses: (Access | undefined)[]): Access =>
  ACCESSES.find((access) => accesses.includes(access)) ?? 'deploy';

/** What a run's record says of who asked for it. */
export interface Asker {
  readOnly: boolean;
  previewOnly?: boolean;
  cause?: string;
  approvedBy?: string;
  /** The least access among the previews whose planned outputs the run reads. */
  maxAccess?: Access;
}

export function accessOf(asker: Asker, { approval }: StackSettings): Access {
  const { readOnly, previewOnly, cause, approvedBy, maxAccess = 'deploy' } = asker;
  // Release 0.1.0 did not note what the token may do, so any preview that it accepted may be a pull request's.
  if (previewOnly ?? (readOnly && cause === undefined)) return 'preview';
  if (maxAccess !== 'deploy') return maxAccess;
  const isDriftCheck = readOnly && cause !== undefined;
  return isDriftCheck || (approval === 'all' && approvedBy === undefined) ? 'propose' : 'deploy';
}

/** Code of two tenants never shares a process, a folder or a stored schema. */
export const tenantOf = (stackId: string, access: Access): string => `${stackId}-${access}`;

/** What a run's workers may be given. The coordinator puts it in the run's record, and the relay goes by it alone. */
export const PermitSchema = z.object({
  access: AccessSchema,
  /** The stack's cloud role for this run. */
  role: z.string().optional(),
  /** The role is the deploy role, so its session must be cut down to reading. */
  cutDown: z.literal(true).optional(),
  /** The access is `deploy`, but the run is a preview and has the read-only role. */
  reads: z.literal(true).optional(),
});
export type Permit = z.infer<typeof PermitSchema>;

export function permitOf(run: Asker, settings: StackSettings): Permit {
  const { deployRole, readOnlyRole } = settings;
  const access = accessOf(run, settings);
  if (access === 'deploy')
    return run.readOnly && readOnlyRole ? { access, role: readOnlyRole, reads: true } : { access, role: deployRole };
  return readOnlyRole || !deployRole ? { access, role: readOnlyRole } : { access, role: deployRole, cutDown: true };
}
