// The routes of policies. A policy is named by its scope and its name.
import { z } from 'zod';
import { ScopeSchema } from '../model/access.ts';
import { FormatVersion } from '../model/formats.ts';
import { PolicyContentSchema, PolicyInfoSchema } from '../model/policies.ts';
import type { RouteTable } from './route.ts';

const ScopeQuerySchema = z.object({ scope: ScopeSchema });

const AddPolicySchema = z.strictObject({
  v: FormatVersion,
  content: PolicyContentSchema,
  replace: z.boolean().optional(),
});

const PolicyListSchema = z.object({ policies: z.array(PolicyInfoSchema) });
const PolicySchema = PolicyInfoSchema.extend({ content: PolicyContentSchema });

const ONE = { path: '/v1/policies/{name}', query: ScopeQuerySchema } as const;

export const policyRoutes = {
  listPolicies: {
    method: 'GET',
    path: '/v1/policies',
    summary: 'List the policies that apply to any stack of a scope',
    notes: 'By default the scope is that of the token, or the default org.',
    needs: 'read',
    query: ScopeQuerySchema.partial(),
    answer: PolicyListSchema,
  },
  getPolicy: {
    ...ONE,
    method: 'GET',
    summary: "Read a policy's files and module",
    notes: 'A token may read every policy that applies to a stack within its scope.',
    needs: 'read',
    answer: PolicySchema,
  },
  addPolicy: {
    ...ONE,
    method: 'PUT',
    summary: 'Add a policy',
    notes: 'The module must be one that `updraft policy add` has compiled from these files.',
    needs: 'admin',
    audit: 'policy.add',
    body: AddPolicySchema,
    answer: PolicyInfoSchema,
  },
  removePolicy: { ...ONE, method: 'DELETE', summary: 'Remove a policy', needs: 'admin', audit: 'policy.remove' },
} as const satisfies RouteTable;
