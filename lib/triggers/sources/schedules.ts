// When a trigger that goes by the clock is next due.
import { Cron } from 'croner';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import type { TriggerSpec } from '../../model/triggers.ts';

/** Undefined if never. Times that were missed are not made up for one by one. */
export function nextDueMs(spec: TriggerSpec, afterMs: number): number | undefined {
  if (spec.on === 'ttl') return spec.atMs > afterMs ? spec.atMs : undefined;
  if (spec.on !== 'schedule') return undefined;
  return new Cron(spec.cron, { timezone: spec.timeZone, mode: '5-part' }).nextRun(new Date(afterMs))?.getTime();
}

export function checkSchedule(spec: Extract<TriggerSpec, { on: 'schedule' }>, nowMs: number): void {
  try {
    new Intl.DateTimeFormat('en', { timeZone: spec.timeZone });
  } catch {
    throw new UserError(
      `${JSON.stringify(spec.timeZone)} is not a time zone`,
      'Name one such as Europe/Berlin, or UTC.',
    );
  }
  const example = 'Write minute, hour, day of month, month and day of week, as in "0 6 * * MON-FRI".';
  const refuse = (why: string): UserError => new UserError(`${JSON.stringify(spec.cron)} ${why}`, example);
  // The library would take a date, or seconds, as well.
  if (!/^(@[a-z]+|(\S+\s+){4}\S+)$/.test(spec.cron.trim()) || spec.cron.includes(':'))
    throw refuse('is not a cron expression of five fields');
  let dueMs: number | undefined;
  try {
    dueMs = nextDueMs(spec, nowMs);
  } catch (error) {
    throw refuse(`is not a cron expression (${messageOf(error).replace(/^CronPattern: |\.$/g, '')})`);
  }
  if (dueMs === undefined) throw refuse('never comes due');
}
