// How a pass has gone. One that did not do all that was asked never passes for a success.
import { howToResolve } from '../display/results.ts';
import type { Drift } from '../model/events.ts';
import type { RunResult } from '../model/runs.ts';
import { markChangedProviders } from './doubts.ts';
import { reportDrift } from './drift-report.ts';
import { announceFindings } from './findings.ts';
import { commitOutputs } from './outputs.ts';
import type { Parts } from './parts.ts';
import type { Scope } from './scope.ts';
import { showStateChanges } from './state-changes.ts';

function explainUnfinished(scope: Scope, changed: boolean): void {
  const { phase, blocked } = scope.status;
  const [doubt] = scope.inventory.doubts();
  const leavesDoubt = blocked > 0 || (scope.inputs.work.kind === 'destroy' && !scope.options.targets?.length);
  const deletesRemain = scope.tables.deletions.entries().some(([, { stage }]) => stage !== 'passed');
  if (scope.planning && changed && scope.options.expectNoChanges) {
    scope.fail(undefined, `No changes were expected, and ${doubt ? 'a resource is in doubt' : 'the plan has some'}`);
  } else if (doubt && leavesDoubt) {
    // A plan passes, so that whatever does not rest on the doubt can be applied.
    const summary = 'The run is incomplete, because a resource is in doubt';
    if (!scope.planning) scope.fail(undefined, summary);
  } else if ((phase !== 'delete' && phase !== 'edit') || deletesRemain) {
    const detail = 'This is a fault in updraft. What was done is recorded.';
    scope.fail(undefined, 'The run could not go on, and nothing says why', detail);
  }
}

/** Each drift is told once: by the plan, or by a refresh that has none in its own run. */
function driftToTell({ scope, conversation }: Parts): Drift[] | undefined {
  const tells = scope.planning || (scope.inputs.work.kind === 'refresh' && !scope.tables.plan.has('made'));
  return scope.refreshing && tells ? reportDrift(scope, () => conversation.renames()) : undefined;
}

/** A refresh has changed something exactly when a resource has drifted. */
function judgeRefresh({ scope, refresh }: Parts): boolean {
  const { counts, errors } = scope.status;
  const drifted = Boolean(counts.update || counts.delete);
  refresh.conclude();
  if (drifted && scope.planning && scope.options.expectNoChanges && !scope.stopping && errors === 0)
    scope.fail(undefined, 'No changes were expected, and some resources have drifted');
  return drifted;
}

function judgeChanges(scope: Scope, outputs: ReturnType<typeof commitOutputs>, records: number): boolean {
  const changed =
    records > 0 ||
    scope.status.redirected === true ||
    Object.keys(scope.status.counts).some((action) => action !== 'same') ||
    Object.values(outputs).some(({ action }) => action !== 'same') ||
    ('mode' in scope.inputs.work && scope.inventory.doubts().length > 0);
  if (!scope.stopping && scope.status.errors === 0) explainUnfinished(scope, changed);
  return changed;
}

function closeDoubts(scope: Scope): void {
  const { length } = scope.inventory.doubts();
  if (scope.inputs.work.kind === 'look') announceFindings(scope);
  else if (!scope.planning) markChangedProviders(scope);
  if (length > 0 && 'mode' in scope.inputs.work) scope.report(howToResolve(length));
}

export function closePass(parts: Parts): RunResult {
  const { scope, deletions, approval } = parts;
  deletions.dropUnused();
  if (scope.planning && scope.status.errors === 0) deletions.showUnreplaced();
  const outputs = commitOutputs(scope, approval);
  const drift = driftToTell(parts);
  const isRefresh = scope.inputs.work.kind === 'refresh';
  const drifted = isRefresh && judgeRefresh(parts);
  const { records, heldBy } = showStateChanges(scope);
  const changed = isRefresh ? drifted || scope.status.accepted !== undefined : judgeChanges(scope, outputs, records);
  closeDoubts(scope);
  const { pass, counts } = scope.status;
  const status = scope.status.stop ?? (scope.status.errors > 0 ? 'failed' : 'succeeded');
  scope.emit({
    type: 'summary',
    pass,
    succeeded: status === 'succeeded',
    counts,
    records: records || undefined,
    outputs,
    drift,
  });
  if (pass === 'plan') approval.seal();
  return { status, atMs: scope.nowMs, counts, changed, ...(heldBy && { heldBy }) };
}
