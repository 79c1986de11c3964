// Adds, lists, shows and removes policies, and guards the tags that policies read.
import { z } from 'zod';
import { allows } from '../../access/permissions.ts';
import type { policyRoutes } from '../../contract/policies.ts';
import { encloses, type Scope } from '../../model/access.ts';
import { MAX_POLICIES, MAX_POLICY_TEXT_BYTES, megabytes } from '../../model/limits.ts';
import { formatStackName, NameSchema, type StackName } from '../../model/names.ts';
import { type PolicyInfo, readsTags } from '../../model/policies.ts';
import { digestOfContent, isModuleOf } from '../../policy/module.ts';
import { PolicyStore } from '../../store/policies.ts';
import { type Answers, type Call, defaultOrg } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demandOver } from '../guard.ts';
import { readPath } from '../requests.ts';

const PolicyPathSchema = z.object({ name: NameSchema });

const orgOf = (scope: string): string => scope.replace(/\/.*/, '');
const overlap = (left: Scope, right: Scope): boolean => encloses(left, right) || encloses(right, left);
const orderOf = ({ scope, name }: PolicyInfo): string => `${scope} ${name}`;

/** A token may read what binds it, so it may ask about a scope around its own too. */
async function visibleIn(call: Call, scope: string): Promise<PolicyInfo[]> {
  if (!encloses(scope, call.holder.scope)) demandOver(call, 'read', scope);
  const all = await call.store.open(PolicyStore).list(orgOf(scope));
  return all.filter((each) => overlap(each.scope, scope) && overlap(each.scope, call.holder.scope));
}

export const policyAnswers: Answers<typeof policyRoutes> = {
  async listPolicies(call) {
    const { scope = call.holder.scope ?? defaultOrg(call) } = call.query();
    return { policies: await visibleIn(call, scope) };
  },

  async getPolicy(call) {
    const [{ name }, { scope }] = [readPath(call.event, PolicyPathSchema), call.query()];
    const info = (await visibleIn(call, scope)).find((each) => each.name === name && each.scope === scope);
    const content = info && (await call.store.open(PolicyStore).readContent(info.digest));
    if (!content) throw new HttpError(404, `${scope} has no policy named ${name}.`);
    return { ...info, content };
  },

  async addPolicy(call) {
    const [{ name }, { scope }] = [readPath(call.event, PolicyPathSchema), call.query()];
    demandOver(call, 'admin', scope);
    const { content, replace } = call.body();
    if (content.files.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0) > MAX_POLICY_TEXT_BYTES)
      throw new HttpError(400, `A policy's files may take ${megabytes(MAX_POLICY_TEXT_BYTES)} in all.`);
    if (!isModuleOf(content))
      throw new HttpError(400, 'The module was not compiled from these files. Add them with `updraft policy add`.');
    const digest = digestOfContent(content);
    await audit(call, { action: 'policy.add', detail: `${name} ${digest}` });
    const store = call.store.open(PolicyStore);
    await store.saveContent(digest, content);
    const [addedBy, addedAtMs] = [call.holder.user, Date.now()];
    const added = { name, scope, digest, readsTags: readsTags(content.files), addedBy, addedAtMs };
    await store.change(orgOf(scope), (all) => {
      const old = all.find((each) => orderOf(each) === orderOf(added));
      if (old && old.digest !== digest && !replace)
        throw new HttpError(409, `${scope} has a policy named ${name} already. Pass --replace to change it.`);
      if (!old && all.length >= MAX_POLICIES)
        throw new HttpError(400, `An org may have at most ${MAX_POLICIES} policies. One policy may have many files.`);
      return [...all.filter((each) => each !== old), added].sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
    });
    return added;
  },

  async removePolicy(call) {
    const [{ name }, { scope }] = [readPath(call.event, PolicyPathSchema), call.query()];
    demandOver(call, 'admin', scope);
    await audit(call, { action: 'policy.remove', detail: name });
    const isOther = (each: PolicyInfo): boolean => each.name !== name || each.scope !== scope;
    await call.store.open(PolicyStore).change(orgOf(scope), (all) => all.filter(isOther));
  },
};

/** A policy that reads the stack's tags and that the caller could not remove, if there is one. */
export async function guardOfTags({ store, holder }: Call, stack: StackName): Promise<PolicyInfo | undefined> {
  const policies = await store.open(PolicyStore).over(stack);
  return policies.find((each) => each.readsTags && !allows(holder, 'admin', each.scope));
}

export async function demandRightToTags(call: Call, stack: StackName): Promise<void> {
  const guard = await guardOfTags(call, stack);
  if (!guard) return;
  const reason = `The policy ${guard.name} reads the tags of ${formatStackName(stack)}`;
  throw new HttpError(403, `${reason}, so only an admin of ${guard.scope} may change them.`);
}
