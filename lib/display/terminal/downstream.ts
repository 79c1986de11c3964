// Renders what a change does to the stacks downstream of it.
import type { Verdict } from '../../model/downstream.ts';
import { formatStackName } from '../../model/names.ts';
import {
  AVERTED_CHANGES,
  type DownstreamReport,
  describeEffect,
  describeRead,
  type Effect,
  gapsIn,
  OWN_CHANGES,
  remarksOn,
  summarize,
} from '../downstream.ts';
import type { PlannedEvent } from '../steps.ts';
import { indent, type Paint, type Style } from '../text.ts';
import { renderDiagnostic } from './diagnostics.ts';
import { renderPlanSteps } from './plan.ts';
import { renderOutputChanges } from './summary.ts';
import { oneLine } from './text.ts';

const STYLES: Partial<Record<Verdict, Style>> = { breaks: 'red', changes: 'yellow', unchanged: 'green' };

export type LinkTo = (runId: string) => string | undefined;

/** Returns the parts of one stack's report separately, each as a headline and its details. */
export function renderEffectItems(effect: Effect, paint: Paint): string[][] {
  const { reads, diagnostics, caused, altered, own, averted, outputs } = effect;
  // The stack's own changes are only named, so that they do not bury those of this change.
  const named = (title: string, steps: PlannedEvent[]): string[] =>
    steps.length === 0 ? [] : [`${title}:`, ...renderPlanSteps(steps, paint).flatMap((lines) => lines.slice(0, 1))];
  const alsoOwn = indent([paint('dim', '# it would change without this change too, but in another way')], 6);
  return [
    ...[...reads.map(describeRead), ...remarksOn(effect)].map((line) => [oneLine(line)]),
    ...diagnostics.map((each) => renderDiagnostic(each, paint).flatMap((line) => line.split('\n'))),
    diagnostics.length > 0 && caused.length > 0 ? [paint('bold', 'Planned changes:')] : [],
    ...renderPlanSteps(caused, paint).map((lines, at) =>
      altered.has(caused[at] as PlannedEvent) ? lines.toSpliced(1, 0, ...alsoOwn) : lines,
    ),
    renderOutputChanges(outputs, paint),
    named(AVERTED_CHANGES, averted),
    named(OWN_CHANGES, own),
  ].filter((item) => item.length > 0);
}

export function renderDownstream(report: DownstreamReport, paint: Paint, linkTo?: LinkTo): string[] {
  const stacks = report.effects.flatMap((effect) => {
    const link = effect.run && linkTo?.(effect.run.id);
    const words = paint(STYLES[effect.verdict] ?? 'dim', describeEffect(effect));
    const body = [...renderEffectItems(effect, paint).flat(), ...(link ? [paint('dim', `View it at ${link}`)] : [])];
    return ['', `${paint('bold', `Downstream stack ${formatStackName(effect.stack)}:`)} ${words}`, ...indent(body, 2)];
  });
  return [...stacks, '', `${paint('bold', 'Downstream:')} ${summarize(report)}`, ...gapsIn(report)];
}
