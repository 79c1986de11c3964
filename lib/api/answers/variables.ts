// Lists and changes the environment variables that a stack gives its plugins. The stack's record keeps them encrypted.

import { z } from 'zod';
import { roleToRedirect } from '../../access/permissions.ts';
import type { AnswerOf } from '../../contract/route.ts';
import type { variableRoutes } from '../../contract/variables.ts';
import { MAX_STACK_ENV_BYTES, MAX_STACK_VARIABLES } from '../../model/limits.ts';
import { VariableNameSchema } from '../../model/stacks.ts';
import type { StoredVariable } from '../../model/variables.ts';
import { outdatePlans } from '../../runs/plans.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { inheritanceOf, scopeCipher } from '../../stacks/shared.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { StackRecord } from '../../store/stacks.ts';
import { type Answers, type BodyOf, type Call, type ParsedCall, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, permits } from '../guard.ts';
import { readPath } from '../requests.ts';

export const VariablePathSchema = z.object({ name: VariableNameSchema });

export function showVariable(
  { name, secret, previews, ciphertext }: StoredVariable,
  cipher: Cipher,
): AnswerOf<typeof variableRoutes.listVariables>['variables'][number] {
  return secret ? { name, secret, previews } : { name, secret, value: cipher.decryptText(ciphertext) };
}

/** The variable that a request sets. `action` is its route's action in the audit log. */
export async function readVariable(
  call: ParsedCall<BodyOf<typeof variableRoutes.setVariable>>,
  action: string,
): Promise<Omit<StoredVariable, 'ciphertext'> & { value: string }> {
  const { name } = readPath(call.event, VariablePathSchema);
  const { value, secret, previews } = call.body();
  if (previews && !secret)
    throw new HttpError(400, '`previews` is for a secret variable. Previews get every plain one.');
  if (previews) await audit(call, { action, detail: `${name}, for previews too` });
  return { name, value, secret, previews: previews || undefined };
}

export const variableAnswers: Answers<typeof variableRoutes> = {
  async listVariables(call) {
    const stack = await stackOf(call);
    const cipher = await stackCipher(call.store, stack);
    const variables = stack.environment.map((each) => showVariable(each, cipher));
    for (const { from, ...each } of (await inheritanceOf(call.store, stack)).environment)
      variables.push({ ...showVariable(each, await scopeCipher(call.store, from)), scope: from.scope });
    return { variables: variables.sort((left, right) => (left.name < right.name ? -1 : 1)) };
  },

  async setVariable(call) {
    const { name, value, secret, previews } = await readVariable(call, 'variable.set');
    const found = await stackOf(call);
    const cipher = await stackCipher(call.store, found);
    const variable = { name, secret, previews, ciphertext: cipher.encryptText(value) };
    await call.store.stacks.change(found.id, (stack) => {
      checkMayChange(call, stack);
      const old = stack.environment.find((each) => each.name === name);
      // Setting a variable to what it already is must not make waiting plans stale. No apply heeds the mark.
      const isSame = old?.secret === secret && cipher.decryptText(old.ciphertext) === value;
      if (isSame && old.previews === variable.previews) return undefined;
      const environment = [...stack.environment.filter((each) => each.name !== name), variable];
      checkSize(environment, cipher, 'stack');
      return {
        ...(isSame ? stack : outdatePlans(stack)),
        environment: environment.sort((left, right) => (left.name < right.name ? -1 : 1)),
      };
    });
  },

  async removeVariable(call) {
    const { name } = readPath(call.event, VariablePathSchema);
    await call.store.stacks.change((await stackOf(call)).id, (stack) => {
      checkMayChange(call, stack);
      const environment = stack.environment.filter((each) => each.name !== name);
      return environment.length < stack.environment.length ? { ...outdatePlans(stack), environment } : undefined;
    });
  },
};

export function checkSize(variables: StoredVariable[], cipher: Cipher, owner: 'stack' | 'scope'): void {
  const sizes = variables.map(({ name, ciphertext }) => Buffer.byteLength(name + cipher.decryptText(ciphertext)));
  if (sizes.length <= MAX_STACK_VARIABLES && sizes.reduce((sum, size) => sum + size, 0) <= MAX_STACK_ENV_BYTES) return;
  throw new HttpError(
    413,
    `A ${owner} may have ${MAX_STACK_VARIABLES} variables, of ${MAX_STACK_ENV_BYTES} bytes in all. Remove some, or move large values to secret config.`,
  );
}

function checkMayChange(call: Call, { name, settings }: StackRecord): void {
  if (permits(call, roleToRedirect(settings), name)) return;
  throw new HttpError(
    403,
    'Every change to this stack needs approval, and a plan does not show variables. So changing them needs the role admin: ask an admin to do it.',
  );
}
