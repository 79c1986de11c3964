// Runs a checked program. Each declaration is evaluated when all that it needs is done, and is not looked at again once
// its invokes are answered.
import assert from 'node:assert';
import { MAX_PROGRAM_RESOURCES } from '../../model/limits.ts';
import type { Urn } from '../../model/names.ts';
import type { Program, ProgramRequest } from '../../model/program.ts';
import type { Answer, TextConfig } from '../../model/sessions.ts';
import type { Value, ValueMap } from '../../model/values.ts';
import { textConfig } from '../project/config.ts';
import type { Problems } from '../project/places.ts';
import { NameFinder } from '../project/suggestions.ts';
import { type Checked, checkProgram, failAsTooMany } from './check.ts';
import type { Datum, Resource } from './data.ts';
import type { Declaration } from './declarations.ts';
import { enterUrn, evaluateDeclaration } from './evaluate-declaration.ts';
import type { World, YamlContext } from './evaluation.ts';
import type { Vertex } from './graph.ts';
import { Lookahead } from './lookahead.ts';
import { providerConfig } from './provider-config.ts';
import { type Instance, urnsOf } from './resources.ts';

interface Progress {
  vertex: Vertex;
  /** The vertex is `waiting` for its needs, `invoking` functions, or `registering` its resources. */
  stage: 'waiting' | 'invoking' | 'registering';
  /** How many needs or answers the current stage still lacks. */
  lacking: number;
  failed: boolean;
  users: Progress[];
}

/** A vertex that fails never finishes, so whatever uses it is never begun. */
export class YamlProgram implements Program {
  readonly #context: YamlContext;
  readonly #world: World;
  readonly #answers: Map<string, Answer>;
  readonly #values = new Map<Declaration, Datum>();
  /** The vertices that wait for each unanswered request, by its key. */
  readonly #asked = new Map<string, Progress[]>();
  readonly #registered = new Map<Urn, Instance>();
  readonly #children = new Map<Urn | undefined, Resource[]>();
  /** The resources that each output rests on, by its name. */
  readonly outputDependencies = new Map<string, Urn[]>();
  #checkedOnce: Checked | undefined;
  #lookahead: Lookahead | undefined;

  #requests: ProgramRequest[] = [];
  #unfinished = 0;

