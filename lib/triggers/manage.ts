// What users do to triggers through the API: add and remove them, and clear the config that their events have set.

import type { AddTrigger } from '../contract/triggers.ts';
import { stableId } from '../encoding/hashes.ts';
import { encloses, type Scope, scopeOf } from '../model/access.ts';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { formatStackName } from '../model/names.ts';
import { parsePath, WILDCARD } from '../model/paths.ts';
import { changesStack, MAX_TRIGGER_SETTINGS, MAX_TRIGGERS, type TriggerSpec } from '../model/triggers.ts';
import { dropValues } from '../runs/held-config.ts';
import { nudgeTriggers } from '../runs/outbox.ts';
import { outdatePlans } from '../runs/plans.ts';
import { loadRequest } from '../runs/requests.ts';
import { RunConflictError } from '../runs/submit.ts';
import { stackCipher } from '../stacks/stack.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type Trigger, type TriggerRecord, TriggerStore } from '../store/triggers.ts';
import { followProject, withdraw } from './demands.ts';
import { compilePattern } from './sources/patterns.ts';
import { checkSchedule, nextDueMs } from './sources/schedules.ts';
import { ancestryOf, currentReads, describeCycle } from './upstream/graph.ts';

const PAGE_STACKS = 100;

function checkConfigPaths(action: TriggerSpec['action'], paths: string[]): void {
  if (paths.length > MAX_TRIGGER_SETTINGS) throw new UserError(`A trigger may set ${MAX_TRIGGER_SETTINGS} config keys`);
  if (paths.length > 0 && action !== 'up' && action !== 'repair') {
    const why = 'A value holds for every later run, so the next `up` would deploy it. To look first, use --approval.';
    throw new UserError(`A trigger whose action is ${action} cannot set config`, why);
  }
  const wild = paths.find((path) => parsePath(path).includes(WILDCARD));
  if (wild) throw new UserError(`${JSON.stringify(wild)} has a wildcard`, 'Name one field, as in resources[0].');
}

function checkRequest({ spec, secret }: AddTrigger, nowMs: number): void {
  if (spec.approval && !changesStack(spec.action))
    throw new UserError(`The action ${spec.action} changes nothing, so there is nothing to approve`);
  if ((spec.action === 'destroy') !== (spec.on === 'ttl') && spec.on !== 'schedule')
    throw new UserError(spec.on === 'ttl' ? 'A time to live can only destroy' : 'Only the clock can destroy a stack');
  if ((secret !== undefined) !== (spec.on === 'webhook'))
    throw new UserError('A webhook needs a secret, and no other trigger takes one');
  if (spec.on === 'schedule') checkSchedule(spec, nowMs);
  if (spec.on === 'event' || (spec.on === 'webhook' && spec.pattern !== undefined)) compilePattern(spec.pattern);
  if ('set' in spec) checkConfigPaths(spec.action, Object.values(spec.set ?? {}));
}

/** An event's value is stored and shown in clear, so a trigger may not set a config key that is a secret. */
async function refuseSecretKeys(store: Store, stack: StackRecord, spec: TriggerSpec): Promise<void> {
  const keys = Object.keys(('set' in spec && spec.set) || {});
  if (keys.length === 0 || !stack.deployed) return;
  const run = await store.runs.require(stack.deployed.runId);
  const { config } = await loadRequest(store, await stackCipher(store, stack), run);
  const secret = keys.find((key) => config[key]?.kind === 'secure');
  if (secret) {
    const remedy =
      "Have the event set the secret's name or version under another key, and the program read it by that.";
    throw new UserError(`${secret} is a secret, and a value from an event is stored and shown in clear`, remedy);
  }
}

function withTrigger(record: TriggerRecord, trigger: Trigger, replace = false): TriggerRecord {
  const old = record.triggers.find(({ name }) => name === trigger.name);
  if (old && !replace) {
    const remedy = 'Give this one another name, or pass --replace.';
    throw new RunConflictError(`The stack already has a trigger named ${trigger.name}`, remedy);
  }
  if (!old && record.triggers.length >= MAX_TRIGGERS)
    throw new UserError(`A stack may have ${MAX_TRIGGERS} triggers`, 'Remove one with `updraft trigger rm`.');
  const triggers = [...record.triggers.filter((each) => each !== old), trigger];
  // The demand of a replaced trigger carries over if the new trigger is of the same kind and action. A destroy never
  // carries over, because replacing that trigger is how a user puts the destroy off.
  const carriesOn =
    old?.spec.on === trigger.spec.on && old.spec.action === trigger.spec.action && old.spec.action !== 'destroy';
  return { ...(carriesOn ? record : withdraw(record, trigger.name)), triggers };
}

async function unsubscribe(store: Store, trigger: Trigger | undefined): Promise<void> {
  if (trigger?.spec.on === 'event') await store.bus.unsubscribe({ id: trigger.id, bus: trigger.spec.bus });
}

