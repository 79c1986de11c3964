import { sha256Of } from '../encoding/hashes.ts';
import type { OpenConfig } from '../model/config.ts';
import { UserError } from '../model/diagnostics.ts';
import { PLAN_DAYS } from '../model/retention.ts';
import type { RunRequest } from '../model/runs.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { PlanStore, type SavedPlan } from '../store/plans.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

export function fingerprintOf({ work, bundle, dependencies, pins }: RunRequest, config: OpenConfig): string {
  const { targets, targetDependents, excludes, replaces, refresh } =
    'options' in work ? work.options : ({} as Record<string, undefined>);
  const asked = [work.kind, bundle, pins, config, targets, targetDependents, excludes, replaces, refresh];
  if (dependencies) asked.push(dependencies);
  if ('options' in work && work.options.acceptProviderChanges) asked.push(work.options.acceptProviderChanges);
  return sha256Of(JSON.stringify(asked));
}

/** A stack as a plan found it. */
export type Versions = Pick<StackRecord, 'version' | 'settingsVersion'>;

/** Why a plan no longer says what a run would do, as a clause. */
export function whyStale(planned: Versions, stack: Versions): string | undefined {
  if (planned.version !== stack.version) return 'the stack has changed';
  if ((planned.settingsVersion ?? 0) === (stack.settingsVersion ?? 0)) return undefined;
  return "the stack's variables, roles, pools or held config have changed";
}

/** Makes every plan stale that has been made so far, whether it was saved, proposed or approved. */
export function outdatePlans(stack: StackRecord): StackRecord {
  return { ...stack, settingsVersion: (stack.settingsVersion ?? 0) + 1, proposals: undefined };
}

export function noSuchPlan(runId: string): UserError {
  const remedy = `Name a preview of this stack that succeeded. A plan may be erased once it is ${PLAN_DAYS} days old.`;
  return new UserError(`This stack has no plan from run ${runId}`, remedy);
}

export async function loadPlan(store: Store, cipher: Cipher, stackId: string, runId: string): Promise<SavedPlan> {
  const plan = await store.open(PlanStore).read(cipher, stackId, runId);
  if (!plan) throw noSuchPlan(runId);
  return plan;
}
