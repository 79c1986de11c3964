// Lists, creates and reads stacks, and changes their settings, freezes and tags.
import { describeChange, redirectsRuns, roleToChange } from '../../access/permissions.ts';
import type { StackInfo, StackQuery, stackRoutes } from '../../contract/stacks.ts';
import { MAX_POOL_RULES } from '../../model/limits.ts';
import { formatStackName, StackNameSchema } from '../../model/names.ts';
import type { Freeze, StackSettings } from '../../model/stacks.ts';
import { heldConfig } from '../../runs/held-config.ts';
import { runInfo } from '../../runs/journal/event-pages.ts';
import { nudgeTriggers } from '../../runs/outbox.ts';
import { outdatePlans } from '../../runs/plans.ts';
import { referrersOf } from '../../stacks/referrers.ts';
import { changeTags, createStack, type Tags } from '../../stacks/stack.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { staleUpstreams } from '../../triggers/upstream/graph.ts';
import { type Answers, type Call, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { readPath } from '../requests.ts';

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

  async getStack(call) {
    const stack = await stackOf(call);
    const overrides = (await heldConfig(call.store, stack)) ?? {};
    return stackInfo(call.store, { ...stack, overrides: Object.keys(overrides).length > 0 ? overrides : undefined });
  },

  async setSettings(call) {
    const settings = call.body();
    checkSettings(settings, call.environment.UPDRAFT_POOLS);
    let detail = '';
    const changed = await call.store.stacks.change((await stackOf(call)).id, (stack) => {
      demand(call, roleToChange(stack.settings, settings), stack.name);
      detail ||= describeChange(stack.settings, settings);
      return { ...(redirectsRuns(stack.settings, settings) ? outdatePlans(stack) : stack), settings };
    });
    await audit(call, { action: 'stack.settings', detail });
    return stackInfo(call.store, changed);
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
    const stack = await changeTags(call.store, (await stackOf(call)).id, apply);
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
  const { name, version, state, lastRun, freeze, settings, tags } = stack;
  const queue = (await store.runs.getMany(stack.queue)).map(runInfo);
  const [stale, heldConfig] = [await staleUpstreams(store, stack), stack.overrides && Object.keys(stack.overrides)];
  return { name, version, state, queue, lastRun, stale, heldConfig, freeze, settings, tags };
}

function checkSettings(settings: StackSettings, knownPools: string[]): void {
  const pools = Object.values(settings.pools ?? {});
  if (pools.length > MAX_POOL_RULES) throw new HttpError(400, `A stack may have at most ${MAX_POOL_RULES} pool rules.`);
  const unknown = pools.find((pool) => !knownPools.includes(pool));
  if (unknown) throw new HttpError(400, `The service has no pool named ${unknown}. It has ${knownPools.join(', ')}.`);
  if ([settings.deployRole, settings.readOnlyRole].some((arn) => arn && arn.length > IAM_ARN_LENGTH)) {
    throw new HttpError(400, `A role's ARN may be at most ${IAM_ARN_LENGTH} characters long.`);
  }
}

async function setFreeze(call: Call, freeze: Freeze | undefined): Promise<StackInfo> {
  const { id } = await stackOf(call);
  return stackInfo(call.store, await call.store.stacks.change(id, (stack) => ({ ...stack, freeze })));
}
