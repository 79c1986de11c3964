// What every part of the evaluator works with while one declaration is evaluated. A mistake is noted and gives an
// unknown value, so that one walk finds all the mistakes. expressions.ts implements `evaluate`.
import { NOT_KNOWN_YET } from '../../model/diagnostics.ts';
import type { Goal } from '../../model/goal.ts';
import type { ProgramContext, ProgramRequest, ProjectFiles } from '../../model/program.ts';
import type { Shape } from '../../model/schemas.ts';
import { containsSecret, containsUnknown, UNKNOWN, type Value } from '../../model/values.ts';
import { type Place, Problems } from '../project/places.ts';
import type { NameFinder } from '../project/suggestions.ts';
import { type Answers, idOf } from './access.ts';
import { Conformer, type Consumer } from './conform.ts';
import { type Datum, Marks, type Resource, Unknown } from './data.ts';
import { type Declaration, type Expression, locate, type Template } from './declarations.ts';

export interface YamlContext extends ProgramContext {
  template: Template;
  files: ProjectFiles;
  /** This is set if the template is that of a plugin's component. */
  component?: { self: Resource; inputs: Record<string, Datum> };
  names: NameFinder;
  /** A cache of what each file function gave for each path. */
  fileResults: Map<string, Value>;
}

/**
 * Where an evaluation gets the values of other declarations. One evaluator serves three phases: the type `check`, in
 * which nothing is answered; the `run` itself; and `foresee`, a lookahead in the middle of the run.
 */
export interface World {
  phase: 'check' | 'run' | 'foresee';
  context: YamlContext;
  answers: Answers;
  valueOf(declaration: Declaration): Datum;
  /** Gives all the resources under a group, at any depth. */
  descendantsOf(group: Resource): Resource[];
  /** The resources that a widely shared `dependsOn` names, by the text of its reference. */
  named: Map<string, SharedDependencies>;
}

/**
 * The resources that one reference in `dependsOn` names. They are worked out once for all its users: see barriers.ts.
 */
export interface SharedDependencies {
  resources: Resource[];
  groups: Set<Resource>;
  /**
   * This is set for the first user that is outside all of `groups`. It is null if the resources are too few for a
   * barrier.
   */
  barrier?: Goal | null;
}

/** The value of `${each}` for one resource of a `forEach`. */
export type Each = { key: Datum; value: Datum; index: number };

export abstract class Evaluation {
  readonly declaration: Declaration;
  readonly world: World;
  readonly context: YamlContext;
  readonly problems = new Problems();
  /** The invokes and barriers that have no answer yet. Until they have one, the result is only provisional. */
  readonly unanswered = new Map<string, ProgramRequest>();
  /** The groups whose descendants must all be done first. */
  readonly awaitedGroups = new Set<Resource>();
  /** Whether an invoke that the declaration needs has failed. */
  blocked = false;
  /**
   * Whether one of the mistakes is not the value's own, so that `fn::try` must not put a fallback in its place: a limit,
   * a secret that is withheld, or a file that was not sent.
   */
  isFatal = false;
  each: Each | undefined;
  /** The resource whose expressions these are. */
  self: Resource | undefined;
  /**
   * Set while a resource is checked that this stack will not have. The check must then not rely on any value or file.
   */
  switchedOff = false;

  constructor(world: World, declaration: Declaration) {
    this.declaration = declaration;
    this.world = world;
    this.context = world.context;
  }

  /** If `optional` is set, a reference or an `fn::select` that finds nothing gives null. */
  abstract evaluate(expression: Expression, optional?: boolean): Datum;

  /** Reports the misspelt names in an expression that may never be evaluated. */
  abstract checkNames(expression: Expression): void;

  /** Gives an evaluation at the same place in the program, whose mistakes and requests are its own. */
  abstract fork(world: World): Evaluation;

  fail(at: Place, summary: string, detail?: string): Unknown {
    this.problems.error(at, summary, detail);
    return new Unknown();
  }

