// What updraft tells people when something is wrong: what, where, and what to do next.
import { z } from 'zod';

export const SourceRangeSchema = z.object({
  file: z.string(),
  line: z.int(),
  column: z.int(),
  /** The text of that line. */
  source: z.string().optional(),
});
export type SourceRange = z.infer<typeof SourceRangeSchema>;

export const DiagnosticSchema = z.object({
  severity: z.enum(['error', 'warning', 'info']),
  summary: z.string(),
  detail: z.string().optional(),
  urn: z.string().optional(),
  range: SourceRangeSchema.optional(),
  /** The id of the stack that manages what was to be imported. The API turns it into words. */
  managedBy: z.string().optional(),
  /** The diagnostic is a verdict of this policy, and its summary is the policy's message. */
  policy: z
    .object({ name: z.string(), scope: z.string(), verdict: z.enum(['deny', 'needs_approval', 'warn']) })
    .optional(),
  /** The version of a Pulumi plugin whose pin would mend this error. */
  unpinned: z.object({ package: z.string(), version: z.string(), downloadUrl: z.string().optional() }).optional(),
});
export type Diagnostic = z.infer<typeof DiagnosticSchema>;

/** These words are in each error that says no more than that a plan needs a value which only an apply can give. */
export const NOT_KNOWN_YET = 'is not known until';

export function errorDiagnostic(summary: string, detail?: string): Diagnostic {
  return { severity: 'error', summary, ...(detail === undefined ? {} : { detail }) };
}

/** A fault that the user can mend. It is shown as its diagnostics, never with a stack trace. */
export class UserError extends Error {
  readonly diagnostics: Diagnostic[];

  constructor(problem: string | Diagnostic[], detail?: string) {
    const diagnostics = typeof problem === 'string' ? [errorDiagnostic(problem, detail)] : problem;
    super(diagnostics.map((each) => (each.detail ? `${each.summary}. ${each.detail}` : each.summary)).join('\n'));
    this.diagnostics = diagnostics;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
