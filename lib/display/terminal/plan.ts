// Renders a plan and the drift behind it, for the person who must decide on it.

import type { Counts, Drift, Pass } from '../../model/events.ts';
import { renderChanges } from '../changes.ts';
import { lastRecorded } from '../drift.ts';
import {
  ACTION_MARKS,
  DRIFT_WORDS,
  describeAction,
  describeReason,
  optionsOf,
  type PlannedEvent,
  siftDrift,
  signOf,
  sortPlan,
} from '../steps.ts';
import { indent, type Paint, visible } from '../text.ts';
import { inlineValue, renderKey } from '../values.ts';
import { oneLine, resourceLabel } from './text.ts';

export const renderPlan = (plan: PlannedEvent[], paint: Paint): string[] =>
  renderPlanSteps(sortPlan(plan), paint).flat();

/** Returns the lines of each step separately, in the order given. */
export function renderPlanSteps(plan: PlannedEvent[], paint: Paint): string[][] {
  const urnsByLabel = new Map<string, Set<string>>();
  for (const { urn } of plan) {
    const label = resourceLabel(urn);
    urnsByLabel.set(label, (urnsByLabel.get(label) ?? new Set<string>()).add(urn));
  }
  return plan.map((step) => {
    const label = resourceLabel(step.urn);
    const { style } = ACTION_MARKS[step.action];
    const mark = signOf(step).padStart(3);
    const remarks = [
      ...(urnsByLabel.get(label)?.size === 1 ? [] : [visible(step.urn)]),
      ...(step.previousUrn ? [`was ${describePrevious(step.previousUrn, label)}`] : []),
      ...(step.reason ? [`because ${describeReason(step)}`] : []),
    ];
    const body = [
      ...remarks.map((remark) => paint('dim', `# ${oneLine(remark)}`)),
      ...renderChanges(step.changes, paint),
      ...renderChanges(optionsOf(step), paint),
    ];
    return [`${paint(style, mark)} ${paint('bold', label)}: ${paint(style, describeAction(step))}`, ...indent(body, 6)];
  });
}

/**
 * Names a moved resource's old place. A move to another parent leaves the label as it was, so then the whole URN is
 * shown.
 */
function describePrevious(urn: string, currentLabel: string): string {
  return resourceLabel(urn) === currentLabel ? visible(urn) : resourceLabel(urn);
}

export function renderOneDrift(drift: Drift, paint: Paint): string[] {
  const { urn, previousUrn, deposed, action, changes } = drift;
  const { sign, style } = ACTION_MARKS[action];
  const label = resourceLabel(urn);
  const words = deposed ? `a deposed copy ${DRIFT_WORDS[action]}` : DRIFT_WORDS[action];
  const was = previousUrn ? [paint('dim', `# was ${oneLine(describePrevious(previousUrn, label))}`)] : [];
  const identity = (action === 'delete' ? lastRecorded(drift) : []).map(
    ([name, value]) => `${renderKey(name)}: ${inlineValue(value)}`,
  );
  const recorded = identity.length > 0 ? [paint('dim', `# last recorded with ${identity.join(', ')}`)] : [];
  return [
    `${paint(style, sign.padStart(3))} ${paint('bold', label)}: ${paint(style, words)}`,
    ...indent([...was, ...recorded, ...renderChanges(changes, paint)], 6),
  ];
}

/** Drift and planned changes look alike, so a plan that follows drift gets a heading. */
export function renderDriftAndPlan(drift: Drift[] | undefined, plan: PlannedEvent[], paint: Paint): string[] {
  const [found, planned] = [renderDrift(drift, paint), renderPlan(plan, paint)];
  return [
    ...found,
    ...(found.length > 0 && planned.length > 0 ? ['', paint('bold', 'Planned changes:')] : []),
    ...planned,
  ];
}

function renderDrift(drift: Drift[] | undefined, paint: Paint): string[] {
  const { shown, remark } = siftDrift(drift);
  return [
    ...(shown.length > 0 ? [paint('bold', 'Drift:'), ...shown.flatMap((each) => renderOneDrift(each, paint))] : []),
    ...(remark ? [paint('dim', remark)] : []),
  ];
}

/** The last line of a refresh, or of its preview. */
export function renderDriftCounts(pass: Pass, { update, delete: deleted, same }: Counts, paint: Paint): string {
  const [changed, gone] = pass === 'plan' ? ['changed', 'reported gone'] : ['updated', 'removed'];
  const parts = [update && paint('yellow', `${update} ${changed}`), deleted && paint('red', `${deleted} ${gone}`)];
  const found = parts.some(Boolean) ? parts : ['no drift'];
  const title = pass === 'plan' ? 'Resources:' : 'State:';
  return `${paint('bold', title)} ${[...found, same && `${same} unchanged`].filter(Boolean).join(', ')}`;
}
