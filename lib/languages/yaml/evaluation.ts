// Evaluates the expressions of one declaration. A mistake is noted and gives an unknown, so that one pass finds them all.
import { UserError } from '../../model/diagnostics.ts';
import { MAX_EXPANDED_CHARACTERS, MAX_EXPANDED_VALUES, MAX_VALUE_DEPTH } from '../../model/limits.ts';
import type { ProgramContext, ProgramRequest, ProjectFiles } from '../../model/program.ts';
import type { Shape } from '../../model/schemas.ts';
import { own, SIGNATURE, UNKNOWN, type Value } from '../../model/values.ts';
import { type Place, Problems } from '../project/places.ts';
import { AccessError, type Answers, access, idOf, MissingError } from './access.ts';
import type { Named } from './barriers.ts';
import { configDatum } from './config.ts';
import { Conformer, type Taker } from './conform.ts';
import { type Datum, describe, Later, Marks, type Resource, RootedPath, scalarText, sizeOf } from './data.ts';
import type { Declaration, Expression, MapExpression, Reference, Template } from './declarations.ts';
import { evaluateCall } from './functions.ts';
import { evaluateInvoke } from './invoke.ts';
import { locate } from './locate.ts';
import { fullConfigKey, shortConfigKey } from './read-config.ts';
import { fits, STRING } from './shapes.ts';
import { joinText } from './signatures.ts';
import { type NameFinder, nearest, quote } from './suggestions.ts';

export interface Setting extends ProgramContext {
  template: Template;
  files: ProjectFiles;
  names: NameFinder;
  /** What each file function gave for each path. */
  fileResults: Map<string, Value>;
}

/** The same evaluator serves the type check (nothing is answered), the run, and a look ahead in mid-run. */
export interface World {
  phase: 'check' | 'run' | 'foresee';
  setting: Setting;
  answers: Answers;
  valueOf(declaration: Declaration): Datum;
  /** All that lies under a group. */
  descendantsOf(group: Resource): Resource[];
  /** By how it is written: what a `dependsOn` that many resources share names. */
  named: Map<string, Named>;
}

/** What `${each}` is for one resource of a `forEach`. */
export type Each = { key: Datum; value: Datum; index: number };

export class Evaluation {
  readonly declaration: Declaration;
  readonly world: World;
  readonly setting: Setting;
  readonly problems = new Problems();
  /** The invokes and barriers that have no answer yet. Until they do, the result is only provisional. */
  readonly unanswered = new Map<string, ProgramRequest>();
  /** The groups whose descendants must all be done first. */
  readonly awaitedGroups = new Set<Resource>();
  /** An invoke that it needs has failed. */
  blocked = false;
  each: Each | undefined;
  /** The resource whose expressions these are. */
  self: Resource | undefined;
  /** It is checking a resource that will not exist, so it must not rely on any value or file. */
  dormant = false;

  constructor(world: World, declaration: Declaration) {
    this.declaration = declaration;
    this.world = world;
    this.setting = world.setting;
  }

  /** If `optional`, a reference or an `fn::select` that finds nothing gives null. */
  evaluate(expression: Expression, optional = false): Datum {
    if (expression.kind === 'literal') return expression.value;
    const datum = this.#evaluate(expression, optional);
    const { values, characters, depth } = sizeOf(datum);
    if (values <= MAX_EXPANDED_VALUES && characters <= MAX_EXPANDED_CHARACTERS && depth <= MAX_VALUE_DEPTH)
      return datum;
    const limits = `${MAX_EXPANDED_VALUES} values, ${MAX_EXPANDED_CHARACTERS} characters and ${MAX_VALUE_DEPTH} levels`;
    return this.fail(
      expression.at,
      'This value is too large',
      `With its references filled in, the limits are ${limits}.`,
    );
  }

  fail(at: Place, summary: string, detail?: string): Later {
    this.problems.error(at, summary, detail);
    return new Later();
  }

  /** A resource that this stack leaves out may rest on values that the stack lacks. */
  missing(at: Place, summary: string, detail: string | undefined, written: string): Later {
    const remedy = `If it may be missing, write fn::default: [${written}, DEFAULT].`;
    return this.dormant ? new Later() : this.fail(at, summary, detail ? `${detail} ${remedy}` : remedy);
  }

  conformer(taker: Omit<Taker, 'idOf'>): Conformer {
    return new Conformer({ ...taker, idOf: (resource) => idOf(resource, this.world.answers) });
  }

  /** Unknown if it does not fit. The resources that went into it are added to `marks`. */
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

  /** Adds the descendants of every group, unless this resource is one of them. */
  withDescendants(resources: Iterable<Resource>): Set<Resource> {
    const all = new Set(resources);
    for (const group of [...all].filter((each) => each.isGroup && !this.self?.isInside(each))) {
      this.awaitedGroups.add(group);
      for (const descendant of this.world.descendantsOf(group)) all.add(descendant);
    }
    return all;
  }

