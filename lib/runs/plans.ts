// Saved plans: what a plan was made from, and when it is too stale to be applied.

import { sha256Of } from '../encoding/hashes.ts';
import type { OpenConfig } from '../model/config.ts';
import { UserError } from '../model/diagnostics.ts';
import { PLAN_DAYS } from '../model/retention.ts';
import type { RunOptions, RunRequest } from '../model/runs.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { digestOf, inheritanceOf, within } from '../stacks/shared.ts';
import { PlanStore, type SavedPlan } from '../store/plans.ts';
import type { RunEnd, RunHead } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

/**
 * A hash of all that a run asks for which could change its plan. A run may follow only a plan with the same
 * fingerprint.
 */
export function fingerprintOf({ work, bundle, dependencies, pins }: RunRequest, config: OpenConfig): string {
  const options: RunOptions = 'options' in work ? work.options : {};
  const { targets, targetDependents, excludes, replaces, refresh, acceptProviderChanges } = options;
  const asked = [work.kind, bundle, pins, config, targets, targetDependents, excludes, replaces, refresh];
  // These two are added only when present, so that plans which an earlier release saved keep their fingerprints.
  if (dependencies) asked.push(dependencies);
  if (acceptProviderChanges) asked.push(acceptProviderChanges);
  return sha256Of(JSON.stringify(asked));
}

/**
 * Whether an apply may reuse what the plan's workers returned. A plan of release 0.1.0 names no access, and only a
 * proposal's is sure to come from a token that may deploy.
 */
export function isTrusted({ access }: SavedPlan, planner: Pick<RunHead, 'readOnly'>): boolean {
  return access === undefined ? !planner.readOnly : access !== 'preview';
}

/** The versions of a stack's state and of its settings. */
export type Versions = Pick<StackRecord, 'version' | 'settingsVersion'>;

/** Why a plan that was made at these versions is stale, as a clause for a message. Undefined if it is not. */
export function whyStale(planned: Versions, stack: Versions): string | undefined {
  if (planned.version !== stack.version) return 'the stack has changed';
  if ((planned.settingsVersion ?? 0) === (stack.settingsVersion ?? 0)) return undefined;
  return "the stack's variables, roles, pools or held config have changed";
}

export const SHARED_HAVE_CHANGED = 'shared config or variables that it uses have changed';

/** As `whyStale`, for a proposal, which can also tell whether the shared values that reach it have changed. */
export async function whyProposalIsStale(
  store: Store,
  proposal: NonNullable<RunEnd['proposal']>,
  stack: StackRecord,
): Promise<string | undefined> {
  const { reach, digest } = proposal.sharedBasis ?? {};
  const why = whyStale(proposal, stack);
  if (why || !reach) return why;
  return digestOf(within(await inheritanceOf(store, stack), reach)) === digest ? undefined : SHARED_HAVE_CHANGED;
}

/** Makes all the stack's plans so far stale, whether they were saved, proposed or approved. */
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
