// What `stack history` prints.

import type { HistoryPage } from '../../contract/history.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import type { Provenance } from '../../model/runs.ts';
import { countsText } from '../counts.ts';
import { describeCommit } from '../results.ts';
import { paintStatus, statusOfRun } from '../run-status.ts';
import { duration, indent, type Paint, timestamp } from '../text.ts';
import { oneLine, table } from './text.ts';

export type Update = HistoryPage['updates'][number];

function describeCi({ system, build, pullRequest, url }: NonNullable<Provenance['ci']>): string {
  const parts = [system, build && `build ${build}`, pullRequest && `pull request ${pullRequest}`, url];
  return parts.filter(Boolean).join(', ');
}

function renderUpdate(update: Update, current: StackName, paint: Paint): string[] {
  const { id, kind, author, createdAtMs, result, version, madeVersion, provenance } = update;
  const name = formatStackName(update.stack);
  const facts = {
    When: `${timestamp(createdAtMs)}, for ${duration(result.atMs - createdAtMs)}`,
    By: author,
    Cause: update.cause,
    'Approved by': update.approvedBy,
    Message: update.message,
    Resources: countsText(update),
    Commit: provenance?.git && describeCommit(provenance.git),
    CI: provenance?.ci && describeCi(provenance.ci),
    'Named then': name === formatStackName(current) ? undefined : name,
    Run: id,
  };
  const rows = Object.entries(facts).flatMap(([label, text]) => (text ? [[`${label}:`, text]] : []));
  const title = paint('bold', `${madeVersion ? `Version ${version}` : 'No new version'}: ${oneLine(kind)}`);
  return [`${title} ${paintStatus(statusOfRun(update), paint)}`, ...indent(table(rows), 2)];
}

export function renderHistory(updates: Update[], current: StackName, paint: Paint): string[] {
  return updates.flatMap((update, index) => [...(index > 0 ? [''] : []), ...renderUpdate(update, current, paint)]);
}

/**
 * One entry of `stack history --json`. Its fields have the names that `pulumi` uses, where `pulumi` has such a field.
 */
export function historyJson(update: Update): object {
  const { id, version, madeVersion, kind, stack, result, createdAtMs, author, cause, approvedBy, message } = update;
  return {
    version,
    madeVersion,
    kind,
    result: result.status,
    startTime: new Date(createdAtMs),
    endTime: new Date(result.atMs),
    author,
    cause,
    approvedBy,
    message,
    resourceChanges: result.counts,
    ...update.provenance,
    stack: formatStackName(stack),
    runId: id,
  };
}
