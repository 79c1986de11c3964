// How long an installation keeps its history.
import { z } from 'zod';

export const DAY_MS = 24 * 60 * 60 * 1000;
export const MAX_RETENTION_DAYS = 36_500;
export const MAX_KEPT_VERSIONS = 1_000_000;
/** A preview's plan can be applied for at least this long, whatever the retention. */
export const PLAN_DAYS = 30;

export const RetentionSchema = z.strictObject({
  days: z.int().min(1).max(MAX_RETENTION_DAYS),
  /** Each stack keeps this many of its newest versions, however old they are. */
  versions: z.int().min(1).max(MAX_KEPT_VERSIONS),
});
export type Retention = z.infer<typeof RetentionSchema>;

/** A new installation starts with this retention. An upgraded installation has none, and so keeps everything. */
export const DEFAULT_RETENTION: Retention = { days: 365, versions: 10 };

export function describeRetention(retention: Retention | null | undefined): string {
  if (!retention) return 'for ever';
  const { days, versions } = retention;
  const newest = versions === 1 ? 'the newest version' : `the newest ${versions} versions`;
  return `for ${days} ${days === 1 ? 'day' : 'days'}, and ${newest} of each stack however old`;
}

export const describeErased = (oldestVersion: number): string =>
  `Versions before ${oldestVersion} were past the installation's retention, and have been erased.`;

/** An erased run leaves no trace, so the service cannot tell it from a run that never existed. */
export const noSuchRun = (id: string): string =>
  `There is no run with the id ${id}. If there was, it has been erased, for its age or with its stack.`;
