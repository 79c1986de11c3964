// Lists, creates and reads stacks, and changes their settings, grants, freezes and tags.

import { isDeepStrictEqual } from 'node:util';
import { describeChange, redirectsRuns, roleToChange, roleToRedirect } from '../../access/permissions.ts';
import { secretReadersFit, settingsWith, widenedPools } from '../../access/stack-grants.ts';
import type { GrantChanges, StackInfo, StackQuery, stackRoutes } from '../../contract/stacks.ts';
import { encloses, scopeOf } from '../../model/access.ts';
import { MAX_POOL_RULES } from '../../model/limits.ts';
import { formatStackName, StackNameSchema } from '../../model/names.ts';
import { MAX_SECRET_READER_CHARACTERS } from '../../model/stack-grants.ts';
import { type Freeze, type StackSettings, StackSettingsSchema } from '../../model/stacks.ts';
import { isPrivatePool } from '../../model/topology.ts';
import { heldConfig } from '../../runs/held-config.ts';
import { runInfo } from '../../runs/journal/event-pages.ts';
import { nudgeTriggers } from '../../runs/outbox.ts';
import { outdatePlans } from '../../runs/plans.ts';
import { awaitsGrants } from '../../runs/upgrade/uses.ts';
import { referrersOf } from '../../stacks/referrers.ts';
import { changeTags, createStack, type Tags } from '../../stacks/stack.ts';
import { BackendClaims } from '../../store/backend-claims.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { staleUpstreams } from '../../triggers/upstream/graph.ts';
import { type Answers, type Call, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, demandOver, permits } from '../guard.ts';
import { readPath } from '../requests.ts';
import { copyStack } from './copies.ts';
import { demandRightToTags } from './policies.ts';

const IAM_ARN_LENGTH = 2048;
export const PAGE_STACKS = 100;
/** A page ends early once it is this long, because a stack with a long queue is large. */
const PAGE_CHARACTERS = 1_000_000;

