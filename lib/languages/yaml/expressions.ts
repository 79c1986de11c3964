// Evaluates expressions: references, strings with references in them, lists, maps and calls.
import { fullConfigKey, shortConfigKey } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_EXPANDED_CHARACTERS, MAX_EXPANDED_VALUES, MAX_VALUE_DEPTH } from '../../model/limits.ts';
import { own, SIGNATURE } from '../../model/values.ts';
import type { Place } from '../project/places.ts';
import { nearest, quote } from '../project/suggestions.ts';
import { AccessError, access, MissingError, WithheldError } from './access.ts';
import { referencesIn } from './analysis.ts';
import { configDatum } from './config-values.ts';
import { type Datum, describe, Marks, RootedPath, sizeOf, Unknown } from './data.ts';
import { declarationNamed, type Expression, type MapExpression, type Reference } from './declarations.ts';
import { Evaluation, type World } from './evaluation.ts';
import { evaluateCall } from './functions.ts';
import { evaluateInvoke } from './invoke.ts';
import { scalarText } from './scalars.ts';
import { fits, STRING } from './shapes.ts';
import { joinText } from './signatures.ts';

export class ExpressionEvaluator extends Evaluation {
  evaluate(expression: Expression, optional = false): Datum {
    if (expression.kind === 'literal') return expression.value;
    if (expression.kind === 'broken') return new Unknown();
    const datum = this.#evaluate(expression, optional);
    const { values, characters, depth } = sizeOf(datum);
    if (values <= MAX_EXPANDED_VALUES && characters <= MAX_EXPANDED_CHARACTERS && depth <= MAX_VALUE_DEPTH)
      return datum;
    this.isFatal = true;
    const limits = `${MAX_EXPANDED_VALUES} values, ${MAX_EXPANDED_CHARACTERS} characters and ${MAX_VALUE_DEPTH} levels`;
    return this.fail(
      expression.at,
      'This value is too large',
      `With its references filled in, the limits are ${limits}.`,
    );
  }

  checkNames(expression: Expression): void {
    if (this.world.phase !== 'check') return;
    const { switchedOff } = this;
    this.switchedOff = true;
    for (const reference of referencesIn(expression)) this.#reference({ ...reference, accessors: [] });
    this.switchedOff = switchedOff;
  }

  fork(world: World): Evaluation {
    const { each, self, switchedOff } = this;
    return Object.assign(new ExpressionEvaluator(world, this.declaration), { each, self, switchedOff });
  }

  #evaluate(expression: Exclude<Expression, { kind: 'literal' | 'broken' }>, optional: boolean): Datum {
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
      // The name is not shown, because what looks like a reference may be a piece of a password.
      const near = this.context.names.nearest(reference.root);
      const detail = near === undefined ? 'Write $${ for a literal ${.' : `Did you mean ${quote(near)}?`;
      return this.fail(reference.at, 'A reference inside fn::secret names nothing', detail);
    }
    if (root === undefined)
      return this.fail(reference.at, `Nothing is named ${quote(reference.root)}`, this.#whyUnknown(reference.root));
    try {
      return access(root, reference.accessors, this.world.answers, optional);
    } catch (error) {
      if (!(error instanceof AccessError)) throw error;
      this.isFatal ||= error instanceof WithheldError;
      const summary = `${reference.written}: ${error.message}`;
      const isBuiltin = reference.root === 'pulumi' || (reference.root === 'each' && reference.accessors.length === 1);
      if (!(error instanceof MissingError) || isBuiltin) return this.fail(reference.at, summary, error.detail);
      return this.missing(reference.at, summary, error.detail, `'${reference.written}'`);
    }
  }

  #root(name: string): Datum | undefined {
    const { template, config } = this.context;
    if (name === 'each' && this.each) return { key: this.each.key, value: this.each.value };
    if (name === 'pulumi') return this.#builtins();
    const declaration = declarationNamed(template, name);
    if (declaration)
      return this.switchedOff && declaration.kind !== 'resource' ? new Unknown() : this.world.valueOf(declaration);
    const value = own(config, fullConfigKey(name, template.project) ?? '');
    if (!this.switchedOff) return value && configDatum(value);
    // The name may be config that is set only in the stacks that have this resource. It is refused only if it looks
    // misspelt.
    return value || this.context.names.nearest(name) === undefined ? new Unknown() : undefined;
  }

  #builtins(): Datum {
    const { stack, template } = this.context;
    const paths = { cwd: new RootedPath(template.folder), rootDirectory: new RootedPath('.') };
    return { ...paths, project: stack.project, stack: stack.stack, organization: stack.org };
  }

  #whyUnknown(name: string): string {
    const { template, config } = this.context;
    if (name === 'each') return '${each} exists only inside a resource that has forEach.';
    const keys = Object.keys(config).map((key) => shortConfigKey(key, template.project));
    const near = this.context.names.nearest(name) ?? nearest(name, ['pulumi', ...keys]);
    if (near !== undefined) return `Did you mean ${quote(near)}?`;
    if (template.outputs.some((output) => output.name === name))
      return 'An output cannot be referred to. Make it a variable.';
    if (this.context.component) return 'Declare it among the inputs of the component. Write $${ for a literal ${.';
    const command = /^[\w:-]+$/.test(name) ? `, or set it with \`updraft config set ${name} VALUE\`` : '';
    return `Declare it${command}. Write $\${ for a literal \${.`;
  }

  #template(at: Place, parts: (string | Reference)[]): Datum {
    const marks = new Marks();
    const values = parts.map((part) => (typeof part === 'string' ? part : this.#part(part, marks)));
    if (values.some((value) => value instanceof Unknown)) return marks.on(new Unknown(STRING));
    try {
      const text = joinText(
        values.map((value) => scalarText(value) ?? ''),
        '',
      );
      return marks.on(values[0] instanceof RootedPath ? new RootedPath(text) : text);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.isFatal = true;
      return this.fail(at, `This value is too large: ${error.message}`);
    }
  }

  #part(reference: Reference, marks: Marks): Datum {
    const value = marks.open(this.#reference(reference));
    if (value instanceof Unknown ? fits(value, { shape: STRING }) : scalarText(value) !== undefined) return value;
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
      if (text === undefined && !(key instanceof Unknown))
        this.fail(entry.key.at, `A key must be a string, not ${describe(key)}`);
      else if (text === SIGNATURE) this.fail(entry.key.at, `The key ${SIGNATURE} is reserved`, 'Use another key.');
      else if (text !== undefined && map.has(text))
        this.fail(entry.key.at, 'This key is the same as another in its map');
      known &&= text !== undefined && text !== SIGNATURE;
      map.set(text ?? `${SIGNATURE} ${map.size}`, value);
    }
    if (known) return marks.on(Object.fromEntries(map));
    const first = entries[0]?.key;
    // If a key is unknown then the whole map is unknown, but the map still depends on the resources in its values.
    if (first) this.conform([...map.values()], { kind: 'any' }, { subject: 'The map', from: first, marks });
    return marks.on(new Unknown({ kind: 'map', item: { kind: 'any' } }));
  }
}
