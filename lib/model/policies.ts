// Policies: Rego that an admin attaches to an org, a project or a stack, and the verdicts that it gives on a plan.
import { z } from 'zod';
import { ScopeSchema } from './access.ts';
import { NameSchema, Sha256Schema } from './names.ts';

/** What is known of a policy without opening its content. */
export const PolicyInfoSchema = z.object({
  name: NameSchema,
  scope: ScopeSchema,
  /** The SHA-256 of the policy's content. */
  digest: Sha256Schema,
  /** The policy's text mentions `stack_tags`. No other policy is given the tags. */
  readsTags: z.boolean(),
  addedBy: z.string(),
  addedAtMs: z.number(),
});
export type PolicyInfo = z.infer<typeof PolicyInfoSchema>;

const PolicyFileSchema = z.strictObject({ name: z.string().min(1).max(300), text: z.string() });
export type PolicyFile = z.infer<typeof PolicyFileSchema>;

export const PolicyContentSchema = z.strictObject({
  files: z.array(PolicyFileSchema).min(1),
  /** The version of the `opa` that compiled the files. */
  compiler: z.string().max(50),
  /** The WebAssembly module that it made of them. */
  module: z.base64(),
});
export type PolicyContent = z.infer<typeof PolicyContentSchema>;

export const VERDICTS = ['deny', 'needs_approval', 'warn'] as const;

/** One message of one policy. */
export interface Verdict extends Pick<PolicyInfo, 'name' | 'scope'> {
  verdict: (typeof VERDICTS)[number];
  message: string;
}

export const readsTags = (files: PolicyFile[]): boolean => files.some(({ text }) => text.includes('stack_tags'));
