// Decides whether a run may begin, and fixes the facts that it will work from. The client and the API have checked much
// of this already, but the runs ahead in the queue may have changed the stack since. `begin` in coordinator.ts calls
// these functions once the run holds the lock.

import { sha256Of } from '../encoding/hashes.ts';
import { editNeedsApproval, needsApproval } from '../engine/plan/approval.ts';
import { wasJudged } from '../engine/plan/policy-check.ts';
import { matchesAny } from '../engine/plan/targets.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { accessOf } from '../model/isolation.ts';
import { displayType, displayUrn, formatStackName, parseUrn } from '../model/names.ts';
import { type RunRequest, type RunResult, type RunWork, resolutionsOf } from '../model/runs.ts';
import { mayUsePool, poolRefusal } from '../model/stack-grants.ts';
import type { ApprovalRule } from '../model/stacks.ts';
import { overridesFor } from '../runs/held-config.ts';
import type { Setup } from '../runs/journal/setup.ts';
import { deployedConfig } from '../runs/past-programs.ts';
import { fingerprintOf, isTrusted, noSuchPlan, SHARED_HAVE_CHANGED, type Versions, whyStale } from '../runs/plans.ts';
import { frozenMessage } from '../runs/submit.ts';
import { settingsInForce } from '../runs/upgrade/uses.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type CoordinatorServices, configOf, type OpenRun, planToFollow } from './context.ts';
import { policiesOf } from './policies.ts';
import { sharedValuesOf } from './shared-values.ts';
import { readLateResults } from './tickets/late-results.ts';

/** Ends a run before it begins, with nothing changed. */
export class RunRefused extends UserError {
  readonly status: RunResult['status'];

  constructor(status: RunResult['status'], message: string) {
    super(message);
    this.status = status;
  }
}

/** Ends a run as a proposal before it begins, when it is clear without a plan pass that a person must approve it. */
export class ApprovalNeeded extends Error {
  readonly planned: Pick<RunResult, 'counts' | 'changed' | 'heldByPolicy'>;
  readonly sharedBasis: Setup['sharedBasis'];

  /** `what` tells the approver what the run would do. It is empty if a saved plan shows that. */
  constructor(
    what: string,
    { sharedBasis }: Pick<Setup, 'sharedBasis'>,
    planned: ApprovalNeeded['planned'] = { counts: {}, changed: true },
  ) {
    super(what);
    this.planned = planned;
    this.sharedBasis = sharedBasis;
  }
}

/** Throws a RunRefused if the stack is no longer as the run's author saw it, or may not be changed. */
export function checkStack({ run, request }: OpenRun, stack: StackRecord): void {
  const [asked, name] = [formatStackName(run.stack), formatStackName(stack.name)];
  if (stack.removed && run.kind !== 'restore-stack')
    throw new RunRefused('refused', `${asked} was removed while the run waited.`);
  if (asked !== name) throw new RunRefused('refused', `${asked} was renamed to ${name} while the run waited.`);
  if (!run.readOnly && stack.freeze && !request.overrideFreeze)
    throw new RunRefused('refused', frozenMessage(stack, stack.freeze));
  const { expectedVersion = stack.version, basedOn = stack.deployed?.runId } = request;
  if (expectedVersion !== stack.version) {
    const versions = `it is at version ${stack.version}, not ${expectedVersion}`;
    throw new RunRefused('stale', `The stack has changed since this began: ${versions}. Run the command again.`);
  }
  // An approved run has an `expectedVersion` too, so only the stack's settings are left to compare.
  if (run.approvedBy !== undefined)
    refuseStalePlan({ version: stack.version, settingsVersion: run.settingsVersion }, stack);
  if (basedOn !== stack.deployed?.runId)
    throw new RunRefused('stale', 'The program that this run repeats is no longer the last one deployed.');
}

function refuseStalePlan(planned: Versions, stack: StackRecord): void {
  const why = whyStale(planned, stack);
  if (why) throw new RunRefused('stale', `Since the plan was made, ${why}. Run the command again for a new one.`);
}

function refuseStaleShared(planned: { sharedDigest?: string }, { sharedBasis }: Pick<Setup, 'sharedBasis'>): void {
  if (planned.sharedDigest === sharedBasis?.digest) return;
  throw new RunRefused(
    'stale',
    `Since the plan was made, ${SHARED_HAVE_CHANGED}. Run the command again for a new one.`,
  );
}

/** Refuses a run that has no stack file if a run ahead of it has deployed config, which defaults would overwrite. */
export async function checkStackFile(
  store: Store,
  { work, storedProviders }: RunRequest,
  stack: StackRecord,
): Promise<void> {
  if (!storedProviders || (work.kind !== 'up' && work.kind !== 'import')) return;
  if (Object.keys((await deployedConfig(store, stack)) ?? {}).length === 0) return;
  throw new UserError(
    `This run has no stack file, and ${formatStackName(stack.name)} has since been deployed with config`,
    'Nothing was changed. Restore the file, or write it with `updraft config refresh`, and run the command again.',
  );
}

/** Refuses a run that picks a resource by its name alone, as `--target NAME` does, if several now have that name. */
export function checkNames({ work }: RunRequest, { resources }: Deployment): void {
  for (const pattern of ('options' in work && work.options.names) || []) {
    const [first, ...others] = new Set(resources.map(({ urn }) => urn).filter((urn) => matchesAny([pattern], urn)));
    if (first === undefined || others.length === 0) continue;
    throw new UserError(
      `${others.length + 1} resources are now named ${JSON.stringify(parseUrn(first).name)}`,
      ['Nothing was changed. Give one of these URNs instead:', first, ...others].join('\n  '),
    );
  }
}

