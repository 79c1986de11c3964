// How a built-in function takes its argument.
import { UserError } from '../../model/diagnostics.ts';
import { MAX_EXPANDED_CHARACTERS } from '../../model/limits.ts';
import type { Shape } from '../../model/schemas.ts';
import { containsSecret, containsUnknown, reveal, type Value } from '../../model/values.ts';
import { type Datum, Later, Marks } from './data.ts';
import type { Call } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';
import { describeShape } from './shapes.ts';

/** It throws a UserError whose summary completes "fn::name: ...", and which shows no secret. */
export type Builtin = (argument: Datum, evaluation: Evaluation, call: Call) => Datum;

export function pair(argument: Datum, form: string): Datum[] {
  if (argument instanceof Later) return [new Later(), new Later()];
  if (Array.isArray(argument) && argument.length === 2) return argument;
  throw new UserError(`it takes a list of two items: ${form}`);
}

/** A function of plain, known values. Its result is unknown or secret if any part of its argument is. */
export function strict<Argument>(
  takes: Shape | [Shape, Shape],
  gives: Shape,
  compute: (argument: Argument, context: { evaluation: Evaluation; secret: boolean; datum: Datum }) => Value | Later,
): Builtin {
  return (argument, evaluation, call) => {
    const marks = new Marks();
    const datum = marks.open(argument);
    const take = (part: Datum, shape: Shape, which: string, index?: number): Value => {
      const from =
        (call.argument.kind === 'list' && index !== undefined && call.argument.items[index]) || call.argument;
      return evaluation.conform(part, shape, { subject: `The ${which} of fn::${call.name}`, from, marks });
    };
    const value = Array.isArray(takes)
      ? pair(datum, `[${takes.map((shape) => describeShape(shape)).join(', ')}]`).map((part, index) =>
          take(part, takes[index] ?? takes[0], `${index === 0 ? 'first' : 'second'} item`, index),
        )
      : take(datum, takes, 'argument');
    marks.secret ||= containsSecret(value);
    if (containsUnknown(value)) return marks.on(new Later(gives));
    if (value === null && !Array.isArray(takes) && takes.kind !== 'any') throw new UserError('its argument is null');
    return marks.on(compute(reveal(value) as Argument, { evaluation, secret: marks.secret, datum }));
  };
}

/** Refuses a text past the limit before making it. */
export function joinText(pieces: string[], delimiter: string): string {
  const characters = pieces.reduce((sum, piece) => sum + piece.length + delimiter.length, 0);
  if (characters <= MAX_EXPANDED_CHARACTERS) return pieces.join(delimiter);
  throw new UserError(`the text would be longer than the limit of ${MAX_EXPANDED_CHARACTERS} characters`);
}
