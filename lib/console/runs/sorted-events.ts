// Sorts a run's events into what its page shows.
import { inDoubtDiagnostic } from '../../display/results.ts';
import type { PlannedEvent, PluginUsed, Summary } from '../../display/steps.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Pass, RunEvent } from '../../model/events.ts';

export interface SortedEvents {
  /** The pass that began last. */
  pass?: Pass;
  plan: PlannedEvent[];
  summaries: Partial<Record<Pass, Summary>>;
  plugins: PluginUsed[];
  /** Errors come first. */
  diagnostics: Diagnostic[];
  /** The URNs whose create this run left in doubt. */
  inDoubt: Set<string>;
}

const SEVERITIES = ['error', 'warning', 'info'];

export function sortEvents(events: RunEvent[]): SortedEvents {
  const sorted: SortedEvents = { plan: [], summaries: {}, plugins: [], diagnostics: [], inDoubt: new Set() };
  // Diagnostics are keyed by their content, because the apply pass repeats the warnings of the plan pass.
  const diagnostics = new Map<string, Diagnostic>();
  const note = (diagnostic: Diagnostic): unknown => diagnostics.set(JSON.stringify(diagnostic), diagnostic);
  for (const event of events) {
    if (event.type === 'pass' && event.pass === 'plan') sorted.plan = [];
    if (event.type === 'pass') sorted.pass = event.pass;
    else if (event.type === 'planned') sorted.plan.push(event);
    else if (event.type === 'summary') sorted.summaries[event.pass] = event;
    else if (event.type === 'plugin') sorted.plugins.push(event);
    else if (event.type === 'diagnostic') note(event.diagnostic);
    else if (event.type === 'errored' && event.inDoubt) sorted.inDoubt.add(event.urn);
    else if (event.type === 'in-doubt') note(inDoubtDiagnostic(event.urn, event.inputs));
  }
  const rank = ({ severity }: Diagnostic): number => SEVERITIES.indexOf(severity);
  return { ...sorted, diagnostics: [...diagnostics.values()].sort((left, right) => rank(left) - rank(right)) };
}