/** The approval rule that this run has still to satisfy, if any. */
export function approvalRule({ run, request }: OpenRun, stack: StackRecord): ApprovalRule | undefined {
  if (run.readOnly || run.approvedBy !== undefined) return undefined;
  return request.askApproval ? 'all' : stack.settings.approval;
}

/** Returns the run's setup. Throws if the saved plan that it follows is stale, or if it must wait for approval. */
export async function admit(services: CoordinatorServices, open: OpenRun, stack: StackRecord): Promise<Setup> {
  const { store, clock } = services;
  const { request } = open;
  const { work } = request;
  const { version, settingsVersion } = stack;
  const settings = await settingsInForce(store, stack);
  const access = accessOf(open.run, settings);
  const overrides = await overridesFor(store, stack, request);
  const shared = await sharedValuesOf(services, open, stack, overrides);
  if (open.run.approvedBy !== undefined) refuseStaleShared(open.run, shared);
  const { late, watched } = await readLateResults(store, stack.watched, clock.nowMs());
  const { follows, downstream } = open.run;
  // `holdPlan` keeps clean-up away from the saved plan. It fails if clean-up has already begun to erase that plan.
  const [policies, plan, planner, isHeld] = await Promise.all([
    policiesOf(services, open, stack),
    planToFollow(store, open),
    follows ? store.runs.get(follows) : undefined,
    follows && store.runs.holdPlan(follows, { followedAtMs: clock.nowMs() }),
  ]);
  if (plan) {
    if (follows && !isHeld) throw noSuchPlan(follows);
    refuseStaleShared(plan, shared);
    // The run need not trust the code that such a token has uploaded. It plans again, so it can bring its own.
    const asked = { ...request, bundle: plan.bundle ?? request.bundle };
    if (plan.fingerprint !== fingerprintOf(asked, configOf(open, { overrides, ...shared })))
      throw new RunRefused('stale', 'The program, config, plugins or options differ from those that were planned.');
    // A late result changes the state that the run starts from, although the stack's version stays the same.
    if (plan.version !== stack.version || String(plan.late) !== String(late.map(({ step }) => step)))
      throw new RunRefused('stale', 'The stack has changed since the plan was made.');
    refuseStalePlan(plan, stack);
    if (policies && !wasJudged(plan.entries))
      throw new RunRefused(
        'stale',
        'Since the plan was made, a policy has been added. Run the command again for a new one.',
      );
    // A plan of release 0.1.0 may have used any pool, and its apply has no plan pass in which to be refused.
    const pool = Object.keys(planner?.end?.ticketCounts ?? {}).find(
      (each) => !mayUsePool(settings.grants, each, access),
    );
    if (pool) throw new UserError([{ severity: 'error', ...poolRefusal(stack.name, settings.grants, pool, access) }]);
  }
  const gate = approvalRule(open, stack);
  if (!('mode' in work) && editNeedsApproval(gate, work)) throw new ApprovalNeeded(describeEdit(work), shared);
  // The saved plan is what an approver is shown, so it is judged here. If it is untrusted, the engine judges its own too.
  if (gate && plan && 'mode' in work && work.plan) {
    const planned = planner?.end?.result;
    if (!planned || needsApproval(gate, planned)) {
      await store.runs.holdPlan(work.plan, { awaitedAtVersion: version });
      throw new ApprovalNeeded('', shared, planned);
    }
  }
  // A refresh reads everything again, so its saved plan cannot tell policies what it is going to record.
  const plansAgain =
    plan && (!(planner && isTrusted(plan, planner)) || (policies !== undefined && work.kind === 'refresh'));
  const files = plan && !plansAgain ? plan.files : stack.files;
  // Another run may give the stack other files meanwhile, and clean-up must then still leave these.
  if (files) await store.runs.holdPlan(files, { followedAtMs: clock.nowMs() });
  return {
    files,
    recordedDrift: stack.recordedDrift,
    checkpoint: work.kind === 'probe' ? undefined : stack.checkpoint,
    version,
    settingsVersion,
    settings,
    ...shared,
    overrides,
    gate,
    policies,
    access,
    plansAgain: plansAgain || undefined,
    late,
    watched,
    // A downstream preview is compared with its baseline, so the two must generate the same names.
    seed: plan?.seed ?? (downstream ? sha256Of(downstream.of + stack.id) : clock.randomId()),
    startedAtMs: clock.nowMs(),
  };
}

/** Tells an approver what a run with no plan would do. It shows no resource's id, because an id can be a secret. */
function describeEdit(work: RunWork): string {
  if (work.kind === 'import') return `It adopts a live ${displayType(work.type)} as ${JSON.stringify(work.name)}`;
  if (work.kind === 'untaint') return `It keeps the tainted ${displayUrn(work.urn)} as it is`;
  if (work.kind !== 'resolve') return '';
  const lines = resolutionsOf(work).map(
    (each) =>
      `It records that ${displayUrn(each.urn)}, which is in doubt, ${'absent' in each ? 'does not exist' : 'exists'}`,
  );
  return lines.join('\n') || 'It records what workers have reported late';
}
