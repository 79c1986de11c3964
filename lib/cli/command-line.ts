// Reads a command line as `pulumi` does, which commander cannot, and refuses the slips that would widen a command.
import type { Command, Option } from 'commander';
import { repeated } from './options.ts';

export interface CommandLine {
  /** For commander: each switch appears once and bare, and each value is joined to its flag. */
  args: string[];
  /** The command that the line names, which reports the fault. */
  command: Command;
  fault?: string;
}

/** One flag as it was written: `--yes`, `--stack=dev`, or a letter of `-ys dev`. */
interface Flag {
  option: Option;
  value?: string;
  /** It was written as `--x`, and the command has only `--no-x`. */
  opposite?: boolean;
}

const TRUE = /^(true|1)$/i;
const FALSE = /^(false|0)$/i;
/** An empty value means something for these. For any other it is most often an unset shell variable. */
const MAY_BE_EMPTY = ['--message', '--description', '--reason', '--dot-fragment', '--plugin-dir'];
/** An installation's settings go back to their defaults when they are empty, but these say which one is meant. */
const NAME_AN_INSTALLATION = ['--name', '--region', '--out', '--pool', '--cwd', '--stack'];
/** These do not choose what a command acts on, so a script may override them. */
const LAST_ONE_WINS = ['--color', '--parallel', '--page-size', '--message'];

/** For a switch among the environment's variables. */
export const isOn = (value = ''): boolean => value !== '' && !FALSE.test(value);

const optionsOf = (command: Command | null): Option[] =>
  command ? [...optionsOf(command.parent), ...command.options] : [];

function longFlag(options: Option[], word: string): Flag[] {
  const [, name = '', value] = /^--([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  const option = options.find(({ long }) => long === `--${name}`);
  if (option) return [{ option, value }];
  const negation = value !== undefined && options.find(({ long }) => long === `--no-${name}`);
  return negation ? [{ option: negation, value, opposite: true }] : [];
}

function shortFlags(options: Option[], letters: string): Flag[] {
  const [option, rest] = [options.find(({ short }) => short === `-${letters[0]}`), letters.slice(1)];
  if (!option) return [];
  if (rest === '') return [{ option }];
  if (option.required || rest.startsWith('=')) return [{ option, value: rest.replace(/^=/, '') }];
  const others = shortFlags(options, rest);
  return others.length > 0 ? [{ option }, ...others] : [];
}

/** Empty for a word that is not made of this command's flags. */
function flagsIn(command: Command, word: string): Flag[] {
  if (word.startsWith('--')) return longFlag(optionsOf(command), word);
  return word.startsWith('-') ? shortFlags(optionsOf(command), word.slice(1)) : [];
}

const isRepeatable = ({ parseArg, description }: Option): boolean =>
  parseArg === repeated || description.includes('repeatable');

class Reader {
  fault?: string;
  /** A switch that a later one overrides leaves a gap. */
  readonly args: (string | undefined)[] = [];
  private readonly switchPlaces = new Map<string, number>();
  private readonly values = new Map<Option, string>();
  private operands = 0;

  constructor(
    public command: Command,
    words: string[],
  ) {
    for (let word = words.shift(); word !== undefined; word = words.shift()) {
      if (word === '--') {
        this.args.push(word);
        for (const operand of words.splice(0)) this.operand(operand);
        return;
      }
      const flags = flagsIn(this.command, word);
      for (const flag of flags) {
        if (flag.option.required) this.valued(flag.option, flag.value ?? this.valueFrom(flag.option, words));
        else this.switched(flag);
      }
      if (flags.length === 0) this.operand(word);
    }
  }

  private operand(word: string): void {
    this.args.push(word);
    const subcommand = this.command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
    if (subcommand && this.operands === 0) {
      this.command = subcommand;
      return;
    }
    const declared = this.command.registeredArguments;
    const name = (declared[this.operands++] ?? declared.find(({ variadic }) => variadic))?.name();
    if (word === '' && name !== undefined && name !== 'value')
      this.fault ??= `the argument '${name}' is empty. Is a shell variable unset?`;
  }

  /** `-m $UNSET --expect-no-changes` must not turn the guard into a message. */
  private valueFrom({ long }: Option, words: string[]): string | undefined {
    const [next = ''] = words;
    if (flagsIn(this.command, next).every((flag) => this.changesNothing(flag))) return words.shift();
    const [name] = next.split('=');
    this.fault ??= `option '${long}' has no value before '${name}'. If that is its value, join them: ${long}=${name}`;
    return undefined;
  }

  private changesNothing({ option, value = '', opposite }: Flag): boolean {
    const isPlain = option.isBoolean() && !opposite && !this.negationOf(option);
    return isPlain && FALSE.test(value) && !this.switchPlaces.has(option.attributeName());
  }

  private negationOf(option: Option): Option | undefined {
    return optionsOf(this.command).find(({ long }) => long === `--no-${option.name()}`);
  }

  private valued(option: Option, value: string | undefined): void {
    const { long = '' } = option;
    if (value === undefined) {
      // Commander reports a value that is missing at the end of the line.
      this.args.push(long);
      return;
    }
    const isSetting = this.command.parent?.name() === 'service' && !NAME_AN_INSTALLATION.includes(long);
    if (value === '' && !isSetting && !MAY_BE_EMPTY.includes(long))
      this.fault ??= `option '${long}' has an empty value. Is a shell variable unset? Give a value, or leave the option out.`;
    if ((this.values.get(option) ?? value) !== value && !isRepeatable(option) && !LAST_ONE_WINS.includes(long))
      this.fault ??= `option '${long}' takes one value, and was given two. Give only the one that you mean.`;
    this.values.set(option, value);
    this.args.push(`${long}=${value}`);
  }

  private switched({ option, value = 'true', opposite = false }: Flag): void {
    if (!TRUE.test(value) && !FALSE.test(value))
      this.fault ??= `option '${opposite ? `--${option.attributeName()}` : option.long}' takes =true, =false or no value.`;
    const isGiven = TRUE.test(value) !== opposite;
    const earlier = this.switchPlaces.get(option.attributeName());
    // `--no-x=false` only takes back a `--no-x`.
    if (option.negate && !isGiven && earlier !== undefined && this.args[earlier] !== option.long) return;
    if (earlier !== undefined) this.args[earlier] = undefined;
    this.switchPlaces.set(option.attributeName(), this.args.length);
    this.args.push(isGiven ? option.long : this.negationOf(option)?.long);
  }
}

/** A switch takes `=true` or `=false`, and the last one wins. No value, and nothing after `--`, is changed. */
export function readCommandLine(program: Command, words: string[]): CommandLine {
  const { args, command, fault } = new Reader(program, [...words]);
  return { args: args.filter((each) => each !== undefined), command, fault };
}
