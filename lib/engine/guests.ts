// What sessions mean to a run. Their code is the user's, so each question is checked before the engine acts on it,
// and only one that ended cleanly can say that the program, or a component, is whole.

import type { Goal } from '../model/goal.ts';
import { MAX_STEP_ATTEMPTS } from '../model/limits.ts';
import { displayType, displayUrn, makeUrn, parseUrn, providerType, type Urn } from '../model/names.ts';
import type { InvokeRequest } from '../model/program.ts';
import {
  type Answer,
  isProgram,
  type Question,
  type SessionStep,
  type TextConfig,
  type Workload,
} from '../model/sessions.ts';
import { containsUnknown, mapValues } from '../model/values.ts';
import { usedBy } from '../state/records.ts';
import type { Delivery, Dispatcher } from './dispatch.ts';
import type { Registry } from './registry.ts';
import type { Scope } from './scope.ts';
import { type Answerer, Sessions } from './sessions.ts';
import { type AnswerRow, ONLY } from './tables.ts';
import { isDefaultProvider } from './tasks.ts';

export const PROGRAM_KEY = 'program';
export const constructKey = (urn: Urn): string => `construct ${urn}`;

const NAME_REMEDY = 'Names are shown in clear. Choose another, or pass the secret through pulumi.unsecret.';

export interface GuestParts {
  scope: Scope;
  dispatcher: Dispatcher;
  registry: Registry;
  invoke(request: InvokeRequest): void;
  answerTo(key: string): Answer;
}

export class Guests implements Answerer {
  readonly #parts: GuestParts;
  readonly sessions: Sessions;

  constructor(parts: GuestParts) {
    this.#parts = parts;
    this.sessions = new Sessions(parts.scope, parts.dispatcher, this);
  }

  open(name: string, task: Workload, config: TextConfig): void {
    const { inputs, planning } = this.#parts.scope;
    this.sessions.open({ kind: 'session', name, task, stack: inputs.stack, config, preview: planning });
  }

