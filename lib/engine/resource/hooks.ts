// Says which hooks run around each change to a resource, what they are told, and what their verdict means.
//
// A caller gives the job that carries on once the hooks have ended, and stops if it is told `running`. With no hook to
// run, the verdict comes at once and that job is never done.
import type { Resource } from '../../model/checkpoint.ts';
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import type { Operation } from '../../model/events.ts';
import type { Goal } from '../../model/goal.ts';
import {
  deleteHooksOf,
  type HookArguments,
  type HookPoint,
  MAX_HOOKED_TRIES,
  type ResourceHooks,
} from '../../model/hooks.ts';
import type { Urn } from '../../model/names.ts';
import { sameValue, type ValueMap } from '../../model/values.ts';
import { stateOf } from '../../state/records.ts';
import { idValue } from '../../state/secrecy.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { HookRuns } from '../program/hook-runs.ts';
import { PROGRAM_KEY } from '../program/session-log.ts';
import {
  type AnswerRow,
  type FailedCall,
  type HookJob,
  type HookVerdict,
  type Slot,
  type StepRow,
  type TablesOf,
  tablesOf,
} from '../tables.ts';
import { type Delivery, NO_REASON } from '../tickets/dispatcher.ts';
import { skipsPreview } from '../work.ts';
import type { Task } from './task.ts';

/** What happens to a registered resource, if anything does. */
export type Change = 'Create' | 'Update' | undefined;

/** A resource that the program has registered, or the record in a slot, which is to be deleted. */
type Subject = Urn | Slot;

type Verdict = HookVerdict | 'running';

/** Values whose names begin with `__` are bookkeeping, and not for the user's code. */
const shown = (values: ValueMap = {}): ValueMap =>
  Object.fromEntries(Object.entries(values).filter(([name]) => !name.startsWith('__')));

const idOf = (record: Resource): HookArguments['id'] => idValue(stateOf(record));

const oldSide = (old: Resource | undefined): Partial<HookArguments> =>
  old ? { id: idOf(old), oldInputs: shown(old.inputs), oldOutputs: shown(old.outputs) } : {};

/** No provider plans a component or a provider, so its inputs decide. */
export function changeOf(old: Resource | undefined, inputs: ValueMap = {}): Change {
  if (!old) return 'Create';
  return sameValue(old.inputs ?? {}, inputs) ? undefined : 'Update';
}

/** Only a call that the provider has refused is a matter for error hooks, and no failure before it or after a cut-off. */
export function failedCallOf(urn: Urn, { outcome, diagnostics, began, claim, row }: Delivery): FailedCall | undefined {
  if (outcome.status !== 'failed' || !began) return undefined;
  const reason = diagnostics.some(({ severity }) => severity === 'error') ? [] : [errorDiagnostic(NO_REASON)];
  const inputs = row.step.kind === 'apply' ? (claim?.inputs ?? row.step.inputs) : undefined;
  return { urn, operation: began, diagnostics: [...diagnostics, ...reason], inputs, partial: outcome.partial };
}

export class Hooks {
  readonly #pass: PassContext;
  readonly #runs: HookRuns;
  readonly #tables: TablesOf<'Hooks'>;

  constructor({ pass, hookRuns }: { pass: PassContext; hookRuns: HookRuns }) {
    this.#pass = pass;
    this.#runs = hookRuns;
    this.#tables = tablesOf('Hooks', pass.tables);
  }

  /** Whether the change must be planned by itself first, because hooks have yet to see that plan. */
  holdsBack({ urn, options }: Goal, change: NonNullable<Change>): boolean {
    const point = `Before${change}` as const;
    return Boolean(options.resourceHooks?.[point]?.length) && !this.#tables.hookEnds.has(`${point} ${urn}`);
  }

  /** Returns whether the task may make its change now. If a hook has failed, so has the task. */
  before(task: Task, change: Change, inputs: ValueMap, next: HookJob): boolean {
    if (!change) return true;
    const { urn } = task.goal;
    const given = (): HookArguments => ({
      urn,
      newInputs: shown(inputs),
      ...(change === 'Update' && oldSide(this.oldOf(task))),
    });
    const verdict = this.#run(urn, `Before${change}`, given, next);
    if (verdict === 'failed') task.fail();
    return verdict === 'passed';
  }

