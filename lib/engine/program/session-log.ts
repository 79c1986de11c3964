// The sessions that a pass has opened, and what each has asked. A session is named by the key that its end answers.
import type { Goal } from '../../model/goal.ts';
import type { Urn } from '../../model/names.ts';
import { keyOf, type Question } from '../../model/sessions.ts';
import { mapValues } from '../../model/values.ts';
import type { PassContext } from '../pass.ts';
import { type SessionRow, type TablesOf, tablesOf } from '../tables.ts';

/** The name of the session that runs the whole program. */
export const PROGRAM_KEY = 'program';
/** The name of the session in which a plugin constructs a component. */
export const constructKey = (urn: Urn): string => `construct ${urn}`;

export class SessionLog {
  readonly #tables: TablesOf<'SessionLog'>;
  readonly #keysBySession = new Map<string, string[]>();

  constructor({ tables }: PassContext) {
    this.#tables = tablesOf('SessionLog', tables);
    for (const [key, { session }] of tables.asked.entries()) this.#index(session, key);
  }

  open(session: string, step: string): void {
    this.#tables.sessions.set(session, { step, longestMs: 0, stalls: 0 });
  }

  amend(session: string, fields: Partial<SessionRow>): void {
    const { sessions } = this.#tables;
    sessions.set(session, { ...sessions.require(session), ...fields });
  }

  add(session: string, question: Question): void {
    const key = keyOf(question);
    this.#tables.asked.set(key, {
      session,
      ...(question.kind === 'register' ? { digest: question.digest } : { question }),
    });
    this.#index(session, key);
  }

  /** The keys of what a session has asked, in order. */
  keysOf(session: string): readonly string[] {
    return this.#keysBySession.get(session) ?? [];
  }

  resourcesOf(session: string): Urn[] {
    return this.keysOf(session).filter((key) => this.#tables.asked.require(key).digest);
  }

  /** Whether the plan changes anything that the session has registered. */
  changesAnything(session: string): boolean {
    return this.resourcesOf(session).some((urn) => this.changes(urn));
  }

  /** Whether the plan changes a resource that has been answered. */
  changes(urn: Urn): boolean {
    const row = this.#tables.answers.get(urn);
    return row?.status === 'skipped' || (row?.status === 'added' && row.changing === true);
  }

  /** A goal that depends on a plugin's component depends on all that the plugin has made for that component. */
  withChildren(goal: Goal): Goal {
    if (!goal.dependencies.some((urn) => this.#tables.sessions.has(constructKey(urn)))) return goal;
    const expand = (urns: Urn[]): Urn[] => [
      ...new Set(urns.flatMap((urn) => [urn, ...this.resourcesOf(constructKey(urn))])),
    ];
    return {
      ...goal,
      dependencies: expand(goal.dependencies),
      propertyDependencies: mapValues(goal.propertyDependencies, expand),
    };
  }

  #index(session: string, key: string): void {
    if (!this.#keysBySession.get(session)?.push(key)) this.#keysBySession.set(session, [key]);
  }
}
