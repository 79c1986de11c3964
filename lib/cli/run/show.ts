// `updraft show`: a saved plan, with no service and no project.

import { planJson } from '../../display/json/plan.ts';
import { renderDriftAndPlan } from '../../display/terminal/drift.ts';
import { renderMarkdown } from '../../display/terminal/markdown.ts';
import { renderCounts, renderOutputChanges } from '../../display/terminal/summary.ts';
import { formatStackName } from '../../model/names.ts';
import { readPlanFile } from '../commands/deploy/saved-plan.ts';
import type { CliContext } from '../context.ts';
import { Screen } from './screen.ts';

export function showPlan(context: CliContext, file: string, flags: { json?: boolean; markdown?: boolean }): void {
  const { output } = context;
  const { paint } = output;
  const plan = readPlanFile(context, file);
  const stack = formatStackName(plan.stack);
  if (flags.json) output.printJson(planJson({ ...plan, stack }));
  else if (flags.markdown) output.printRendered(renderMarkdown({ stack, plan, diagnostics: [] }));
  else {
    const screen = new Screen(output);
    screen.block([paint('bold', `Plan for ${stack}`) + paint('dim', ` (run ${plan.run})`)]);
    screen.block(renderDriftAndPlan(plan.drift, plan.changes, paint));
    screen.block(renderOutputChanges(plan.outputs, paint));
    screen.print([renderCounts('plan', plan.counts, paint, plan)]);
  }
}
