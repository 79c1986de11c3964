// The words for how a run ended, and where it came from.
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Provenance, RunResult } from '../model/runs.ts';
import type { ValueMap } from '../model/values.ts';
import type { Summary } from './steps.ts';
import { compareText, indent } from './text.ts';
import { renderEntries } from './values.ts';

export function outputValues(outputs: Summary['outputs']): ValueMap {
  const kept = Object.entries(outputs).filter(([, { action }]) => action !== 'delete');
  return Object.fromEntries(kept.map(([name, { value }]) => [name, value ?? null]));
}

/** Sorts diagnostics by resource. Those about the same resource, or about none, keep their order. */
export function sortDiagnostics(diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.toSorted((a, b) => compareText(a.urn ?? '', b.urn ?? ''));
}

export function inDoubtDiagnostic(urn: string, inputs: ValueMap): Diagnostic {
  const planned = renderEntries(inputs);
  const detail = planned.length > 0 ? ['It was to be created with:', ...indent(planned, 2)].join('\n') : undefined;
  const summary = 'in doubt: its create was interrupted, and it may or may not exist';
  return { severity: 'warning', urn, summary, detail };
}

const VERDICT_WORDS = { deny: 'denies', needs_approval: 'needs approval', warn: 'warns' } as const;

/** The words go before the policy's message. */
export const describeVerdict = ({ name, verdict }: NonNullable<Diagnostic['policy']>): string =>
  `policy ${name} ${VERDICT_WORDS[verdict]}`;

/** The advice on creates in doubt, which is given once however many there are. */
export function howToResolve(count: number): Diagnostic {
  const [summary, them] = count === 1 ? ['1 create is in doubt', 'it'] : [`${count} creates are in doubt`, 'them all'];
  return { severity: 'warning', summary, detail: `Run \`updraft state resolve\` to look for and settle ${them}.` };
}

/** Says why a run did not succeed. Returns undefined if it succeeded, or if the errors already shown have said why. */
export function resultDiagnostic({ status, message }: RunResult, errorsShown: number): Diagnostic | undefined {
  const error = (summary: string): Diagnostic => ({ severity: 'error', summary });
  switch (status) {
    case 'succeeded':
      return undefined;
    case 'failed':
      return message !== undefined || errorsShown === 0 ? error(message ?? 'The run failed') : undefined;
    case 'refused':
      return error(message ?? 'The stack is busy or frozen');
    case 'cancelled':
      return { severity: 'warning', summary: message ?? 'The run was cancelled. Whatever it finished is recorded.' };
    case 'stale':
      return {
        severity: 'warning',
        summary: `${message ?? 'The stack has changed since the plan was made.'} Nothing was applied.`,
      };
  }
}

const SHORT_COMMIT = 12;

export function describeCommit({ repository, branch, commit, dirty }: NonNullable<Provenance['git']>): string {
  const parts = [commit?.slice(0, SHORT_COMMIT), branch && `on ${branch}`, repository && `of ${repository}`];
  return [...parts, dirty && '(with uncommitted changes)'].filter(Boolean).join(' ');
}