  /** What a task is changing. Ask before its new record is added. */
  oldOf(task: Task): Resource | undefined {
    return task.imported ? task.record(task.imported, 'new') : task.old;
  }

  /** Finishes a task whose record has been added. Its dependents so wait for the hooks, whose failure undoes nothing. */
  finishAfter(task: Task, change: Change, old: Resource | undefined, answer: AnswerRow): void {
    const { urn } = task.goal;
    if (this.#after(urn, change, old, { kind: 'finish-task', urn, answer }) !== 'running') task.finish(answer);
  }

  /** A component is whole once the program has given its outputs. Returns whether its hooks have ended. */
  afterComponent(urn: Urn, next: HookJob): boolean {
    const { resource, from } = this.#tables.added.get(urn) ?? {};
    const old = this.#pass.inventory.original(from);
    return resource?.custom !== false || this.#after(urn, changeOf(old, resource.inputs), old, next) !== 'running';
  }

  aroundDelete(slot: Slot, point: 'BeforeDelete' | 'AfterDelete', next: HookJob): Verdict {
    const old = this.#pass.inventory.requireOld(slot);
    return this.#run(slot, point, () => ({ urn: old.urn, ...oldSide(old) }), next);
  }

  /** A delete must not be made without its hooks, including those that come after it. */
  checkDelete(slot: Slot): Refusal | undefined {
    const { inventory, inputs, options } = this.#pass;
    const missing = deleteHooksOf(this.#hooksOf(slot)).find((name) => !this.#runs.find(PROGRAM_KEY, name));
    if (missing === undefined) return undefined;
    const { urn } = inventory.requireOriginal(slot);
    const hook = `Its delete needs the hook ${JSON.stringify(missing)}`;
    if (inputs.work.kind === 'destroy' && !options.runProgram)
      return { urn, summary: `${hook}, and the program is not running`, detail: 'Pass --run-program.' };
    return {
      urn,
      summary: `${hook}, which the program has not registered`,
      detail:
        'Keep a ResourceHook of that name at the top level of the program until the resource is gone, or first deploy the resource without the hook.',
    };
  }

  /** As in Pulumi, a destroy that runs the program takes the hooks that the program gives a resource now. */
  adopt({ urn, options: { resourceHooks = {} }, range }: Goal, slot: Slot): void {
    const recorded = this.#pass.inventory.requireOriginal(slot).resourceHooks ?? {};
    if (sameValue(recorded, resourceHooks)) return;
    this.#tables.adoptedHooks.set(slot, resourceHooks);
    for (const name of deleteHooksOf(recorded).filter((each) => !deleteHooksOf(resourceHooks).includes(each))) {
      const summary = `The program no longer gives it the delete hook ${JSON.stringify(name)}, which so does not run`;
      this.#pass.report({ severity: 'warning', summary, urn, range });
    }
  }

  /**
   * Hands a call that the provider has refused to the resource's error hooks, and returns whether there are any. If so,
   * nothing has been reported, since an error would stop the run. The job `next` must call `concludeFailure`.
   */
  takeFailure(subject: Task | Slot, failure: FailedCall, next: HookJob): boolean {
    const key = typeof subject === 'number' ? subject : subject.goal.urn;
    if (!this.#hooksOf(key)?.OnError?.length) return false;
    const { inventory, secrets, agenda } = this.#pass;
    const { urn, operation: failedOperation, diagnostics } = failure;
    const errors = [secrets.hide(messageIn(diagnostics)), ...this.#runs.reopen(`OnError ${key}`)];
    const old = typeof subject === 'number' ? inventory.requireOld(subject) : this.oldOf(subject);
    const given = (): HookArguments => ({
      ...{ urn, failedOperation, errors },
      ...(failedOperation !== 'create' && oldSide(old)),
      ...(failure.inputs && { newInputs: shown(failure.inputs) }),
    });
    if (this.#run(key, 'OnError', given, next) !== 'running') agenda.soon(next);
    return true;
  }

  /** Reports a failed call whose error hooks have ended, and returns whether to try it again. */
  concludeFailure(subject: Subject, { urn, operation, diagnostics, partial }: FailedCall): boolean {
    const pass = this.#pass;
    const { verdict, errors = [] } = this.#tables.hookEnds.get(`OnError ${subject}`) ?? {};
    const range = this.#tables.goals.get(urn)?.range;
    const obstacle = verdict === 'retry' && obstacleToRetry(pass, operation, errors.length, partial !== undefined);
    const retries = verdict === 'retry' && !obstacle;
    for (const each of diagnostics) if (!retries || each.severity !== 'error') pass.report({ urn, range, ...each });
    if (obstacle) pass.report({ severity: 'warning', summary: `It is not tried again: ${obstacle}`, urn });
    if (!retries) return false;
    const summary = `Its ${operation} failed, and an error hook has it tried again (${errors.length} of ${MAX_HOOKED_TRIES})`;
    pass.report({ severity: 'warning', summary, detail: errors[0], urn });
    return true;
  }

  /** Whether the task's call is being tried again. */
  isRetrying(urn: Urn): boolean {
    return this.#tables.hookEnds.get(`OnError ${urn}`)?.verdict === 'retry';
  }

  /** Whether a hook is running, or one is due when a step that is under way has ended. */
  get areOwed(): boolean {
    const { hooks, hookRuns, steps } = this.#tables;
    const owes = ({ owner, step }: StepRow): boolean => {
      if (owner.kind === 'deletion') return this.#hasAny(owner.slot, 'AfterDelete');
      if (owner.kind !== 'task' || step.kind !== 'apply' || !step.allow) return false;
      return this.#hasAny(owner.urn, step.allow === 'create' ? 'AfterCreate' : 'AfterUpdate');
    };
    return hookRuns.size > 0 || (hooks.size > 0 && steps.entries().some(([, row]) => owes(row)));
  }

  /** Whether a record that may yet be deleted has hooks, for which the program must stay. */
  get mayBeNeeded(): boolean {
    const remaining = this.#pass.inventory.remaining();
    return remaining.some(([slot]) => this.#hasAny(slot, 'BeforeDelete') || this.#hasAny(slot, 'AfterDelete'));
  }

  #hasAny(subject: Subject, point: HookPoint): boolean {
    const hooks = this.#hooksOf(subject);
    return Boolean(hooks?.[point]?.length || hooks?.OnError?.length);
  }

  #hooksOf(subject: Subject): ResourceHooks | undefined {
    const { adoptedHooks, goals, added } = this.#tables;
    if (typeof subject === 'number')
      return adoptedHooks.get(subject) ?? this.#pass.inventory.requireOriginal(subject).resourceHooks;
    return (goals.get(subject)?.options ?? added.get(subject)?.resource)?.resourceHooks;
  }

  #after(urn: Urn, change: Change, old: Resource | undefined, next: HookJob): Verdict {
    if (!change) return 'passed';
    const given = (): HookArguments => {
      const { resource } = this.#tables.added.require(urn);
      const isUnborn = this.#pass.planning && change === 'Create';
      return {
        ...{ urn, ...(change === 'Update' && oldSide(old)), id: isUnborn ? '' : idOf(resource) },
        ...{ newInputs: shown(resource.inputs), newOutputs: shown(resource.outputs) },
      };
    };
    return this.#run(urn, `After${change}`, given, next);
  }

  #run(subject: Subject, point: HookPoint, given: () => HookArguments, next: HookJob): Verdict {
    const pass = this.#pass;
    const all = this.#hooksOf(subject)?.[point];
    if (!all?.length) return 'passed';
    const session = (typeof subject === 'string' && this.#tables.asked.get(subject)?.session) || PROGRAM_KEY;
    // A user who skips the preview has asked for no dry run.
    const isDue = (name: string): boolean =>
      !pass.planning || (this.#runs.find(session, name)?.onDryRun === true && !skipsPreview(pass.inputs.work));
    const names = all.filter(isDue);
    if (names.length === 0) return 'passed';
    return this.#runs.begin(`${point} ${subject}`, () => ({ session, point, names, arguments: given(), next }));
  }
}

const messageIn = (diagnostics: Diagnostic[]): string =>
  diagnostics
    .flatMap(({ severity, summary, detail }) => (severity === 'error' ? [summary, ...(detail ? [detail] : [])] : []))
    .join(': ');

function obstacleToRetry(
  pass: PassContext,
  operation: Operation,
  tries: number,
  isPartial: boolean,
): string | undefined {
  if (pass.stopping) return 'the run has stopped';
  if (operation === 'create' && isPartial)
    return 'its create has made something, which a second one would leave behind';
  return tries < MAX_HOOKED_TRIES ? undefined : `it has failed ${MAX_HOOKED_TRIES} times`;
}
