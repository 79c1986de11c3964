// Builds the messages of --json. Their types and shapes follow Terraform's machine-readable UI, and a resource that
// has no Terraform address is named by its URN.

import { addressOfUrn, formatAddress } from '../../model/addresses.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Counts, Drift, PropertyChange } from '../../model/events.ts';
import { displayType, displayUrn, hasAddress, localPackageName, packageOf, parseUrn } from '../../model/names.ts';
import { formatPath } from '../../model/paths.ts';
import {
  containsSecret,
  isBigNumber,
  isMap,
  mapValues,
  reveal,
  type Value,
  type ValueMap,
} from '../../model/values.ts';
import { hideBothSides, sortChanges } from '../changes.ts';
import { describeVerdict } from '../results.ts';
import {
  type CallEvent,
  type DoubtWithFinding,
  FINDINGS,
  type PlannedEvent,
  type Summary,
  siftDrift,
} from '../steps.ts';
import { describeProgress, idOf } from '../terminal/progress.ts';
import { wholeSeconds } from '../text.ts';
import { jsonValue } from '../values.ts';
import type { Address, Message, OutputMessage, PlannedChange, Property, Reason } from './schemas.ts';

const UI_VERSION = '1.2';
const CALL_TYPES = { started: 'apply_start', finished: 'apply_complete', errored: 'apply_errored' } as const;

export function envelope(message: Message, atMs: number): object {
  return { '@level': 'info', '@module': 'updraft.ui', '@timestamp': new Date(atMs).toISOString(), ...message };
}

export function versionMessage(version: string): Message {
  return { '@message': `updraft ${version}`, type: 'version', updraft: version, ui: UI_VERSION };
}

const addrOf = (urn: string): string => (hasAddress(urn) ? parseUrn(urn).name : urn);

function address(urn: string): Address {
  const { type, name } = parseUrn(urn);
  const { modules = [], resource } = addressOfUrn(urn) ?? {};
  if (resource) {
    return {
      addr: name,
      urn,
      module: formatAddress({ modules }),
      resource: formatAddress({ modules: [], resource }),
      implied_provider: resource.type.replace(/_.*/s, ''),
      resource_type: resource.type,
      resource_name: resource.name,
      resource_key: resource.key ?? null,
    };
  }
  return {
    addr: urn,
    module: '',
    resource: `${displayType(type)}.${name}`,
    implied_provider: localPackageName(packageOf(type)),
    resource_type: displayType(type),
    resource_name: name,
    resource_key: null,
  };
}

/** Terraform has fewer reasons for a replacement than we do, so the others all become `cannot_update`. */
function terraformReason({ action, reason }: PlannedEvent): Reason | undefined {
  if (action === 'read')
    return reason === 'unknown' ? 'read_because_config_unknown' : 'read_because_dependency_pending';
  if (reason === 'triggered') return 'replace_triggered_by';
  if (reason === 'tainted' || reason === 'requested') return reason;
  return action === 'replace' ? 'cannot_update' : undefined;
}

export function plannedChange(step: PlannedEvent): PlannedChange {
  const { urn, action, previousUrn, changes, deleteFirst, deposed } = step;
  return {
    resource: address(urn),
    previous_resource: previousUrn === undefined ? undefined : address(previousUrn),
    action: action === 'forget' ? 'remove' : action,
    reason: terraformReason(step),
    delete_first: action === 'replace' ? (deleteFirst ?? false) : undefined,
    deposed,
    properties: sortChanges(changes).map(hideBothSides).map(propertyChange),
    options: step.options && sortChanges(step.options).map(propertyChange),
    state_only: step.stateOnly,
  };
}

export function plannedMessage(step: PlannedEvent): Message {
  return {
    '@message': `${addrOf(step.urn)}: Plan to ${step.action}`,
    type: step.unmanaged ? 'planned_record' : 'planned_change',
    change: plannedChange(step),
  };
}

export function driftMessages(drift: Drift[] | undefined): Message[] {
  const { shown, notShown, remark } = siftDrift(drift);
  const messages = shown.map(
    ({ urn, previousUrn, action, deposed, changes }): Message => ({
      '@message': `${addrOf(urn)}: Drift detected (${action})`,
      type: 'resource_drift',
      change: {
        resource: address(urn),
        previous_resource: previousUrn === undefined ? undefined : address(previousUrn),
        action,
        deposed,
        properties: sortChanges(changes).map(hideBothSides).map(propertyChange),
      },
    }),
  );
  return remark ? [...messages, { '@message': remark, type: 'drift_summary', not_shown: notShown }] : messages;
}

