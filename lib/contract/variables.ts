// The routes of the environment variables that a stack gives its plugins.
import { z } from 'zod';
import { type RouteTable, STACK_PATH } from './route.ts';

export const EnvironmentSchema = z.object({
  variables: z.array(
    z.object({
      name: z.string(),
      secret: z.boolean(),
      previews: z.boolean().optional(),
      value: z.string().optional(),
      /** The org or project that the stack has the variable from. */
      scope: z.string().optional(),
    }),
  ),
});

export const VariableSchema = z.strictObject({
  value: z.string().refine((text) => !text.includes('\0'), 'a variable cannot hold a NUL character'),
  secret: z.boolean(),
  /** Gives a secret variable to the previews of tokens that may not deploy. They get every plain one. */
  previews: z.boolean().optional(),
});

const CHANGE_NOTES = 'It needs `admin` under the approval rule `all`, and makes waiting plans stale.';

export const variableRoutes = {
  listVariables: {
    method: 'GET',
    path: `${STACK_PATH}/env`,
    summary: "List the variables of a stack's plugins",
    notes: 'A secret one has no `value`, and has `previews` if it is marked for them. A shared one has its `scope`.',
    needs: 'read',
    answer: EnvironmentSchema,
  },
  setVariable: {
    method: 'PUT',
    path: `${STACK_PATH}/env/{name}`,
    summary: 'Set a variable',
    notes: CHANGE_NOTES,
    needs: 'deploy',
    audit: 'variable.set',
    body: VariableSchema,
  },
  removeVariable: {
    method: 'DELETE',
    path: `${STACK_PATH}/env/{name}`,
    summary: 'Remove a variable',
    notes: CHANGE_NOTES,
    needs: 'deploy',
    audit: 'variable.remove',
  },
} as const satisfies RouteTable;
