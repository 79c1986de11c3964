// The events of a run, by name.
import type { Diagnostic } from '../../model/diagnostics.ts';
import { displayUrn } from '../../model/names.ts';
import type { Planned, Summary } from '../steps.ts';
import { compareText, oneLine, visible } from './text.ts';

export {
  type CallEvent,
  type InDoubt,
  type Planned,
  type PluginUsed,
  type Started,
  type Summary,
  sortPlan,
} from '../steps.ts';

/** All that a preview which succeeded has to show. */
export type PlanReport = Pick<Summary, 'counts' | 'records' | 'outputs' | 'drift'> & { changes: Planned[] };

export const resourceLabel = (urn: string): string => oneLine(visible(displayUrn(urn)));

/** By resource. Those about one resource, or about none, keep their order. */
export function sortDiagnostics(diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.toSorted((a, b) => compareText(a.urn ?? '', b.urn ?? ''));
}
