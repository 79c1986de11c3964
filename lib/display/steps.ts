// The words and signs for what a run plans, finds and does, and names for the types of its events.
import { addressOfUrn, compareAddresses } from '../model/addresses.ts';
import type { Action, Drift, Finding, PropertyChange, RunEvent } from '../model/events.ts';
import { hclProviderName } from '../model/names.ts';
import { compareText, plural, type Style } from './text.ts';

type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;
export type PlannedEvent = EventOf<'planned'>;
type InDoubt = EventOf<'in-doubt'>;
export type PluginUsed = EventOf<'plugin'>;
export type Started = EventOf<'started'>;
export type CallEvent = EventOf<'started' | 'finished' | 'errored'>;
export type Summary = EventOf<'summary'>;

/** Everything that a successful preview has to show. */
export type PlanReport = Pick<Summary, 'counts' | 'records' | 'outputs' | 'drift'> & { changes: PlannedEvent[] };

/** Sorts by address or by URN, with an old copy last, because events arrive in whatever order workers finished. */
export function sortPlan<Step extends Pick<PlannedEvent, 'urn' | 'deposed'>>(plan: Step[]): Step[] {
  const addresses = new Map(plan.map(({ urn }) => [urn, addressOfUrn(urn)]));
  return plan.toSorted((a, b) => {
    const [left, right] = [addresses.get(a.urn), addresses.get(b.urn)];
    const order = left && right ? compareAddresses(left, right) : Number(!left) - Number(!right);
    return order || compareText(a.urn, b.urn) || Number(a.deposed ?? 0) - Number(b.deposed ?? 0);
  });
}

export const ACTION_MARKS: Record<Action, { sign: string; style: Style }> = {
  create: { sign: '+', style: 'green' },
  update: { sign: '~', style: 'yellow' },
  replace: { sign: '+/-', style: 'magenta' },
  delete: { sign: '-', style: 'red' },
  forget: { sign: '.', style: 'cyan' },
  import: { sign: '=', style: 'cyan' },
  move: { sign: '>', style: 'cyan' },
  read: { sign: '<=', style: 'cyan' },
};

const REASONS: Record<NonNullable<PlannedEvent['reason']>, string> = {
  tainted: 'it is tainted; `updraft state untaint` keeps it instead',
  requested: '--replace asks for it',
  triggered: 'its replace_triggered_by names something that changes',
  dependency: 'a resource that it depends on is replaced',
  provider: 'its provider changes',
  interrupted: 'an earlier run broke off its replacement',
  unknown: 'some of its arguments are not known yet',
};

/** The words follow "because". */
export function describeReason({ urn, action, reason }: PlannedEvent): string | undefined {
  if (reason === 'triggered' && !addressOfUrn(urn)) return 'its replacementTrigger changes';
  if (action === 'read' && reason === 'dependency') return 'something that it depends on is going to change';
  return reason && REASONS[reason];
}

const IN_THE_STATE: Partial<Record<Action, string>> = { create: 'add to the state', delete: 'remove from the state' };

export function describeAction(step: PlannedEvent): string {
  const count = (step.provisioners?.delete ?? 0) + (step.provisioners?.create ?? 0);
  return describeChange(step) + (count > 0 ? `, and run ${plural(count, 'provisioner')}` : '');
}

function describeChange({ action, deleteFirst, deposed, stateOnly }: PlannedEvent): string {
  if (stateOnly) return IN_THE_STATE[action] ?? `${action} (only in the state)`;
  if (action === 'replace') {
    return `replace (${deleteFirst ? 'delete the old, then create the new' : 'create the new, then delete the old'})`;
  }
  if (action === 'read') return 'read during the apply';
  if (action === 'forget') return 'forget (it leaves the state and is not deleted)';
  return deposed ? `${action} a deposed copy, which an earlier run left behind` : action;
}

/** A provider of HCL is shown as the program names it, and not by its URN. */
function providerNames({ path, before, after }: PropertyChange): Partial<PropertyChange> {
  const named = (urn: PropertyChange['before']): PropertyChange['before'] =>
    typeof urn === 'string' ? (hclProviderName(urn) ?? urn) : urn;
  return path[0] === 'provider'
    ? { ...(before && { before: named(before) }), ...(after && { after: named(after) }) }
    : {};
}

/**
 * The changes to a resource's options. Their paths start with `options`, as in a program, to set them apart from
 * properties.
 */
export const optionsOf = ({ options = [] }: PlannedEvent): PropertyChange[] =>
  options.map((change) => ({ ...change, ...providerNames(change), path: ['options', ...change.path] }));

export const signOf = ({ action, deleteFirst }: PlannedEvent): string =>
  action === 'replace' && deleteFirst ? '-/+' : ACTION_MARKS[action].sign;

const VERBS = {
  create: { started: 'creating', finished: 'created', errored: 'failed to create' },
  update: { started: 'updating', finished: 'updated', errored: 'failed to update' },
  delete: { started: 'deleting', finished: 'deleted', errored: 'failed to delete' },
} as const;

export const isFailure = (event: CallEvent): boolean => event.type === 'errored' && !event.notRun;

type CallStage = Pick<CallEvent, 'type' | 'operation' | 'replacing'> & { notRun?: boolean; inDoubt?: boolean };

export function describeCall(event: CallStage): string {
  const { type, operation, replacing } = event;
  const half = operation === 'create' ? ' the replacement' : ' the original';
  if (event.type === 'errored' && event.notRun) return 'not run';
  if (event.type === 'errored' && event.inDoubt) return `in doubt: cut off while creating${replacing ? half : ''}`;
  return VERBS[operation][type] + (replacing ? half : '');
}

export interface SiftedDrift {
  shown: Drift[];
  notShown: { attributes: number; deleted: number };
  /** A sentence that counts the drift that is not shown, if there is any. */
  remark?: string;
}

/** A provider may report an object as gone although it exists, as `local` does with a file that has been edited. */
export const DRIFT_WORDS = {
  update: 'has changed',
  delete: 'is reported gone by its provider',
  move: 'has moved, which `updraft up` will record',
};

/** Separates the drift that the run marked as relevant, which is shown, from the rest, which is only counted. */
export function siftDrift(drift: Drift[] = []): SiftedDrift {
  const shown = sortPlan(drift.filter(({ relevant }) => relevant)).map((each) => ({
    ...each,
    changes: each.changes.filter(({ relevant }) => relevant),
  }));
  const attributes = drift.flatMap(({ changes }) => changes.filter(({ relevant }) => !relevant)).length;
  const deleted = drift.filter(({ action, relevant }) => action === 'delete' && !relevant).length;
  const parts = [
    attributes && plural(attributes, 'changed attribute'),
    deleted && `${plural(deleted, 'resource')} reported gone`,
  ];
  const counted = parts.filter(Boolean).join(' and ');
  const remark = counted ? `Drift that leads to no change: ${counted}. \`updraft drift\` shows all.` : undefined;
  return { shown, notShown: { attributes, deleted }, remark };
}

/** A create in doubt, with what the search for its resource found. */
export type DoubtWithFinding = InDoubt & { finding: Finding };

export const FINDINGS: Record<Finding['status'], { words: string; style: Style }> = {
  found: { words: 'found as planned', style: 'green' },
  differs: { words: 'found, but not as planned', style: 'yellow' },
  absent: { words: 'absent', style: 'cyan' },
  unknown: { words: 'unknown', style: 'yellow' },
};