  pose(question: Question): void {
    const { scope, registry, invoke, answerTo } = this.#parts;
    if (question.kind === 'register') {
      if (this.#isSound(question.goal)) registry.register(question.goal);
      else scope.answer(question.goal.urn, { status: 'failed' });
      return;
    }
    const { key } = question;
    const cited = question.kind === 'lookup' ? question.urn : question.provider;
    if (cited !== undefined && !scope.tables.answers.has(cited)) {
      scope.answer(key, { status: 'failed', message: `${displayUrn(cited)} is not a resource of this run` });
    } else if (question.kind === 'invoke') invoke({ ...question, catchable: true });
    else if (question.kind === 'lookup') {
      const found = answerTo(question.urn);
      const outputs = found.status === 'ok' && { id: found.id ?? '', state: found.outputs };
      scope.answer(key, outputs ? { status: 'invoked', outputs } : { status: 'failed' });
    } else {
      registry.withProvider(providerType(question.package), cited, (reference) => {
        const outputs = reference && scope.inventory.providerConfig(reference);
        scope.answer(key, outputs ? { status: 'invoked', outputs } : { status: 'failed' });
      });
    }
  }

  reply(key: string): Answer {
    const answer = this.#parts.answerTo(key);
    if (answer.status === 'failed') return answer;
    return {
      ...answer,
      outputs: Object.fromEntries(Object.entries(answer.outputs).filter(([name]) => !name.startsWith('__'))),
    };
  }

  end(step: SessionStep, delivery: Delivery): void {
    const { scope } = this.#parts;
    const row = this.#verdict(step, delivery);
    if (!isProgram(step.task)) scope.answer(step.name, row);
    else {
      if (row.status === 'invoked') scope.tables.outputs.set(ONLY, row.outputs);
      scope.update({ program: row.status === 'invoked' ? 'done' : 'failed' });
    }
  }

  /** Whether the plan changes anything that a session has registered. */
  isChanging(name: string): boolean {
    const { answers } = this.#parts.scope.tables;
    return this.sessions.resourcesOf(name).some((urn) => {
      const row = answers.get(urn);
      return row?.status === 'skipped' || (row?.status === 'added' && row.changing);
    });
  }

  /** What rests on a plugin's component rests on all that the plugin made for it. */
  withChildren(goal: Goal): Goal {
    const { sessions } = this.#parts.scope.tables;
    if (!goal.dependencies.some((urn) => sessions.has(constructKey(urn)))) return goal;
    const expand = (urns: Urn[]): Urn[] => [
      ...new Set(urns.flatMap((urn) => [urn, ...this.sessions.resourcesOf(constructKey(urn))])),
    ];
    return {
      ...goal,
      dependencies: expand(goal.dependencies),
      propertyDependencies: mapValues(goal.propertyDependencies, expand),
    };
  }

  #verdict({ name, task }: SessionStep, { outcome, diagnostics }: Delivery): AnswerRow {
    const { scope } = this.#parts;
    const { answers } = scope.tables;
    const component = isProgram(task) ? undefined : task;
    const urn = component?.kind === 'construct' ? component.goal.urn : undefined;
    const range = component?.kind === 'construct' ? component.goal.range : component?.range;
    const fail = (summary: string, detail?: string): void =>
      scope.report({ severity: 'error', summary, detail, urn, range });
    if (scope.stopping && outcome.status === 'skipped') return { status: 'failed' };
    if (outcome.status === 'lost' || outcome.status === 'skipped') {
      const subject = isProgram(task) ? 'The program' : "The component's plugin";
      const last = diagnostics.at(-1)?.summary ?? 'It was stopped';
      fail(
        `${subject} was cut off ${MAX_STEP_ATTEMPTS} times in a row without getting further`,
        `The last time: ${last}. It may be running out of memory.`,
      );
      return { status: 'failed' };
    }
    for (const diagnostic of diagnostics) scope.report({ urn, range, ...diagnostic });
    const made = [...this.sessions.resourcesOf(name), ...(urn === undefined ? [] : [urn])];
    const isWhole = made.every((each) => (answers.get(each)?.status ?? 'failed') !== 'failed');
    if (outcome.status === 'answered' && Object.keys(outcome.outputs).some((each) => scope.secrets.isInName(each))) {
      fail('The name of an output holds a secret', NAME_REMEDY);
      return { status: 'failed' };
    }
    if (outcome.status === 'answered' && isWhole) return { status: 'invoked', outputs: outcome.outputs };
    if (scope.status.errors + scope.status.blocked === 0) fail('It ended before it had registered all its resources');
    return { status: 'failed' };
  }

  /** One that rests on a failure is left alone without a further error. */
  #isSound(goal: Goal): boolean {
    const { scope } = this.#parts;
    const { answers } = scope.tables;
    const { urn, type, range } = goal;
    const refuse = (summary: string, detail?: string): false => {
      scope.report({ severity: 'error', summary, detail, urn, range });
      return false;
    };
    if (urn !== makeUrn(scope.inputs.stack, type, parseUrn(urn).name, goal.parent) || urn === scope.root || goal.remote)
      return refuse('Its type or name cannot be part of a URN', 'A type may hold neither "::" nor "$".');
    if (isDefaultProvider(urn))
      return refuse('That name is kept for default providers', 'Give this provider another name.');
    const isNew = scope.inventory.liveSlot(urn) === undefined;
    if (isNew && [parseUrn(urn).name, ...Object.keys(goal.inputs)].some((name) => scope.secrets.isInName(name)))
      return refuse(`The name of a ${displayType(type)}, or of one of its inputs, holds a secret`, NAME_REMEDY);
    const used = [...usedBy(goal), ...Object.values(goal.propertyDependencies).flat()];
    const stranger = used.find((each) => !answers.has(each));
    if (stranger !== undefined) return refuse(`It refers to ${displayUrn(stranger)}, which is not registered`);
    const statuses = new Set(used.map((each) => answers.get(each)?.status));
    if (statuses.has('failed')) return false;
    if (scope.planning || statuses.has('skipped') || !goal.custom || !containsUnknown([goal.inputs, goal.readId ?? '']))
      return true;
    const isExplained = scope.status.errors + scope.status.blocked > 0;
    return (
      !isExplained && refuse('Its inputs rest on a resource that is left out of this run', 'Include that one too.')
    );
  }
}