  /** `answers` are those of the resources outside a component that its inputs rest on. */
  constructor(context: Omit<YamlContext, 'fileResults' | 'names'>, answers = new Map<string, Answer>()) {
    this.#answers = answers;
    this.#context = { ...context, fileResults: new Map(), names: new NameFinder(context.template.names) };
    this.#world = {
      phase: 'run',
      context: this.#context,
      answers: this.#answers,
      valueOf: (declaration) => this.#values.get(declaration) ?? null,
      descendantsOf: (group) => this.#descendantsOf(group),
      named: new Map(),
    };
  }

  get #checked(): Checked {
    this.#checkedOnce ??= checkProgram(this.#context);
    return this.#checkedOnce;
  }

  start(): ProgramRequest[] {
    const { problems, order, graph } = this.#checked;
    this.#report(problems);
    if (problems.failed) return [...this.#requests, { kind: 'failed' }];
    const all = new Map<Vertex, Progress>();
    for (const vertex of order) {
      const needs = graph.needsOf(vertex);
      const progress: Progress = { vertex, stage: 'waiting', lacking: needs.size, failed: false, users: [] };
      for (const need of needs) all.get(need)?.users.push(progress);
      all.set(vertex, progress);
    }
    this.#unfinished = all.size;
    return this.#advance([...all.values()].filter(({ lacking }) => lacking === 0));
  }

  answer(key: string, answer: Answer): ProgramRequest[] {
    const waiting = this.#asked.get(key);
    if (!waiting) return [];
    this.#asked.delete(key);
    this.#answers.set(key, answer);
    this.#lookahead = undefined;
    for (const progress of waiting) progress.failed ||= answer.status === 'failed';
    return this.#advance(waiting.filter((progress) => --progress.lacking === 0));
  }

  providerConfig(packageName: string): ValueMap {
    return providerConfig(this.#context, packageName);
  }

  textConfig(): TextConfig {
    return textConfig(this.#context.config, this.#context.template.projectConfig);
  }

  renames(): ReadonlyMap<Urn, Urn> {
    return this.#checked.renames;
  }

  foresee(urn: Urn): ReturnType<Program['foresee']> {
    if (this.#checked.problems.failed) return undefined;
    this.#lookahead ??= new Lookahead(this.#world, this.#checked, this.#values);
    const renamedTo = this.#checked.certain.has(urn) ? undefined : this.#checked.renames.get(urn);
    const goal = this.#registered.get(renamedTo ?? urn)?.goal ?? this.#lookahead.goalOf(renamedTo ?? urn);
    if (!goal) return undefined;
    const { inputs, propertyDependencies, options, readId } = goal;
    return { inputs, propertyDependencies, options, readId, renamedTo };
  }

  /** Moves on the vertices that lack nothing. `ready` grows while it is walked, as finished vertices free others. */
  #advance(ready: Progress[]): ProgramRequest[] {
    for (const progress of ready) {
      const { vertex, stage } = progress;
      if (vertex.kind !== 'subtree' && stage !== 'registering') this.#evaluate(progress, vertex);
      if (progress.lacking > 0 || progress.failed) continue;
      this.#unfinished--;
      for (const user of progress.users) if (--user.lacking === 0) ready.push(user);
    }
    if (this.#asked.size === 0) this.#end();
    const requests = this.#requests;
    this.#requests = [];
    return requests;
  }

  #evaluate(progress: Progress, declaration: Declaration): void {
    const { evaluation, value, instances, sources } = evaluateDeclaration(this.#world, declaration);
    if (evaluation.unanswered.size > 0) {
      progress.stage = 'invoking';
      for (const [key, request] of evaluation.unanswered) this.#ask(progress, key, request);
      return;
    }
    for (const instance of evaluation.blocked ? [] : instances)
      enterUrn(this.#registered, instance, evaluation.problems);
    // The check before the run could not count a `forEach` whose items were not yet known.
    if (instances.length > 0 && this.#registered.size > MAX_PROGRAM_RESOURCES) failAsTooMany(evaluation, declaration);
    if (!evaluation.blocked) this.#report(evaluation.problems);
    progress.failed = evaluation.blocked || evaluation.problems.failed;
    if (progress.failed) return;
    progress.stage = 'registering';
    this.#values.set(declaration, value);
    if (sources) this.outputDependencies.set(declaration.name, urnsOf(sources));
    for (const { resource, goal } of instances) {
      assert(goal, `The resource ${declaration.name} has no URN, and no error says why`);
      const siblings = this.#children.get(goal.parent);
      if (siblings) siblings.push(resource);
      else this.#children.set(goal.parent, [resource]);
      this.#ask(progress, goal.urn, { kind: 'register', goal });
    }
  }

  #ask(progress: Progress, key: string, request: ProgramRequest): void {
    const waiting = this.#asked.get(key);
    progress.lacking++;
    if (waiting) waiting.push(progress);
    else {
      this.#asked.set(key, [progress]);
      this.#requests.push(request);
    }
  }

  #descendantsOf(group: Resource): Resource[] {
    const found = [group];
    for (const { urn } of found) for (const child of this.#children.get(urn) ?? []) found.push(child);
    return found.slice(1);
  }

  #report(problems: Problems): void {
    for (const diagnostic of problems.diagnostics()) this.#requests.push({ kind: 'diagnostic', diagnostic });
  }

  #end(): void {
    const { outputs } = this.#context.template;
    if (
      this.#context.scope === 'all' &&
      outputs.every((output) => this.#values.has(output)) &&
      (outputs.length > 0 || this.#unfinished === 0)
    ) {
      const entries = outputs.map((output) => [output.name, this.#values.get(output) as Value]);
      this.#requests.push({ kind: 'outputs', outputs: Object.fromEntries(entries) });
    }
    this.#requests.push({ kind: this.#unfinished === 0 ? 'done' : 'failed' });
  }
}
