// Shared parts of commands' options and help.
import { InvalidArgumentError, Option } from 'commander';

/** For `addHelpText('after', ...)`. */
export function examples(...commands: string[]): string {
  return `\nExample${commands.length === 1 ? '' : 's'}:\n${commands.map((command) => `  $ ${command}`).join('\n')}`;
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
  };
}

/** For an option that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** A switch of `pulumi`'s that asks for what updraft does anyway, so that scripts that pass it still work. */
export const alreadySo = (flags: string): Option => new Option(flags).hideHelp();

/** A stack's version, within the nine digits that the API takes. */
export const versionNumber = wholeNumber(1, 999_999_999);
