// Checks a schedule, and computes when a trigger that goes by the clock is next due.
import { Cron } from 'croner';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import type { TriggerSpec } from '../../model/triggers.ts';

/** Returns undefined if the trigger is never due again. Several missed times lead to one run, not to one run each. */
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
  // The cron library would also accept a date, or a field for seconds, and updraft does not.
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
