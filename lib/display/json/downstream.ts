// Builds the messages of --json for the stacks downstream of a plan. Each stack's changes lie inside its one message,
// so that a script which counts `planned_change` messages still counts those of the stack that was asked for.
import type { RunInfo } from '../../contract/runs.ts';
import { formatStackName } from '../../model/names.ts';
import { type DownstreamReport, describeEffect, type Effect, hasFailed, summarize } from '../downstream.ts';
import type { PlannedEvent } from '../steps.ts';
import type { LinkTo } from '../terminal/downstream.ts';
import { diagnosticMessage, plannedChange, plannedOutputs } from './messages.ts';
import type { Message } from './schemas.ts';

function stackMessage(effect: Effect, linkTo?: LinkTo): Message {
  const { verdict, reads, caused, altered, own, averted, outputs, diagnostics } = effect;
  const stack = formatStackName(effect.stack);
  const runOf = (run?: RunInfo) =>
    run && { id: run.id, status: run.result?.status ?? 'submitted', url: linkTo?.(run.id) };
  const because = (cause: 'upstream' | 'both' | 'own', step: PlannedEvent) => ({ ...plannedChange(step), cause });
  return {
    ...(verdict === 'breaks' && { '@level': 'error' }),
    '@message': `${stack}: ${describeEffect(effect)}`,
    type: 'downstream_stack',
    downstream: {
      stack,
      verdict,
      skipped: effect.skipped,
      run: runOf(effect.run),
      baseline: runOf(effect.baseline),
      reads: reads.map(({ mayReadAny, ...read }) => ({ ...read, may_read_any: mayReadAny ?? false })),
      unplanned: effect.unplanned,
      unsettled: effect.unsettled ?? false,
      changes: [
        ...caused.map((step) => because(altered.has(step) ? 'both' : 'upstream', step)),
        ...own.map((step) => because('own', step)),
      ],
      averted: averted.map(plannedChange),
      outputs: plannedOutputs(outputs),
      diagnostics: diagnostics
        .map(diagnosticMessage)
        .flatMap((each) => (each.type === 'diagnostic' ? each.diagnostic : [])),
    },
  };
}

export function downstreamMessages(report: DownstreamReport, linkTo?: LinkTo): Message[] {
  const { status, effects, hidden, truncated = false } = report;
  const summary: Message = {
    '@message': `Downstream: ${summarize(report)}`,
    type: 'downstream_summary',
    downstream: { status, failed: hasFailed(report), stacks: effects.length, hidden, truncated },
  };
  return [...effects.map((effect) => stackMessage(effect, linkTo)), summary];
}
