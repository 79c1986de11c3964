// Shared parts of commands' options and help.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';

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

/** The flag that commander stores under `key`: `--time-zone` for `timeZone`. */
export const flagOf = (key: string): string => `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** A stack's version, within the nine digits that the API takes. */
export const versionNumber = wholeNumber(1, 999_999_999);

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 60 * 60, d: 24 * 60 * 60 };

/** Undefined unless it is written like `90d`. */
export function secondsIn(text: string): number | undefined {
  const [, count, unit = ''] = /^(\d{1,9})([smhd])$/.exec(text) ?? [];
  return count === undefined ? undefined : Number(count) * (UNIT_SECONDS[unit] ?? 1);
}

/** A time with no zone is in UTC, as those in listings are. */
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
