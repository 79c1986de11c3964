// The environment variables that a stack gives its plugins. They are kept encrypted in the stack's record.
import { z } from 'zod';
import { roleToRedirect } from '../../access/settings.ts';
import { EnvironmentSchema } from '../../contract/api.ts';
import { MAX_STACK_ENV_BYTES, MAX_STACK_VARIABLES } from '../../model/limits.ts';
import { VariableNameSchema } from '../../model/stacks.ts';
import { outdatePlans } from '../../runs/plans.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { stackCipher } from '../../stacks/create.ts';
import type { StackRecord } from '../../store/stacks.ts';
import { HttpError } from '../errors.ts';
import { permits } from '../guard.ts';
import { readPath } from '../requests.ts';
import { type Call, type Route, route, STACK_PATH, stackOf, type WithBody } from '../route.ts';

const VariablePathSchema = z.object({ name: VariableNameSchema });
const VariableSchema = z.strictObject({
  value: z.string().refine((text) => !text.includes('\0'), 'a variable cannot hold a NUL character'),
  secret: z.boolean(),
});

function checkSize(variables: StackRecord['environment'], cipher: Cipher): void {
  const sizes = variables.map(({ name, ciphertext }) => Buffer.byteLength(name + cipher.decryptText(ciphertext)));
  if (sizes.length <= MAX_STACK_VARIABLES && sizes.reduce((sum, size) => sum + size, 0) <= MAX_STACK_ENV_BYTES) return;
  throw new HttpError(
    413,
    `A stack may have ${MAX_STACK_VARIABLES} variables, of ${MAX_STACK_ENV_BYTES} bytes in all. Remove some, or move large values to secret config.`,
  );
}

function checkMayChange(call: Call, { name, settings }: StackRecord): void {
  if (permits(call, roleToRedirect(settings), name)) return;
  throw new HttpError(
    403,
    'Every change to this stack needs approval, and a plan does not show variables. So changing them needs the role admin: ask an admin to do it.',
  );
}

async function list(call: Call): Promise<z.infer<typeof EnvironmentSchema>> {
  const stack = await stackOf(call);
  const cipher = await stackCipher(call.store, stack);
  const variables = stack.environment.map(({ name, secret, ciphertext }) =>
    secret ? { name, secret } : { name, secret, value: cipher.decryptText(ciphertext) },
  );
  return { variables };
}

async function put(call: WithBody<typeof VariableSchema>): Promise<undefined> {
  const { name } = readPath(call.event, VariablePathSchema);
  const { value, secret } = call.body();
  const found = await stackOf(call);
  const cipher = await stackCipher(call.store, found);
  const variable = { name, secret, ciphertext: cipher.encryptText(value) };
  await call.store.stacks.change(found.id, (stack) => {
    checkMayChange(call, stack);
    const old = stack.environment.find((each) => each.name === name);
    if (old?.secret === secret && cipher.decryptText(old.ciphertext) === value) return undefined;
    const environment = [...stack.environment.filter((each) => each.name !== name), variable];
    checkSize(environment, cipher);
    return {
      ...outdatePlans(stack),
      environment: environment.sort((left, right) => (left.name < right.name ? -1 : 1)),
    };
  });
}

async function remove(call: Call): Promise<undefined> {
  const { name } = readPath(call.event, VariablePathSchema);
  await call.store.stacks.change((await stackOf(call)).id, (stack) => {
    checkMayChange(call, stack);
    const environment = stack.environment.filter((each) => each.name !== name);
    return environment.length < stack.environment.length ? { ...outdatePlans(stack), environment } : undefined;
  });
}

const CHANGE_NOTES = 'It needs `admin` under the approval rule `all`, and makes waiting plans stale.';

export const variableRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${STACK_PATH}/env`,
    summary: "List the variables of a stack's plugins",
    notes: 'A secret one has no `value`.',
    needs: 'read',
    gives: EnvironmentSchema,
    answer: list,
  }),
  route({
    method: 'PUT',
    path: `${STACK_PATH}/env/{name}`,
    summary: 'Set a variable',
    notes: CHANGE_NOTES,
    needs: 'deploy',
    audit: 'variable.set',
    body: VariableSchema,
    answer: put,
  }),
  route({
    method: 'DELETE',
    path: `${STACK_PATH}/env/{name}`,
    summary: 'Remove a variable',
    notes: CHANGE_NOTES,
    needs: 'deploy',
    audit: 'variable.remove',
    answer: remove,
  }),
];