  #evaluate(expression: Exclude<Expression, { kind: 'literal' }>, optional: boolean): Datum {
    switch (expression.kind) {
      case 'reference':
        return this.#reference(expression, optional);
      case 'template':
        return this.#template(expression.at, expression.parts);
      case 'list':
        return expression.items.map((item) => this.evaluate(item));
      case 'map':
        return this.#map(expression);
      case 'call':
        return evaluateCall(this, expression, optional);
      case 'invoke':
        return evaluateInvoke(this, expression);
    }
  }

  #reference(reference: Reference, optional = false): Datum {
    const root = this.#root(reference.root);
    if (root === undefined && reference.inSecret) {
      // What looks like a name may be a piece of a password.
      const near = this.setting.names.nearest(reference.root);
      const detail = near === undefined ? 'Write $${ for a literal ${.' : `Did you mean ${quote(near)}?`;
      return this.fail(reference.at, 'A reference inside fn::secret names nothing', detail);
    }
    if (root === undefined)
      return this.fail(reference.at, `Nothing is named ${quote(reference.root)}`, this.#whyUnknown(reference.root));
    try {
      return access(root, reference.steps, this.world.answers, optional);
    } catch (error) {
      if (!(error instanceof AccessError)) throw error;
      const summary = `${reference.written}: ${error.message}`;
      const isBuiltin = reference.root === 'pulumi' || (reference.root === 'each' && reference.steps.length === 1);
      if (!(error instanceof MissingError) || isBuiltin) return this.fail(reference.at, summary, error.detail);
      return this.missing(reference.at, summary, error.detail, `'${reference.written}'`);
    }
  }

  #root(name: string): Datum | undefined {
    const { template, config } = this.setting;
    if (name === 'each' && this.each) return { key: this.each.key, value: this.each.value };
    if (name === 'pulumi') return this.#builtins();
    const declaration = declarationNamed(template, name);
    if (declaration)
      return this.dormant && declaration.kind !== 'resource' ? new Later() : this.world.valueOf(declaration);
    const value = own(config, fullConfigKey(name, template.project) ?? '');
    if (!this.dormant) return value && configDatum(value);
    // It may be config that only the stacks with this resource set, unless it looks like a slip.
    return value || this.setting.names.nearest(name) === undefined ? new Later() : undefined;
  }

  #builtins(): Datum {
    const { stack, template } = this.setting;
    const paths = { cwd: new RootedPath(template.folder), rootDirectory: new RootedPath('.') };
    return { ...paths, project: stack.project, stack: stack.stack, organization: stack.org };
  }

  #whyUnknown(name: string): string {
    const { template, config } = this.setting;
    if (name === 'each') return '${each} exists only inside a resource that has forEach.';
    const keys = Object.keys(config).map((key) => shortConfigKey(key, template.project));
    const near = this.setting.names.nearest(name) ?? nearest(name, ['pulumi', ...keys]);
    if (near !== undefined) return `Did you mean ${quote(near)}?`;
    if (template.outputs.some((output) => output.name === name))
      return 'An output cannot be referred to. Make it a variable.';
    const command = /^[\w:-]+$/.test(name) ? `, or set it with \`updraft config set ${name} VALUE\`` : '';
    return `Declare it${command}. Write $\${ for a literal \${.`;
  }

  #template(at: Place, parts: (string | Reference)[]): Datum {
    const marks = new Marks();
    const values = parts.map((part) => (typeof part === 'string' ? part : this.#part(part, marks)));
    if (values.some((value) => value instanceof Later)) return marks.on(new Later(STRING));
    try {
      const text = joinText(
        values.map((value) => scalarText(value) ?? ''),
        '',
      );
      return marks.on(values[0] instanceof RootedPath ? new RootedPath(text) : text);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return this.fail(at, `This value is too large: ${error.message}`);
    }
  }

  #part(reference: Reference, marks: Marks): Datum {
    const value = marks.open(this.#reference(reference));
    if (value instanceof Later ? fits(value, { shape: STRING }) : scalarText(value) !== undefined) return value;
    const kind = describe(value);
    const remedies: Record<string, string> = {
      'a resource': 'Name one of its outputs, such as id.',
      null: 'Give it a value, or a default with fn::default.',
    };
    const detail = remedies[kind] ?? 'Pick one item, or use fn::toJSON or fn::join.';
    return this.fail(reference.at, `${reference.written} is ${kind}, and cannot be part of a string`, detail);
  }

  #map({ entries }: MapExpression): Datum {
    const marks = new Marks();
    const map = new Map<string, Datum>();
    let known = true;
    for (const entry of entries) {
      const key = entry.key.kind === 'literal' ? entry.key.value : marks.open(this.evaluate(entry.key));
      const [text, value] = [scalarText(key), this.evaluate(entry.value)];
      if (text === undefined && !(key instanceof Later))
        this.fail(entry.key.at, `A key must be a string, not ${describe(key)}`);
      else if (text === SIGNATURE) this.fail(entry.key.at, `The key ${SIGNATURE} is reserved`, 'Use another key.');
      else if (text !== undefined && map.has(text))
        this.fail(entry.key.at, 'This key is the same as another in its map');
      known &&= text !== undefined && text !== SIGNATURE;
      map.set(text ?? `${SIGNATURE} ${map.size}`, value);
    }
    if (known) return marks.on(Object.fromEntries(map));
    const first = entries[0]?.key;
    // With a key unknown the whole map is, and it still rests on its values.
    if (first) this.conform([...map.values()], { kind: 'any' }, { subject: 'The map', from: first, marks });
    return marks.on(new Later({ kind: 'map', item: { kind: 'any' } }));
  }
}

/** `${project:key}` is another name for the config `${key}`. */
export function declarationNamed(template: Template, name: string): Declaration | undefined {
  const direct = template.names.get(name);
  if (direct || !name.includes(':')) return direct;
  const found = template.names.get(shortConfigKey(fullConfigKey(name, template.project) ?? name, template.project));
  return found?.kind === 'config' ? found : undefined;
}