export const stackAnswers: Answers<typeof stackRoutes> = {
  async listStacks(call) {
    const query = call.query();
    const found = await readStackPage(call, query);
    const stacks: StackInfo[] = [];
    let characters = 0;
    for (const [index, stack] of found.entries()) {
      const { org = stack.name.org, project = stack.name.project } = query;
      if (stack.name.org === org && stack.name.project === project && permits(call, 'read', stack.name)) {
        stacks.push(await stackInfo(call.store, stack));
        characters += JSON.stringify(stacks.at(-1)).length;
      }
      const isFull = index + 1 === PAGE_STACKS || characters > PAGE_CHARACTERS;
      if (isFull && index + 1 < found.length) return { stacks, next: formatStackName(stack.name) };
    }
    return { stacks };
  },

  async createStack({ store, event }) {
    const name = readPath(event, StackNameSchema);
    const stack = await createStack(store, name);
    if (!stack) throw new HttpError(409, `The stack ${formatStackName(name)} already exists.`);
    return stackInfo(store, stack);
  },

  copyStack: async (call) => stackInfo(call.store, await copyStack(call, call.body().from)),

  async getStack(call) {
    const stack = await stackOf(call);
    const overrides = (await heldConfig(call.store, stack)) ?? {};
    return stackInfo(call.store, { ...stack, overrides: Object.keys(overrides).length > 0 ? overrides : undefined });
  },

  async setSettings(call) {
    const asked = call.body();
    checkSettings(asked, call.environment.UPDRAFT_POOLS);
    let detail = '';
    const changed = await call.store.stacks.change((await stackOf(call)).id, async (stack) => {
      const settings = { ...asked, grants: stack.settings.grants };
      demand(call, roleToChange(stack.settings, settings), stack.name);
      await checkRolesAreOwn(call, stack.settings, settings);
      detail ||= describeChange(stack.settings, settings);
      return { ...(redirectsRuns(stack.settings, settings) ? outdatePlans(stack) : stack), settings };
    });
    await audit(call, { action: 'stack.settings', detail });
    return stackInfo(call.store, changed);
  },

  async changeGrants(call) {
    const changes = call.body();
    await audit(call, { action: 'stack.grant', detail: JSON.stringify(changes) });
    const changed = await call.store.stacks.change((await stackOf(call)).id, async (stack) => {
      await checkGrantChanges(call, stack, changes);
      const settings = settingsWith(stack, changes);
      checkRoom(settings);
      const keepsPools = isDeepStrictEqual(stack.settings.grants?.pools, settings.grants?.pools);
      return { ...(keepsPools ? stack : outdatePlans(stack)), settings };
    });
    return stackInfo(call.store, changed);
  },

  async setBackendAddress(call) {
    const { store, holder } = call;
    const [{ address }, { id, name, settings, backend: before }] = [call.body(), await stackOf(call)];
    await audit(call, { action: 'stack.backend', detail: address ?? 'none' });
    // The address decides what other stacks read, and no approver sees it in a plan.
    demand(call, roleToRedirect(settings), name);
    const scope = holder.scope ?? name.org;
    if (before && before.address === address && encloses(before.scope, scope) && before.scope !== scope)
      return stackInfo(store, await stackOf(call));
    // Giving up an address sends its readers back to the old state, so it takes a token that reaches them all.
    if (before && encloses(before.scope, scopeOf(name))) demandOver(call, 'deploy', before.scope);
    const backend = address === null ? undefined : { address, scope };
    const changed = await store.stacks.change(id, (stack) => ({ ...stack, backend }));
    const rival = backend && (await store.open(BackendClaims).take(backend, id));
    if (!rival) return stackInfo(store, changed);
    await store.stacks.change(id, (stack) => ({ ...stack, backend: before }));
    const remedy = `updraft stack settings --stack ${formatStackName(rival.name)} --clear-backend-address`;
    throw new HttpError(409, `${formatStackName(rival.name)} has that address. To take it away, run \`${remedy}\`.`);
  },

  async freezeStack(call) {
    const { reason } = call.body();
    await audit(call, { action: 'stack.freeze', detail: reason });
    return setFreeze(call, { reason, by: call.holder.user, atMs: Date.now() });
  },

  async unfreezeStack(call) {
    const info = await setFreeze(call, undefined);
    await nudgeTriggers(call.store, [(await stackOf(call)).id], Date.now());
    return info;
  },

  async changeTags(call) {
    const changes = call.body();
    const apply = (tags: Tags): Tags =>
      Object.fromEntries(
        Object.entries({ ...tags, ...changes }).filter((tag): tag is [string, string] => tag[1] !== null),
      );
    const { id, name } = await stackOf(call);
    await demandRightToTags(call, name);
    const stack = await changeTags(call.store, id, apply);
    await audit(call, { action: 'stack.tag', detail: Object.keys(changes).join(', ') });
    return stackInfo(call.store, stack);
  },

  async listReferrers(call) {
    const { stacks, unchecked } = await referrersOf(call.store, await stackOf(call));
    const visible = stacks.filter((name) => permits(call, 'read', name));
    return { stacks: visible, hidden: stacks.length - visible.length, unchecked };
  },
};

/**
 * Reads a page of stacks, and one stack more if there is another page. Only stacks within the token's scope are read,
 * so that not even a page's `next` can name a stack beyond the scope.
 */
export async function readStackPage({ store, holder }: Call, query: StackQuery): Promise<StackRecord[]> {
  const [org = query.org, project = query.project, stack] = holder.scope?.split('/') ?? [];
  if (org && project && stack) {
    const only = await store.stacks.find({ org, project, stack });
    return only && formatStackName(only.name) > (query.after ?? '') ? [only] : [];
  }
  const projectPrefix = project ? `${project}/` : '';
  const prefix = org ? `${org}/${projectPrefix}` : '';
  return store.stacks.list({ prefix, after: query.after, limit: PAGE_STACKS + 1 });
}

async function stackInfo(store: Store, stack: StackRecord): Promise<StackInfo> {
  const { name, version, state, lastRun, freeze, tags, backend } = stack;
  const { grants, ...settings } = stack.settings;
  const queue = (await store.runs.getMany(stack.queue)).map(runInfo);
  const [stale, heldConfig] = [await staleUpstreams(store, stack), stack.overrides && Object.keys(stack.overrides)];
  return { name, version, state, queue, lastRun, stale, heldConfig, freeze, settings, grants, tags, backend };
}

