// Config values as a program sees them. A declared type decides what a text means; nothing is guessed.
import { isNullText, type OpenConfigValue } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { Shape } from '../../model/schemas.ts';
import { mapValues, own, SIGNATURE } from '../../model/values.ts';
import { parseYamlFile } from '../project/documents.ts';
import { Problems } from '../project/places.ts';
import { asSecret, type Datum, Later, Spelled, scalarText } from './data.ts';
import type { ConfigDeclaration } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';
import { configValue, shortConfigKey } from './read-config.ts';
import { booleanFromText, isWhole, numberFromText } from './scalars.ts';
import { ANY, describeShape } from './shapes.ts';
import { quote } from './suggestions.ts';

export function evaluateConfig(evaluation: Evaluation, declaration: ConfigDeclaration): Datum {
  const { key, at, shape = ANY, computed } = declaration;
  const name = shortConfigKey(key, evaluation.setting.template.project);
  const command = setCommand(declaration, name);
  const given = own(evaluation.setting.config, key);
  const value = given ?? declaration.fallback;
  const mark = (datum: Datum): Datum => (declaration.secret ? asSecret(datum) : datum);
  if (!value && computed) {
    return mark(shape === ANY ? evaluation.evaluate(computed) : evaluation.take(computed, shape, 'The default'));
  }
  const refuse = (fault: string, detail: string): Datum => {
    evaluation.problems.error(at, `Config ${quote(name)} ${fault}`, detail);
    return new Later(shape);
  };
  if (!value) return refuse('has no value in this stack', `Set it with \`${command}\`.`);
  if (given && declaration.secret && declaration.inProject && !holdsSecret(given)) {
    return refuse('is declared secret, and its value is stored in clear', `Set it again with \`${command}\`.`);
  }
  if (declaration.secret === false && !declaration.inProject && holdsSecret(value)) {
    return refuse('is declared not secret, and its value is encrypted', 'Remove `secret: false`.');
  }
  const datum = configDatum(value, shape);
  if (datum !== undefined) return mark(datum);
  const remedy = given ? `Correct it in the stack file, or with \`${command}\`.` : 'Correct its default.';
  return refuse(`must be ${describeShape(shape)}`, remedy);
}

function setCommand({ secret, shape }: ConfigDeclaration, name: string): string {
  const inside = shape?.kind === 'list' ? '[0]' : shape?.kind === 'map' ? '.KEY' : '';
  const path = /^[\w:.-]+$/.test(name + inside) ? name + inside : `'${(name + inside).replaceAll("'", "'\\''")}'`;
  return `updraft config set ${secret ? '--secret ' : ''}${inside ? '--path ' : ''}${path}${secret ? '' : ' VALUE'}`;
}

export function holdsSecret(value: OpenConfigValue): boolean {
  if (value.kind === 'list') return value.items.some(holdsSecret);
  return value.kind === 'map' ? Object.values(value.entries).some(holdsSecret) : value.kind === 'secret';
}

/** Undefined if the value is not of that shape. One secret leaf makes all of it secret. */
export function configDatum(value: OpenConfigValue, shape = ANY): Datum | undefined {
  const datum = convert(value, shape);
  return datum !== undefined && holdsSecret(value) ? asSecret(datum) : datum;
}

function convert(value: OpenConfigValue, shape: Shape): Datum | undefined {
  if ('text' in value) return convertScalar(value, shape);
  if (shape.kind !== 'any' && shape.kind !== value.kind) return undefined;
  const itemShape = 'item' in shape ? shape.item : ANY;
  if (value.kind === 'map' && Object.hasOwn(value.entries, SIGNATURE)) return undefined;
  const converted =
    value.kind === 'list'
      ? value.items.map((item) => convert(item, itemShape))
      : mapValues(value.entries, (item) => convert(item, itemShape));
  return Object.values(converted).includes(undefined) ? undefined : (converted as Datum);
}

function convertScalar({ kind, text }: { kind: string; text: string }, shape: Shape): Datum | undefined {
  if (shape.kind === 'string') return text;
  if (shape.kind === 'boolean') return booleanFromText(text);
  if (shape.kind === 'list' || shape.kind === 'map') return structureFromText(text, shape);
  const number = numberFromText(text);
  if (shape.kind === 'number') return number;
  if (shape.kind === 'integer') return number !== undefined && isWhole(number) ? number : undefined;
  if (kind === 'plain' && isNullText(text)) return null;
  const own = kind === 'plain' ? (booleanFromText(text) ?? number) : undefined;
  return own !== undefined && scalarText(own) === text ? own : new Spelled(text);
}

/** Reads JSON given as text where a list or an object is called for, as `config set zones '["a"]'` leaves it. */
export function structureFromText(text: string, shape = ANY): Datum | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return convert(configValue(parseYamlFile('config', Buffer.from(text)).root, new Problems()), shape);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
