// What has changed outside updraft, as far as a run shows it.

import type { Counts, Drift, Pass } from '../../model/events.ts';
import { renderChanges } from '../changes.ts';
import { DRIFT_WORDS, siftDrift } from '../steps.ts';
import { type Planned, resourceLabel } from './events.ts';
import { ACTION_MARKS, describePrevious, renderPlan } from './plan.ts';
import { indent, oneLine, type Paint } from './text.ts';

export { siftDrift };

export function renderOneDrift({ urn, previousUrn, deposed, action, changes }: Drift, paint: Paint): string[] {
  const { sign, style } = ACTION_MARKS[action];
  const label = resourceLabel(urn);
  const words = deposed ? `a deposed copy ${DRIFT_WORDS[action]}` : DRIFT_WORDS[action];
  const was = previousUrn ? [paint('dim', `# was ${oneLine(describePrevious(previousUrn, label))}`)] : [];
  return [
    `${paint(style, sign.padStart(3))} ${paint('bold', label)}: ${paint(style, words)}`,
    ...indent([...was, ...renderChanges(changes, paint)], 6),
  ];
}

/** The two look alike, so a plan that follows drift gets a heading. */
export function renderDriftAndPlan(drift: Drift[] | undefined, plan: Planned[], paint: Paint): string[] {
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
  const [changed, gone] = pass === 'plan' ? ['changed', 'deleted'] : ['updated', 'removed'];
  const parts = [update && paint('yellow', `${update} ${changed}`), deleted && paint('red', `${deleted} ${gone}`)];
  const found = parts.some(Boolean) ? parts : ['no drift'];
  const title = pass === 'plan' ? 'Resources:' : 'State:';
  return `${paint('bold', title)} ${[...found, same && `${same} unchanged`].filter(Boolean).join(', ')}`;
}
