import { z } from 'zod';
import { sha256Of } from '../encoding/hashes.ts';
import type { OpenConfig } from '../model/config.ts';
import { UserError } from '../model/diagnostics.ts';
import { PropertyChangeSchema } from '../model/events.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PLAN_DAYS } from '../model/retention.ts';
import type { RunRequest } from '../model/runs.ts';
import { FOLDERS } from '../model/topology.ts';
import { ValueMapSchema } from '../model/values.ts';
import type { Cipher } from '../secrets/cipher.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

const PlanSchema = z.object({
  v: FormatVersion,
  /** A hash of what was asked for. */
  fingerprint: z.string(),
  /** The checkpoint's version, and the late results that were laid over it. */
  version: z.int(),
  late: z.array(z.string()),
  settingsVersion: z.int().optional(),
  seed: z.string(),
  entries: z.array(
    z.tuple([
      z.string(),
      z.object({
        action: z.enum(['create', 'same', 'update', 'replace']).optional(),
        values: ValueMapSchema.optional(),
        settled: z.boolean().optional(),
        options: z.array(PropertyChangeSchema).optional(),
      }),
    ]),
  ),
});
export type SavedPlan = z.infer<typeof PlanSchema>;

export const planKey = (stackId: string, runId: string): string => `${FOLDERS.plans}${stackId}/${runId}`;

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

export function savePlan(
  store: Store,
  cipher: Cipher,
  run: { id: string; stackId: string },
  plan: Omit<SavedPlan, 'v'>,
): Promise<void> {
  const key = planKey(run.stackId, run.id);
  return store.aws.blobs.put(key, cipher.seal({ v: FORMAT_VERSION, ...plan }, key));
}

export function noSuchPlan(runId: string): UserError {
  const remedy = `Name a preview of this stack that succeeded. A plan may be erased once it is ${PLAN_DAYS} days old.`;
  return new UserError(`This stack has no plan from run ${runId}`, remedy);
}

export async function loadPlan(store: Store, cipher: Cipher, stackId: string, runId: string): Promise<SavedPlan> {
  const key = planKey(stackId, runId);
  const sealed = await store.aws.blobs.get(key);
  if (!sealed) throw noSuchPlan(runId);
  return parseVersioned(PlanSchema, 'plan', cipher.unseal(sealed, key));
}
