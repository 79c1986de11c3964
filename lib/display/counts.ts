// The words for a run's counts of changes, and for what approving a run would do.
import type { RunInfo } from '../contract/runs.ts';
import { type Action, ActionSchema, type Counts, type Pass } from '../model/events.ts';
import { own } from '../model/values.ts';
import { ACTION_MARKS } from './steps.ts';
import type { Style } from './text.ts';

export interface CountWords {
  action: Action;
  count: number;
  /** These follow the number. */
  words: string;
  style: Style;
}

const DONE: Record<Action, string> = {
  create: 'created',
  update: 'updated',
  replace: 'replaced',
  delete: 'deleted',
  forget: 'forgotten',
  import: 'imported',
  move: 'moved',
  read: 'read',
};

type Wording = Partial<Record<Action, string>>;

/** A refresh counts drift as updates and deletes, although it changes only records. */
const REFRESH: Record<'found' | Pass, Wording> = {
  found: { update: 'changed', delete: 'reported gone' },
  plan: { update: 'to update in the state', delete: 'to remove from the state' },
  apply: { update: 'updated in the state', delete: 'removed from the state' },
};

/** The counts of a preview or a proposal are those of a plan. Any other run counts what it did. */
const passCounted = ({ readOnly, result }: Pick<RunInfo, 'readOnly' | 'result'>): Pass =>
  readOnly || result?.approval ? 'plan' : 'apply';

export function describeCounts(run: Pick<RunInfo, 'kind' | 'readOnly' | 'result'>): CountWords[] {
  const pass = passCounted(run);
  const special = run.kind === 'refresh' ? REFRESH[run.readOnly ? 'found' : pass] : {};
  return wordsFor(run.result?.counts ?? {}, pass, special);
}

export function wordsFor(counts: Counts, pass: Pass, special: Wording = {}): CountWords[] {
  return ActionSchema.options.flatMap((action) => {
    const count = counts[action];
    const words = special[action] ?? (pass === 'plan' ? `to ${action}` : DONE[action]);
    // Red is kept for what is deleted for real.
    const { style } = ACTION_MARKS[special[action] && action === 'delete' ? 'forget' : action];
    return count ? [{ action, count, words, style }] : [];
  });
}

/** The counts of a run as plain text, which is empty if it has none. */
export function countsText(run: Pick<RunInfo, 'kind' | 'readOnly' | 'result'>): string {
  const same = run.result?.counts.same;
  const parts = describeCounts(run).map(({ count, words }) => `${count} ${words}`);
  if (!same) return parts.join(', ');
  return `${parts.join(', ') || 'no changes'}, ${same} unchanged`;
}

const RECORDS_ONLY: Record<string, string> = {
  refresh: 'This records in the state what the providers have reported.',
  import: 'This adds a resource that already exists to the state.',
  'import-state': "This replaces the stack's state.",
  resolve: 'This records what became of creates that are in doubt.',
  'state-delete': 'This removes records from the state.',
  'state-move': "This moves records from one stack's state to another's.",
  'rename-stack': 'This renames the stack.',
  'remove-stack': 'This removes the stack.',
  'restore-stack': 'This restores the stack.',
};

/** What an approver must know that the counts do not say. */
export function describeReach({ kind, result }: Pick<RunInfo, 'kind' | 'result'>): string | undefined {
  if (kind === 'up' || kind === 'destroy')
    return result?.counts.forget ? 'A resource that is forgotten leaves the state, and is not deleted.' : undefined;
  return `${own(RECORDS_ONLY, kind) ?? 'This edits the state.'} Nothing in the cloud is created, changed or deleted.`;
}