const rolesIn = ({ deployRole, readOnlyRole }: StackSettings): string[] =>
  [deployRole ?? [], readOnlyRole ?? []].flat();

/**
 * Every stack's role trusts the same relay, so whoever may name a role may take it. An admin with a scope may thus name
 * only the roles that a stack in that scope has already.
 */
async function checkRolesAreOwn(call: Call, before: StackSettings, after: StackSettings): Promise<void> {
  if (call.holder.scope === undefined) return;
  const foreign = new Set(rolesIn(after).filter((role) => !rolesIn(before).includes(role)));
  for (let cursor: string | undefined; foreign.size > 0; ) {
    const page = await readStackPage(call, { after: cursor });
    for (const { settings } of page) for (const role of rolesIn(settings)) foreign.delete(role);
    const last = page.at(-1);
    if (!last || page.length <= PAGE_STACKS) break;
    cursor = formatStackName(last.name);
  }
  const [role] = foreign;
  if (role === undefined) return;
  const remedy = 'An admin whose token has no scope must first give it to one of them.';
  throw new HttpError(
    403,
    `No stack in ${call.holder.scope} has the role ${role}, so this token may not name it. ${remedy}`,
  );
}

function checkSettings(settings: StackSettings, knownPools: string[]): void {
  const pools = Object.values(settings.pools ?? {});
  if (pools.length > MAX_POOL_RULES) throw new HttpError(400, `A stack may have at most ${MAX_POOL_RULES} pool rules.`);
  checkPoolsExist(pools, knownPools);
  if ([settings.deployRole, settings.readOnlyRole].some((arn) => arn && arn.length > IAM_ARN_LENGTH)) {
    throw new HttpError(400, `A role's ARN may be at most ${IAM_ARN_LENGTH} characters long.`);
  }
}

function checkPoolsExist(pools: string[], knownPools: string[]): void {
  const unknown = pools.find((pool) => !knownPools.includes(pool));
  if (unknown) throw new HttpError(400, `The service has no pool named ${unknown}. It has ${knownPools.join(', ')}.`);
}

async function checkGrantChanges(call: Call, stack: StackRecord, changes: GrantChanges): Promise<void> {
  const shared = Object.keys(changes.pools ?? {}).find((pool) => !isPrivatePool(pool));
  if (shared) throw new HttpError(400, `The pool ${shared} serves every stack, and takes no grant.`);
  const widened = widenedPools(stack.settings.grants, changes);
  if (widened.length > 0 && call.holder.scope !== undefined) {
    const reason = 'A pool belongs to the whole installation, so granting one needs an admin token with no scope.';
    throw new HttpError(403, `${reason} This token reaches only ${call.holder.scope}.`);
  }
  checkPoolsExist(widened, call.environment.UPDRAFT_POOLS);
  // The upgrade would give back what is withdrawn now.
  const withdraws = Object.values({ ...changes.secretReaders, ...changes.pools }).some((each) => !each);
  if (withdraws && (await awaitsGrants(call.store, stack))) {
    const remedy = 'Let `updraft service install` finish, or run it again, and then withdraw the grant.';
    throw new HttpError(409, `The upgrade has yet to make this stack's grants. ${remedy}`);
  }
}

function checkRoom({ readers, grants }: StackRecord['settings']): void {
  const remedy = 'Replace some by a pattern with *.';
  if (!secretReadersFit(grants?.secretReaders ?? []))
    throw new HttpError(
      400,
      `A stack's secret readers may have ${MAX_SECRET_READER_CHARACTERS} characters in all. ${remedy}`,
    );
  if (!StackSettingsSchema.shape.readers.safeParse(readers).success)
    throw new HttpError(400, `A secret reader is a reader too, and the stack has no room for more readers. ${remedy}`);
}

async function setFreeze(call: Call, freeze: Freeze | undefined): Promise<StackInfo> {
  const { id } = await stackOf(call);
  return stackInfo(call.store, await call.store.stacks.change(id, (stack) => ({ ...stack, freeze })));
}
