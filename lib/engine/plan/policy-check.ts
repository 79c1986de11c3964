// Has the stack's policies judge a run. The engine runs no policy itself: it returns a question in place of its decision,
// and is given the verdicts at once. Nothing is journalled in between, so a recovery finds a question either unasked or settled.
//
// A plan is judged when it ends, and a saved plan again before its apply begins. In an apply, a resource is judged
// again before it is changed, unless the plan knew all that it is given.

import { jsonValue } from '../../display/values.ts';
import type { BeforeAndAfter, PlannedEvent } from '../../model/events.ts';
import type { JudgedPlan, PlanBase } from '../../model/plan-base.ts';
import type { Verdict } from '../../model/policies.ts';
import type { ResourceState } from '../../model/provider.ts';
import type { RunResult } from '../../model/runs.ts';
import type { Planned } from '../../model/steps.ts';
import { containsUnknown, type ValueMap } from '../../model/values.ts';
import type { ShownChange } from '../../state/diff.ts';
import { planBaseOf, wholeSides } from '../../state/plan-base.ts';
import { denies, holdOf, keyOfVerdict, verdictDiagnostic } from '../../state/verdicts.ts';
import type { Job } from '../agenda.ts';
import type { PassContext } from '../pass.ts';
import { forcedReplacement } from '../resource/forced.ts';
import type { Task } from '../resource/task.ts';
import { type PlanEntry, type ShownEvent, type TablesOf, tablesOf } from '../tables.ts';
import { optionChanges } from './options.ts';
import type { PlanCheck } from './plan-check.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
}

/** Whether a saved plan has what policies are given. One that was made while the stack had no policy does not. */
export const wasJudged = (entries: [string, PlanEntry][]): boolean => entries.some(([key]) => key === 'judged');

