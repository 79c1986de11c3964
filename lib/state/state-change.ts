// Words a change that is made to the state alone as a plan, so that policies can judge it. Policies cannot see a resource
// once it has left the state, so that counts as its delete, and a resource that comes into the state counts as created.

import type { Deployment, Resource } from '../model/checkpoint.ts';
import type { PlannedEvent } from '../model/events.ts';
import { pickOptions, RECORDED_OPTIONS } from '../model/options.ts';
import type { JudgedPlan } from '../model/plan-base.ts';
import { mapValues, mask, sameValue, type ValueMap } from '../model/values.ts';
import { diffProperties, maskBothSides } from './diff.ts';
import { planBaseOf, valuesOfRecord } from './plan-base.ts';
import { isManaged } from './records.ts';

const existing = ({ resources }: Deployment): Resource[] =>
  resources.filter((each) => isManaged(each) && !each.pendingReplacement);

/** A secret counts by its place alone, since the same one is encrypted differently each time. */
const valuesOf = (record: Resource | undefined): ValueMap => (record ? mapValues(valuesOfRecord(record), mask) : {});
const optionsOf = (record: Resource | undefined): ValueMap =>
  record ? mapValues(pickOptions(record, RECORDED_OPTIONS) as ValueMap, mask) : {};

function changeOf(old: Resource | undefined, record: Resource | undefined): PlannedEvent[] {
  const { urn, delete: deposed } = (record ?? old) as Resource;
  const whole = maskBothSides(valuesOf(old), valuesOf(record));
  const options = record ? diffProperties(optionsOf(old), optionsOf(record)) : [];
  const previousUrn = old && old.urn !== urn ? old.urn : undefined;
  const isSame = sameValue(whole.before, whole.after) && options.length === 0;
  const kept = old?.id === record?.id ? (isSame ? 'move' : 'update') : 'replace';
  const action = old ? (record ? kept : 'delete') : 'create';
  if (action === 'move' && !previousUrn) return [];
  const rest = { previousUrn, deposed, whole, options: options.length > 0 ? options : undefined };
  return [{ type: 'planned', atMs: 0, urn, action, changes: [], stateOnly: true, deleteFirst: true, ...rest }];
}

/** A record is matched by its URN, or else, as after a rename, by its type and id. */
const MATCHES: ((record: Resource) => string)[] = [
  ({ urn, id, delete: deposed }) => JSON.stringify([urn, Boolean(deposed), deposed ? id : '']),
  ({ type, id, delete: deposed }) => JSON.stringify([type, id, Boolean(deposed)]),
];

export function stateChangeAsPlan(before: Deployment, after: Deployment): JudgedPlan {
  const [olds, news] = [new Set(existing(before)), new Set(existing(after))];
  const changes: PlannedEvent[] = [];
  for (const keyOf of MATCHES) {
    const byKey = new Map([...olds].map((old) => [keyOf(old), old]));
    for (const record of news) {
      const old = byKey.get(keyOf(record));
      if (!old || !olds.delete(old)) continue;
      news.delete(record);
      changes.push(...changeOf(old, record));
    }
  }
  for (const old of olds) changes.push(...changeOf(old, undefined));
  for (const record of news) changes.push(...changeOf(undefined, record));
  return { changes, outputs: {}, base: planBaseOf(before, []) };
}