async function subscribe(store: Store, stack: StackRecord, { id, name, spec }: Trigger): Promise<void> {
  if (spec.on !== 'event') return;
  await store.bus.subscribe({
    id,
    bus: spec.bus,
    pattern: spec.pattern,
    description: `updraft: the trigger ${name} of ${formatStackName(stack.name)}`,
    envelope: { v: FORMAT_VERSION, kind: 'event', stackId: stack.id, triggerId: id },
  });
}

export interface Addition extends Pick<Trigger, 'author' | 'coauthors' | 'tokenId'> {
  stack: StackRecord;
  name: string;
  request: AddTrigger;
  nowMs: number;
}

async function newTrigger(store: Store, { stack, name, request, nowMs, ...by }: Addition): Promise<Trigger> {
  const { spec, secret, requestId } = request;
  const nextAtMs = nextDueMs(spec, nowMs);
  if (spec.on === 'ttl' && nextAtMs === undefined)
    throw new UserError(
      `${new Date(spec.atMs).toISOString()} has passed`,
      'To destroy the stack now, run `updraft destroy`.',
    );
  const sealed = secret && (await stackCipher(store, stack)).encryptText(secret);
  return { id: stableId(stack.id, name, requestId), name, spec, ...by, createdAtMs: nowMs, secret: sealed, nextAtMs };
}

/** This is safe to repeat. The EventBridge rule is made before the record is written, so every listed trigger works. */
export async function addTrigger(service: { store: Store; ambient?: string }, addition: Addition): Promise<void> {
  const [{ store }, { stack, request, nowMs }] = [service, addition];
  const records = store.open(TriggerStore);
  checkRequest(request, nowMs);
  await refuseSecretKeys(store, stack, request.spec);
  const trigger = await newTrigger(store, addition);
  let old: Trigger | undefined;
  await records.change(stack.id, async (record) => {
    if (record.triggers.some(({ id }) => id === trigger.id)) return undefined;
    old = record.triggers.find(({ name }) => name === trigger.name);
    const added = withTrigger(followProject(record, stack.name.project), trigger, request.replace);
    await subscribe(store, stack, trigger);
    if (trigger.spec.on !== 'upstream') return added;
    const reads = await currentReads(service, await store.stacks.get(stack.id), record.reads);
    const { cycle } = changesStack(trigger.spec.action) ? await ancestryOf(store, stack, reads) : {};
    if (cycle)
      throw new UserError(
        describeCycle(cycle),
        'Leave one of them without such a trigger, or give it --action preview.',
      );
    return { ...added, reads };
  });
  await nudgeTriggers(store, [stack.id], nowMs);
  await unsubscribe(store, old);
}

/** Removes a trigger. The config that its events have set stays held. */
export async function removeTrigger(store: Store, stack: StackRecord, name: string): Promise<void> {
  await store.open(TriggerStore).change(stack.id, async (record) => {
    const old = record.triggers.find((each) => each.name === name);
    await unsubscribe(store, old);
    return old && { ...withdraw(record, name), triggers: record.triggers.filter((each) => each !== old) };
  });
}

/** Finds the triggers within the scope that these tokens added. */
export async function triggersAddedBy(
  store: Store,
  scope: Scope,
  tokenIds: Set<string>,
): Promise<{ stack: StackRecord; name: string }[]> {
  const found: { stack: StackRecord; name: string }[] = [];
  for (let after: string | undefined; ; ) {
    const stacks = await store.stacks.list({ prefix: scope ?? '', after, limit: PAGE_STACKS });
    const last = stacks.at(-1);
    if (!last) return found.filter(({ stack }) => encloses(scope, scopeOf(stack.name)));
    const records = await store.open(TriggerStore).getMany(stacks.map(({ id }) => id));
    for (const [at, stack] of stacks.entries()) {
      for (const { name, tokenId } of records[at]?.triggers ?? [])
        if (tokenId !== undefined && tokenIds.has(tokenId)) found.push({ stack, name });
    }
    after = formatStackName(last.name);
  }
}

/** Clears the held values of these keys, or of all keys if none are given. This starts no run. */
export async function clearHeldValues(store: Store, stack: StackRecord, keys?: string[]): Promise<void> {
  const takers = new Set<string | undefined>();
  await store.open(TriggerStore).change(stack.id, (record) => {
    const cleared = record.values.filter(({ key }) => keys?.includes(key) ?? true);
    for (const { takenBy } of cleared) takers.add(takenBy);
    const values = record.values.filter((each) => !cleared.includes(each));
    return cleared.length > 0 ? { ...record, values } : undefined;
  });
  await store.stacks.change(stack.id, (before) => {
    const after = dropValues(before, keys ?? Object.keys(before.overrides ?? {}));
    return before.proposals?.some((id) => takers.has(id)) ? outdatePlans(after) : after;
  });
}

/** Takes away a removed stack's triggers for good, so that restoring the stack starts no run. Its held config stays. */
export async function dismantle(store: Store, stackId: string, { triggers, reads }: TriggerRecord): Promise<void> {
  const records = store.open(TriggerStore);
  for (const trigger of triggers) await unsubscribe(store, trigger);
  const upstreams = reads.upstreams.map((each) => each.stack);
  await records.dropReader(upstreams, stackId);
  await records.empty(stackId);
}