export class PolicyCheck {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'PolicyCheck'>;
  /** The jobs that wait for the verdicts. */
  readonly #waiting: Job[] = [];
  #verdicts: Verdict[] = [];
  #base: PlanBase | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('PolicyCheck', parts.pass.tables);
  }

  get isAsking(): boolean {
    return this.#waiting.length > 0;
  }

  /** The plan, with what the apply has learnt laid over it. */
  question(): JudgedPlan {
    const events = this.#planEvents();
    const summary = events.findLast((event) => event.type === 'summary');
    const rejudged = this.#tables.rejudged.entries().map(([, { event }]) => event);
    // A resource that the plan did not see has looked deleted in it, perhaps under another name.
    const known = new Set(rejudged.flatMap(({ urn, previousUrn }) => [urn, previousUrn]));
    const planned = events.filter((event): event is PlannedEvent => event.type === 'planned');
    this.#base ??= this.#findBase();
    return {
      changes: [...planned.filter(({ urn, deposed }) => deposed || !known.has(urn)), ...rejudged],
      drift: summary?.drift,
      outputs: summary?.outputs ?? {},
      base: this.#base,
    };
  }

  /** Shows the verdicts, stops the run if they call for that, and wakes the jobs that have waited for them. */
  receive(verdicts: Verdict[]): void {
    const { pass } = this.#parts;
    const isMidway = this.#waiting[0]?.kind === 'take-judged-plan';
    const isNew = (each: Verdict): boolean =>
      each.verdict === 'needs_approval' && !this.#tables.approved.has(keyOfVerdict(each));
    for (const verdict of verdicts) pass.relay(verdictDiagnostic(verdict));
    if (denies(verdicts) || (isMidway && verdicts.some(isNew))) {
      pass.stop('failed');
      if (isMidway)
        pass.fail({
          summary: `The run has stopped, because a policy ${denies(verdicts) ? 'denies' : 'needs approval for'} what the plan could not show`,
          detail: 'That change was not made, and what was done before it is recorded. The next plan can show it.',
        });
    }
    this.#verdicts = verdicts;
    for (const job of this.#waiting.splice(0)) pass.agenda.soon(job);
  }

  /** Asks about a plan that has just ended. It returns false if there is nothing to ask. */
  judgePlan(result: RunResult): boolean {
    const { pass, planCheck } = this.#parts;
    if (!pass.inputs.policies || !pass.planning || result.status !== 'succeeded') return false;
    for (const [number, event] of pass.tables.toJudge.entries()) planCheck.note(`judged:${number}`, { event });
    planCheck.note('judged', { values: { changes: result.changed || result.heldBy !== undefined } });
    this.#waiting.push({ kind: 'leave-pass', result });
    return true;
  }

  /** Asks about the saved plan that a new run is to follow, since the policies, the tags or the author may differ now. */
  judgeSavedPlan(): boolean {
    const { pass } = this.#parts;
    if (!pass.inputs.policies || !pass.inputs.savedPlan || pass.stopping) return false;
    this.#waiting.push({ kind: 'follow-saved-plan' });
    return true;
  }

  /** Call this after the verdicts on a whole plan. It gives the digest of what needs approval, unless that is approved. */
  settleApproval(): string | undefined {
    const { pass } = this.#parts;
    const hold = holdOf(this.#verdicts);
    if (hold === undefined || pass.stopping) return undefined;
    if (hold !== pass.inputs.policies?.approvedHold)
      return this.#notes.get('judged')?.values?.changes ? hold : undefined;
    for (const verdict of this.#verdicts) this.#tables.approved.set(keyOfVerdict(verdict), true);
    return undefined;
  }

  get plannedCounts(): RunResult['counts'] {
    return this.#planEvents().findLast((event) => event.type === 'summary')?.counts ?? {};
  }

  /** A plan calls this for each change that it shows. It gives all the resource's values, if the run needs them. */
  foresee(task: Task, next: ResourceState, shown: ShownChange): BeforeAndAfter | undefined {
    const { pass, planCheck } = this.#parts;
    const { goal, provider } = task;
    if (pass.inputs.policies && !containsUnknown([goal.inputs, pass.inventory.providerConfig(provider) ?? null]))
      planCheck.note(`certain:${goal.urn}`, {});
    return pass.needsWholeValues(goal.urn) ? this.#sidesOf(task, next, shown) : undefined;
  }

  /** Whether the task's step may make its change. If not, it only plans, and `holds` has that plan judged. */
  clears({ goal: { urn }, stage }: Task): boolean {
    const { pass, planCheck } = this.#parts;
    if (!pass.inputs.policies || pass.planning || planCheck.entry(`certain:${urn}`)) return true;
    // The create of a replacement is judged for itself, because it takes the program's values where changes are ignored.
    return this.#tables.rejudged.get(urn)?.isCreate === (stage === 'create');
  }

  /** Whether a worker's plan must wait for verdicts. If so, a job takes it up after them. */
  holds(task: Task, plan: Planned): boolean {
    const { pass, planCheck } = this.#parts;
    if (this.clears(task) || plan.unconfirmed) return false;
    const { goal, old, slot, imported, replacement } = task;
    const { urn } = goal;
    const action = this.#actionOf(task, plan);
    if (action === 'move' && planCheck.entry(urn)) return false;
    const options = optionChanges(pass, pass.inventory.original(slot), task.outline);
    const event = pass.secrets.hideIn({
      type: 'planned',
      atMs: pass.nowMs,
      urn,
      action,
      changes: (replacement ?? plan).changes,
      whole: this.#sidesOf(task, plan.state, plan),
      options: options.length > 0 ? options : undefined,
      previousUrn: old && !imported && old.urn !== urn ? old.urn : undefined,
      deleteFirst: replacement?.deleteFirst ?? this.#deletesFirst(task, plan),
      reason: replacement?.reason,
    }) as PlannedEvent;
    this.#tables.rejudged.set(urn, { event, isCreate: task.stage === 'create' });
    const job: Job = { kind: 'take-judged-plan', urn, plan };
    if (pass.stopping) pass.agenda.soon(job);
    else this.#waiting.push(job);
    return true;
  }

  #findBase(): PlanBase {
    const { inputs, secrets } = this.#parts.pass;
    const { resources, sources } = planBaseOf(inputs.base, inputs.pins);
    const { configuration, variables } = inputs.program?.source.outline?.({ ...inputs, ...inputs.program }) ?? {};
    return {
      resources: resources.map((each) => ({ ...each, values: secrets.hideValues(each.values) })),
      sources,
      configuration: configuration && jsonValue(secrets.hideValues(configuration as ValueMap)),
      variables: variables && secrets.hideValues(variables),
    };
  }

  /** A `move` stands for no change too, as it does in a plan's JSON. */
  #actionOf({ goal, slot, imported, replacement }: Task, plan: Planned): PlannedEvent['action'] {
    if (imported) return 'import';
    if (plan.action === 'create') return replacement ? 'replace' : 'create';
    if (forcedReplacement(this.#parts.pass, goal.urn, slot)) return 'replace';
    return plan.action === 'same' ? 'move' : plan.action;
  }

  #deletesFirst({ goal, slot }: Task, plan: Planned): boolean {
    const createsFirst = slot !== undefined && this.#parts.planCheck.createsFirst(slot);
    return goal.options.deleteBeforeReplace ?? (plan.deleteBeforeReplace && !createsFirst);
  }

  #sidesOf({ goal, old, imported, replacement, stage }: Task, next: ResourceState, shown: ShownChange): BeforeAndAfter {
    const isCreate = stage === 'create';
    return wholeSides(goal.urn, isCreate && !replacement ? undefined : (imported ?? old), next, { ...shown, isCreate });
  }

  get #notes(): { get(key: string): PlanEntry | undefined } {
    return this.#parts.pass.inputs.savedPlan ?? this.#tables.plan;
  }

  #planEvents(): ShownEvent[] {
    const events: ShownEvent[] = [];
    for (;;) {
      const event = this.#notes.get(`judged:${events.length}`)?.event;
      if (!event) return events;
      events.push(event);
    }
  }
}
