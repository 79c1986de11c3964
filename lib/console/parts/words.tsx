// Numbers, times and messages as the pages word them.
import type { JSX } from 'preact';
import { duration, printed, timestamp } from '../../display/text.ts';
import { useNow } from '../load.ts';

const UNITS = { year: 365 * 86_400, month: 30 * 86_400, day: 86_400, hour: 3_600, minute: 60 } as const;
const relative = new Intl.RelativeTimeFormat('en');
const numbers = new Intl.NumberFormat('en');

export const number = (count: number): string => numbers.format(count);
export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function elapsed(ms: number): string {
  if (ms < 950) return `${Math.max(0, Math.round(ms))}ms`;
  return ms < 10_000 ? `${Number((ms / 1000).toFixed(1))}s` : duration(ms);
}

export function When({ atMs }: { atMs: number }): JSX.Element {
  const seconds = (atMs - useNow(30_000)) / 1000;
  const [unit, size = 1] = Object.entries(UNITS).find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return (
    <time dateTime={new Date(atMs).toISOString()} title={timestamp(atMs)}>
      {unit ? relative.format(Math.trunc(seconds / size), unit as keyof typeof UNITS) : 'just now'}
    </time>
  );
}

/** Shows a message of the service. Such a message puts commands in backticks, and these are shown as code. */
export const Prose = ({ text }: { text: string }): JSX.Element => (
  <>
    {printed(text)
      .split(/`([^`\n]+)`/)
      .map((part, at) => (at % 2 === 1 ? <code>{part}</code> : part))}
  </>
);
