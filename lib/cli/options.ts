// What many commands share in their declarations: examples for the help, parsers of values, and common options.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';

/** Formats example commands, for `addHelpText('after', ...)`. */
export function examples(...commands: string[]): string {
  return `\nExample${commands.length === 1 ? '' : 's'}:\n${commands.map((command) => `  $ ${command}`).join('\n')}`;
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
  };
}

/** The parser of an option that may be given several times. It collects the values in a list. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/**
 * A hidden switch that does nothing. It is one of `pulumi`'s, and asks for what updraft does anyway, so scripts that
 * pass it keep working.
 */
export const alreadySo = (flags: string): Option => new Option(flags).hideHelp();

/** The flag that commander stores under `key`: `--time-zone` for `timeZone`. */
export const flagOf = (key: string): string => `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** Parses a version of a stack, of at most the nine digits that the API accepts. */
export const versionNumber = wholeNumber(1, 999_999_999);

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 60 * 60, d: 24 * 60 * 60 };

/** The seconds in a duration such as `90d` or `45s`, or undefined if the text is not one. */
export function secondsIn(text: string): number | undefined {
  const [, count, unit = ''] = /^(\d{1,9})([smhd])$/.exec(text) ?? [];
  return count === undefined ? undefined : Number(count) * (UNIT_SECONDS[unit] ?? 1);
}

export const MAX_LIFE_DAYS = 3650;

/** Parses a stack's time to live, into seconds. */
export function timeToLive(text: string): number {
  const seconds = secondsIn(text);
  if (seconds && seconds <= MAX_LIFE_DAYS * 86_400) return seconds;
  throw new InvalidArgumentError(`Expected a duration like 90m, 8h or 3d, of at most ${MAX_LIFE_DAYS}d.`);
}

/**
 * Parses a time, or a duration that means so long ago, into ISO 8601. A time with no zone is in UTC, like the times
 * that listings show.
 */
export function parseTime(text: string): string {
  const seconds = secondsIn(text);
  if (seconds !== undefined) return new Date(Math.max(0, Date.now() - seconds * 1000)).toISOString();
  const written = text.replace(/ UTC$/, 'Z').replace(' ', 'T');
  const time = [written, `${written}Z`, `${written}:00Z`, `${written}T00:00:00Z`].find(
    (each) => z.iso.datetime({ offset: true }).safeParse(each).success,
  );
  if (time !== undefined) return new Date(time).toISOString();
  throw new InvalidArgumentError(
    'Expected a time ago like 24h or 7d, or one in UTC like 2026-03-01 or 2026-03-01T09:30.',
  );
}

export interface PluginFlags {
  pluginDir?: string | undefined;
  frozenLockfile?: boolean | undefined;
}

export const PLUGIN_DIR_OPTION = [
  '--plugin-dir <dir>',
  'take plugins only from this folder; remembered until set to ""',
] as const;

export function addPluginOptions(command: Command): Command {
  return command.option(...PLUGIN_DIR_OPTION).option('--frozen-lockfile', 'fail rather than change updraft.lock.json');
}
