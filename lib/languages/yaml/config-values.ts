// Turns config into the evaluator's values. A declared type decides what a text means; nothing is guessed.
import { isNullText, type OpenConfigValue } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { Shape } from '../../model/schemas.ts';
import { mapValues, SIGNATURE } from '../../model/values.ts';
import { configValue, holdsSecret } from '../project/config.ts';
import { parseYamlFile } from '../project/documents.ts';
import { Problems } from '../project/places.ts';
import { asSecret, type Datum } from './data.ts';
import { booleanFromText, isWhole, numberFromText, scalarText, UntypedScalar } from './scalars.ts';
import { ANY } from './shapes.ts';

/** Gives undefined if the value is not of that shape. One secret leaf makes the whole value secret. */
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
  return own !== undefined && scalarText(own) === text ? own : new UntypedScalar(text);
}

/** Reads JSON that is given as text where a list or an object is wanted, as `config set zones '["a"]'` stores it. */
export function structureFromText(text: string, shape = ANY): Datum | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return convert(configValue(parseYamlFile('config', Buffer.from(text)).root, new Problems()), shape);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