export function propertyChange({ path, before, after, forcesReplacement }: PropertyChange): Property {
  return {
    path: formatPath(path),
    before: before === undefined ? undefined : jsonValue(before),
    after: after === undefined ? undefined : jsonValue(after),
    forces_replacement: forcesReplacement ?? false,
  };
}

export function callMessage(event: CallEvent): Message {
  const id = idOf(event);
  return {
    '@message': `${addrOf(event.urn)}: ${describeProgress(event)}`,
    type: CALL_TYPES[event.type],
    hook: {
      resource: address(event.urn),
      action: event.operation,
      ...(id === undefined ? {} : { id_key: 'id' as const, id_value: id }),
      ...(event.type === 'started' ? {} : { elapsed_seconds: wholeSeconds(event.elapsedMs) }),
      in_doubt: event.type === 'errored' ? event.inDoubt : undefined,
      not_run: event.type === 'errored' ? event.notRun : undefined,
    },
  };
}

export function doubtMessage({ urn, inputs, finding }: DoubtWithFinding): Message {
  const { status, by, id, values, changes, reason } = finding;
  return {
    '@message': `${displayUrn(urn)}: ${FINDINGS[status].words}`,
    type: 'in_doubt',
    doubt: {
      resource: address(urn),
      status,
      looked_by: by,
      id: id === undefined ? undefined : String(jsonValue(id)),
      planned: jsonValue(inputs),
      found: values && jsonValue(values),
      properties: changes?.map(propertyChange),
      reason,
    },
  };
}

export function diagnosticMessage({ severity, summary, detail, urn, range, policy }: Diagnostic): Message {
  const position = { line: range?.line ?? 0, column: range?.column ?? 0 };
  const place = range && { filename: range.file, start: position, end: position };
  if (severity === 'info') {
    return { '@message': [urn && addrOf(urn), summary, detail].filter(Boolean).join(': '), type: 'log', range: place };
  }
  return {
    '@level': severity === 'error' ? 'error' : 'warn',
    '@message': `${severity === 'error' ? 'Error' : 'Warning'}: ${policy ? `${describeVerdict(policy)}: ` : ''}${summary}`,
    type: 'diagnostic',
    diagnostic: {
      severity,
      summary,
      detail: detail ?? '',
      address: urn && addrOf(urn),
      policy,
      range: place,
      snippet:
        range?.source === undefined
          ? undefined
          : { context: null, code: range.source, start_line: range.line, values: [] },
    },
  };
}

/** As in Terraform, a replacement counts as one added and one removed. */
export function changeSummaryMessage(operation: 'plan' | 'apply' | 'destroy', counts: Counts): Message {
  const { create = 0, update = 0, replace = 0, delete: deleted = 0, forget = 0, import: imported = 0 } = counts;
  const [add, remove] = [create + replace, deleted + replace];
  return {
    '@message':
      operation === 'plan'
        ? `Plan: ${add} to add, ${update} to change, ${remove} to destroy.`
        : `Resources: ${add} added, ${update} changed, ${remove} destroyed.`,
    type: 'change_summary',
    changes: { add, change: update, import: imported, remove, forget, operation },
  };
}

const outputsOf = (outputs: Record<string, OutputMessage>): Message => ({
  '@message': `Outputs: ${Object.keys(outputs).length}`,
  type: 'outputs',
  outputs,
});

export function plannedOutputs(outputs: Summary['outputs']): Record<string, OutputMessage> {
  return mapValues(outputs, ({ action, value }) => ({
    sensitive: containsSecret(value ?? null),
    action: action === 'same' ? 'noop' : action,
  }));
}

export const plannedOutputsMessage = (outputs: Summary['outputs']): Message => outputsOf(plannedOutputs(outputs));

export function outputsMessage(outputs: ValueMap, showSecrets: boolean): Message {
  return outputsOf(
    mapValues(outputs, (output) => {
      const sensitive = containsSecret(output);
      if (sensitive && !showSecrets) return { sensitive };
      const value = jsonValue(reveal(output));
      return { sensitive, type: terraformType(value), value };
    }),
  );
}

export function terraformType(value: Value): unknown {
  if (Array.isArray(value)) return ['tuple', value.map(terraformType)];
  if (isMap(value)) return ['object', mapValues(value, terraformType)];
  if (typeof value === 'boolean') return 'bool';
  if (isBigNumber(value)) return 'number';
  return typeof value === 'object' ? 'dynamic' : typeof value;
}
