// A preview may assume the plans of other stacks' previews: where it reads such a stack, it is given the outputs that
// were planned, in place of those that are deployed. It saves no plan, so nothing can be applied on the strength of them.
import { Inventory } from '../engine/inventory.ts';
import type { Ledger } from '../engine/ledger.ts';
import { openTables } from '../engine/tables.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { type Access, leastAccess } from '../model/isolation.ts';
import { formatStackName, rootUrn } from '../model/names.ts';
import { noSuchRun } from '../model/retention.ts';
import type { RunWork } from '../model/runs.ts';
import { containsSecret, containsUnknown, mapValues, own, secret } from '../model/values.ts';
import { stackCipher } from '../stacks/stack.ts';
import { PlannedOutputStore, type PlannedOutputs } from '../store/planned-outputs.ts';
import type { RunHead, RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

/** Only these can assume a plan, or be assumed. A drift check is left out, because what it finds is recorded. */
export const plansOutputs = (work: RunWork): boolean =>
  (work.kind === 'up' || work.kind === 'destroy') && work.mode === 'preview';

/** The outputs as the plan pass in this ledger has left them. */
export function outputsInPlan(run: RunHead, base: Deployment, ledger: Ledger): Omit<PlannedOutputs, 'access'> {
  const [tables, urn] = [openTables(ledger), rootUrn(run.stack)];
  const inventory = new Inventory(base, tables);
  const slot = inventory.liveSlot(urn);
  const before = inventory.original(slot)?.outputs ?? {};
  const root = tables.added.get(urn)?.resource ?? inventory.old(slot);
  // Pulumi's SDKs drop the secret mark of an unknown, and a reader must not seem to gain an output that it is refused.
  const after = mapValues(root?.outputs ?? {}, (value, name) =>
    containsUnknown(value) && !containsSecret(value) && containsSecret(own(before, name) ?? null)
      ? secret(value)
      : value,
  );
  return { before, after, types: root?.outputTypes };
}

export async function plannedOutputsOf(store: Store, run: RunRecord): Promise<PlannedOutputs> {
  // The outputs are stored before the run's end, which may yet turn out otherwise.
  const stack = run.end?.result.status === 'succeeded' ? await store.stacks.get(run.stackId) : undefined;
  const planned =
    stack && !stack.erased && (await store.open(PlannedOutputStore).read(await stackCipher(store, stack), run.id));
  if (planned) return planned;
  throw new UserError(
    `Run ${run.id} has planned no outputs`,
    'Name a preview of an `up` or a `destroy` that has succeeded.',
  );
}

/**
 * The most access that a preview of `stack` may have if it assumes these plans. Code that is not trusted can plan any
 * outputs, so no program may be given them with more access than that code had.
 */
export async function accessToAssume(store: Store, stack: StackRecord, plans: RunRecord[]): Promise<Access> {
  const seen = new Set([stack.id]);
  for (const { stackId, stack: name } of plans) {
    if (stackId === stack.id) throw new UserError('A preview cannot assume a plan of its own stack');
    if (seen.has(stackId)) throw new UserError(`A preview can assume only one plan of ${formatStackName(name)}`);
    seen.add(stackId);
  }
  const planned = await Promise.all(plans.map((run) => plannedOutputsOf(store, run)));
  return leastAccess(planned.map(({ access }) => access));
}

/** What the run assumes of this stack's outputs. Undefined if it reads those that are deployed. */
export async function assumedOutputs(
  store: Store,
  run: RunHead,
  stack: StackRecord,
): Promise<PlannedOutputs | undefined> {
  for (const id of run.assumes ?? []) {
    const plan = await store.runs.get(id);
    if (!plan) throw new UserError('A plan that this preview assumes has been erased', noSuchRun(id));
    if (plan.stackId === stack.id) return plannedOutputsOf(store, plan);
  }
  return undefined;
}
