// Whether a run may begin, judged when its turn has come, and the facts that it then works from.
import { editNeedsApproval, needsApproval } from '../engine/gate.ts';
import { UserError } from '../model/diagnostics.ts';
import { displayType, displayUrn, formatStackName } from '../model/names.ts';
import { type RunResult, type RunWork, resolutionsOf } from '../model/runs.ts';
import type { ApprovalRule } from '../model/stacks.ts';
import { overridesFor } from '../runs/held-config.ts';
import type { Setup } from '../runs/journal/setup.ts';
import { fingerprintOf, noSuchPlan, type Versions, whyStale } from '../runs/plans.ts';
import type { Services } from '../runs/services.ts';
import { frozenMessage } from '../runs/submit.ts';
import type { StackRecord } from '../store/stacks.ts';
import { configOf, type OpenRun, planToFollow } from './start-engine.ts';
import { readLateResults } from './tickets/late-results.ts';

/** A run that ends before it begins, with nothing changed. */
export class Refusal extends UserError {
  readonly status: RunResult['status'];

  constructor(status: RunResult['status'], message: string) {
    super(message);
    this.status = status;
  }
}

/** A run that needs no plan of its own to know that it must wait for a person. */
export class ApprovalNeeded extends Error {
  readonly planned: Pick<RunResult, 'counts' | 'changed'>;

  /** `what` tells the approver what the run would do, when no plan shows it. */
  constructor(what: string, planned: ApprovalNeeded['planned'] = { counts: {}, changed: true }) {
    super(what);
    this.planned = planned;
  }
}

/** An id can be a secret, so none is shown. */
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

/** The rule that this run has still to satisfy. */
export function approvalRule({ run, request }: OpenRun, stack: StackRecord): ApprovalRule | undefined {
  if (run.readOnly || run.approvedBy !== undefined) return undefined;
  return request.askApproval ? 'all' : stack.settings.approval;
}

function checkPlanned(planned: Versions, stack: StackRecord): void {
  const why = whyStale(planned, stack);
  if (why) throw new Refusal('stale', `Since the plan was made, ${why}. Run the command again for a new one.`);
}

/** Throws a Refusal if the stack is no longer as the run's author saw it, or may not be changed. */
export function checkStack({ run, request }: OpenRun, stack: StackRecord): void {
  const [asked, name] = [formatStackName(run.stack), formatStackName(stack.name)];
  if (stack.removed && run.kind !== 'restore-stack')
    throw new Refusal('refused', `${asked} was removed while the run waited.`);
  if (asked !== name) throw new Refusal('refused', `${asked} was renamed to ${name} while the run waited.`);
  if (!run.readOnly && stack.freeze && !request.overrideFreeze)
    throw new Refusal('refused', frozenMessage(stack, stack.freeze));
  const { expectedVersion = stack.version, basedOn = stack.deployed?.runId } = request;
  if (expectedVersion !== stack.version) {
    const versions = `it is at version ${stack.version}, not ${expectedVersion}`;
    throw new Refusal('stale', `The stack has changed since this began: ${versions}. Run the command again.`);
  }
  if (run.approvedBy !== undefined)
    checkPlanned({ version: stack.version, settingsVersion: run.settingsVersion }, stack);
  if (basedOn !== stack.deployed?.runId)
    throw new Refusal('stale', 'The program that this run repeats is no longer the last one deployed.');
}

export async function admit({ store, clock }: Services, open: OpenRun, stack: StackRecord): Promise<Setup> {
  const { request } = open;
  const { work } = request;
  const { version, settingsVersion, settings, environment } = stack;
  const overrides = await overridesFor(store, stack, request);
  const { late, watched } = await readLateResults(store, stack.watched, clock.nowMs());
  const { follows } = open.run;
  const [plan, isHeld] = await Promise.all([
    planToFollow(store, open),
    follows && store.runs.holdPlan(follows, { followedAtMs: clock.nowMs() }),
  ]);
  if (plan && follows && !isHeld) throw noSuchPlan(follows);
  if (plan && plan.fingerprint !== fingerprintOf(request, configOf(open, { overrides }))) {
    throw new Refusal('stale', 'The program, config, plugins or options differ from those that were planned.');
  }
  if (plan && (plan.version !== stack.version || String(plan.late) !== String(late.map(({ step }) => step)))) {
    throw new Refusal('stale', 'The stack has changed since the plan was made.');
  }
  if (plan) checkPlanned(plan, stack);
  const gate = approvalRule(open, stack);
  if (!('mode' in work) && editNeedsApproval(gate, work)) throw new ApprovalNeeded(describeEdit(work));
  if (gate && plan && 'mode' in work && work.plan) {
    const planned = (await store.runs.require(work.plan)).end?.result;
    if (!planned || needsApproval(gate, planned)) {
      await store.runs.holdPlan(work.plan, { awaitedAtVersion: version });
      throw new ApprovalNeeded('', planned);
    }
  }
  return {
    checkpoint: work.kind === 'probe' ? undefined : stack.checkpoint,
    version,
    settingsVersion,
    settings,
    environment,
    overrides,
    gate,
    late,
    watched,
    seed: plan?.seed ?? clock.randomId(),
    startedAtMs: clock.nowMs(),
  };
}
