// Has a session run the hooks of one point of one resource, one after another. Each call is in the journal before its
// letter is sent, and so is each end before the next call. So a hook that has ended is never called again, and one that
// was cut off with its session is called again in the next.
import type { Diagnostic } from '../../model/diagnostics.ts';
import { displayPoint, type Hook, type HookCall, type HookEnd, type HookPoint } from '../../model/hooks.ts';
import { MAX_STEP_ATTEMPTS } from '../../model/limits.ts';
import type { PassContext } from '../pass.ts';
import { type HookRun, type HookVerdict, type TablesOf, tablesOf } from '../tables.ts';

const hookKey = (session: string, name: string): string => JSON.stringify([session, name]);

const isBefore = (point: HookPoint): boolean => point.startsWith('Before');

/** The call that a run waits for. Its id tells it from the earlier calls under the same key. */
export function callOf(key: string, { names, arguments: given }: HookRun): HookCall {
  return { id: `${given.errors?.length ?? 0}.${names.length} ${key}`, name: names[0] ?? '', arguments: given };
}

/** What follows from a failure, which for an error hook the failure of the call says already. */
function consequenceOf(point: HookPoint): string | undefined {
  if (point === 'OnError') return undefined;
  const done = `${point.replace(/Before|After/, '').toLowerCase()}d`;
  return isBefore(point)
    ? `The resource is not ${done}.`
    : `The resource is ${done} all the same, so a later run does not call this hook for it.`;
}

export class HookRuns {
  readonly #pass: PassContext;
  readonly #tables: TablesOf<'HookRuns'>;

  constructor(pass: PassContext) {
    this.#pass = pass;
    this.#tables = tablesOf('HookRuns', pass.tables);
  }

  register(session: string, hook: Hook): void {
    if (!this.find(session, hook.name)) this.#tables.hooks.set(hookKey(session, hook.name), hook);
  }

  find(session: string, name: string): Hook | undefined {
    return this.#tables.hooks.get(hookKey(session, name));
  }

  /**
   * Begins a run, unless it has begun. While this gives `running`, the job `next` is still to come, and a further call
   * gives the verdict.
   */
  begin(key: string, run: () => HookRun): HookVerdict | 'running' {
    const { hookRuns, hookEnds } = this.#tables;
    if (!hookRuns.has(key) && !hookEnds.has(key)) this.#goOn(key, run());
    return hookEnds.get(key)?.verdict ?? 'running';
  }

  /** Lets the error hooks under this key run again, and gives the errors that they have been told so far. */
  reopen(key: string): string[] {
    const { errors = [] } = this.#tables.hookEnds.get(key) ?? {};
    this.#tables.hookEnds.delete(key);
    return errors;
  }

  receive(session: string, { id, error, mayFail, retry }: HookEnd): void {
    const key = id.slice(id.indexOf(' ') + 1);
    const run = this.#tables.hookRuns.get(key);
    // An earlier attempt at the session has reported the same.
    if (run?.session !== session || callOf(key, run).id !== id) return;
    if (error !== undefined) this.#report(run, mayFail ? 'warning' : 'error', `failed: ${error}`, !mayFail);
    if (error !== undefined && !mayFail) this.#end(key, run, 'failed');
    else this.#goOn(key, { ...run, names: run.names.slice(1), retry: run.retry || retry, attempts: undefined });
    if (!this.#tables.hookRuns.has(key)) this.#pass.agenda.soon(run.next);
  }

  /** A new attempt at the session is given the open calls again. One that keeps ending its session must not go on for ever. */
  countAttempt(session: string): void {
    for (const [key, run] of this.#openIn(session)) {
      const attempts = (run.attempts ?? 1) + 1;
      if (attempts <= MAX_STEP_ATTEMPTS) this.#tables.hookRuns.set(key, { ...run, attempts });
      else this.#abandon(key, run, `was cut off ${MAX_STEP_ATTEMPTS} times`);
    }
  }

  /** Call this when a session has ended. */
  abandonAll(session: string): void {
    const why = this.#pass.stopping ? 'the run has stopped' : 'the program has ended';
    for (const [key, run] of this.#openIn(session)) this.#abandon(key, run, `may not have run, because ${why}`);
  }

  #openIn(session: string): [string, HookRun][] {
    return this.#tables.hookRuns.entries().filter(([, run]) => run.session === session);
  }

  #abandon(key: string, run: HookRun, what: string): void {
    this.#report(run, this.#pass.stopping ? 'warning' : 'error', what);
    this.#end(key, run, 'failed');
    this.#pass.agenda.soon(run.next);
  }

  /** Calls the first of the run's names, or ends the run. */
  #goOn(key: string, run: HookRun): void {
    const { sessions, steps, hookRuns } = this.#tables;
    const { session, point, names, retry } = run;
    const { step = '', stage } = sessions.get(session) ?? {};
    if (names.length === 0) this.#end(key, run, retry ? 'retry' : 'passed');
    // The change is not going to be made.
    else if (this.#pass.stopping && isBefore(point)) this.#end(key, run, 'failed');
    else if (!steps.has(step) || stage === 'dismissed') {
      this.#report(
        run,
        this.#pass.status.errors > 0 || this.#pass.stopping ? 'warning' : 'error',
        'has not run, because the program is not running',
      );
      this.#end(key, run, 'failed');
    } else {
      hookRuns.set(key, run);
      this.#pass.agenda.soon({ kind: 'answer-session', session, key });
    }
  }

  #end(key: string, run: HookRun, verdict: HookVerdict): void {
    this.#tables.hookRuns.delete(key);
    this.#tables.hookEnds.set(key, { verdict, errors: run.arguments.errors });
  }

  #report(
    { point, names, arguments: { urn } }: HookRun,
    severity: Diagnostic['severity'],
    what: string,
    counts = true,
  ): void {
    const { planning, tables } = this.#pass;
    this.#pass.report({
      severity,
      summary: `Its ${displayPoint(point)} hook ${JSON.stringify(names[0])} ${what}`,
      detail: counts && !planning ? consequenceOf(point) : undefined,
      urn,
      range: tables.goals.get(urn)?.range,
    });
  }
}
