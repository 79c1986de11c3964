// A plan, as the person who must approve it reads it.

import { renderChanges } from '../changes.ts';
import { ACTION_MARKS, describeAction, optionsOf, REASONS, signOf } from '../steps.ts';
import { type Planned, resourceLabel, sortPlan } from './events.ts';
import { indent, oneLine, type Paint, visible } from './text.ts';

export { ACTION_MARKS };

export const renderPlan = (plan: Planned[], paint: Paint): string[] => renderPlanSteps(sortPlan(plan), paint).flat();

/** The lines of each step, in the order given. */
export function renderPlanSteps(plan: Planned[], paint: Paint): string[][] {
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
      ...(step.reason ? [`because ${REASONS[step.reason]}`] : []),
    ];
    const body = [
      ...remarks.map((remark) => paint('dim', `# ${oneLine(remark)}`)),
      ...renderChanges(step.changes, paint),
      ...renderChanges(optionsOf(step), paint),
    ];
    return [`${paint(style, mark)} ${paint('bold', label)}: ${paint(style, describeAction(step))}`, ...indent(body, 6)];
  });
}

/** A move to another parent changes only the URN. */
export function describePrevious(urn: string, currentLabel: string): string {
  return resourceLabel(urn) === currentLabel ? visible(urn) : resourceLabel(urn);
}
