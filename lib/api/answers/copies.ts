// Creates a stack that can deploy where another stack of its project does. It starts with that stack's variables, roles
// and pools. What decides who may change or read the other stack stays behind: its approval rule, readers and tags.
import type { StackInfo } from '../../contract/stacks.ts';
import { scopeOf } from '../../model/access.ts';
import { formatStackName, type StackName, StackNameSchema } from '../../model/names.ts';
import { createStack, stackCipher } from '../../stacks/stack.ts';
import { PolicyStore } from '../../store/policies.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Call } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { readPath } from '../requests.ts';

/**
 * Whoever may deploy a stack can already run code with its variables and roles, so a copy gives them nothing new. That
 * is not so where the stack's changes are guarded, since the copy would reach the same account without the guard.
 */
async function demandRightToCopy(call: Call, source: StackRecord): Promise<void> {
  const { name, environment, settings } = source;
  if (environment.some(({ secret }) => secret) && !permits(call, 'secrets', name)) demand(call, 'secrets', name);
  const leadsToAccount = environment.length > 0 || Boolean(settings.deployRole ?? settings.readOnlyRole);
  if (!leadsToAccount || permits(call, 'admin', name)) return;
  const policies = await call.store.open(PolicyStore).over(name);
  if (!settings.approval && !policies.some(({ scope }) => scope === scopeOf(name))) return;
  throw new HttpError(
    403,
    `${formatStackName(name)} has an approval rule or a policy of its own, and a copy would have its roles and variables without that. So copying it needs the role admin. Copy another stack, or copy only the config with \`updraft config cp\`.`,
  );
}

export async function copyStack(call: Call, from: StackName['stack']): Promise<StackRecord> {
  const { store, holder } = call;
  const name = readPath(call.event, StackNameSchema);
  await audit(call, { action: 'stack.create', detail: `as a copy of ${from}` });
  const sourceName = { ...name, stack: from };
  if (!permits(call, 'deploy', sourceName)) demand(call, 'deploy', sourceName);
  const source = await store.stacks.find(sourceName);
  if (!source) throw new HttpError(404, `There is no stack named ${formatStackName(sourceName)}.`);
  await demandRightToCopy(call, source);

  const { deployRole, readOnlyRole, pools, spread, grants } = source.settings;
  // A private pool serves only the stacks that an admin of the whole installation has named.
  const mayGrant = holder.scope === undefined && permits(call, 'admin', name);
  const granted: StackInfo['grants'] = mayGrant && grants?.pools ? { pools: grants.pools } : undefined;
  const created = await createStack(store, name, undefined, async (stack) => {
    const [theirs, ours] = await Promise.all([stackCipher(store, source), stackCipher(store, stack)]);
    return {
      ...stack,
      settings: { ...stack.settings, deployRole, readOnlyRole, pools, spread, grants: granted },
      environment: source.environment.map((each) => ({
        ...each,
        ciphertext: ours.encryptText(theirs.decryptText(each.ciphertext)),
      })),
    };
  });
  if (created) return created;
  throw new HttpError(409, `The stack ${formatStackName(name)} already exists.`);
}