  /**
   * Reports a missing value. That is no mistake in a resource that is switched off, which may use values that this
   * stack lacks.
   */
  missing(at: Place, summary: string, detail: string | undefined, written: string): Unknown {
    const remedy = `If it may be missing, write fn::default: [${written}, DEFAULT].`;
    return this.switchedOff ? new Unknown() : this.fail(at, summary, detail ? `${detail} ${remedy}` : remedy);
  }

  conformer(consumer: Omit<Consumer, 'idOf' | 'refuse'>): Conformer {
    return new Conformer({
      ...consumer,
      idOf: (resource) => idOf(resource, this.world.answers),
      refuse: ({ output }) => {
        this.isFatal = true;
        this.fail(this.declaration.at, output.summary, output.detail);
      },
    });
  }

  /**
   * Converts a value to fit a shape, and gives an unknown if it cannot. The resources that went into it are added to
   * `use.marks`.
   */
  conform(
    datum: Datum,
    shape: Shape,
    use: { subject: string; from: Expression; marks?: Marks; idsOnly?: boolean },
  ): Value {
    const conformer = this.conformer({ idsOnly: true, ...use });
    const value = conformer.take(datum, shape, { path: [], hidden: use.marks?.secret ?? false });
    for (const sources of conformer.sources.values()) for (const source of sources) use.marks?.sources.add(source);
    for (const { path, summary, detail } of conformer.mismatches) this.fail(locate(use.from, path), summary, detail);
    return conformer.mismatches.length > 0 ? UNKNOWN : value;
  }

  take(from: Expression, shape: Shape, subject: string, marks?: Marks): Value {
    return this.conform(this.evaluate(from), shape, { subject, from, marks });
  }

  /** Adds the descendants of every group, except a group that the resource being evaluated is itself inside. */
  withDescendants(resources: Iterable<Resource>): Set<Resource> {
    const all = new Set(resources);
    for (const group of [...all].filter((each) => each.isGroup && !this.self?.isInside(each))) {
      this.awaitedGroups.add(group);
      for (const descendant of this.world.descendantsOf(group)) all.add(descendant);
    }
    return all;
  }
}

/**
 * Evaluates a value that decides what the run does, and so may be neither secret nor unknown. Null counts as no value.
 */
export function settled<T extends Value>(
  evaluation: Evaluation,
  from: Expression | undefined,
  shape: Shape,
  subject: string,
  marks: Marks,
): T | undefined {
  return from && requireSettled<T>(evaluation, evaluation.take(from, shape, subject, marks), from, subject);
}

/** As `settled`, for a value that has been evaluated already. Its mistakes are reported at `at`. */
export function settledValue<T extends Value>(
  evaluation: Evaluation,
  { datum, at }: { datum: Datum; at: Place },
  shape: Shape,
  subject: string,
  marks = new Marks(),
): T | undefined {
  const from: Expression = { kind: 'literal', at, value: null };
  return requireSettled<T>(evaluation, evaluation.conform(datum, shape, { subject, from, marks }), from, subject);
}

function requireSettled<T extends Value>(
  evaluation: Evaluation,
  value: Value,
  from: Expression,
  subject: string,
): T | undefined {
  if (containsSecret(value)) {
    evaluation.fail(from.at, `${subject} cannot be secret`, 'If it may be shown, pass it through fn::unsecret.');
    return undefined;
  }
  return isKnown(evaluation, value, from, subject) && value !== null ? (value as T) : undefined;
}

export function isKnown(evaluation: Evaluation, value: Value, from: Expression, subject: string): boolean {
  if (!containsUnknown(value)) return true;
  if (evaluation.world.phase === 'run' && !evaluation.problems.failed) {
    const detail =
      'Base it on config, a data source or a stack reference, or deploy what it rests on first with --target.';
    evaluation.fail(from.at, `${subject} ${NOT_KNOWN_YET} resources are deployed`, detail);
  }
  return false;
}
