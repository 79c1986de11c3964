// The environment variables that a stack gives its plugins and programs, and which of them a run gets.
import { z } from 'zod';
import type { Access } from './isolation.ts';

export const StoredVariableSchema = z.object({
  name: z.string(),
  secret: z.boolean(),
  /** The variable is secret, and runs with the access `preview` get it all the same. */
  previews: z.literal(true).optional(),
  /** The value, encrypted with the stack's key. */
  ciphertext: z.string(),
  /** In a run's setup: the org or project that the stack has the variable from. */
  scope: z.string().optional(),
});
export type StoredVariable = z.infer<typeof StoredVariableSchema>;

/** A run that release 0.1.0 admitted has no access, and keeps the variables that it began with. */
export function variablesFor(environment: StoredVariable[], access: Access | undefined): StoredVariable[] {
  return access === 'preview' ? environment.filter(({ secret, previews }) => !secret || previews) : environment;
}
