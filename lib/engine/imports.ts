// `updraft import`: adopts a live resource that no program declares yet.

import type { Goal } from '../model/goal.ts';
import { displayType, displayUrn, makeUrn, packageOf } from '../model/names.ts';
import type { RunWork } from '../model/runs.ts';
import { own } from '../model/values.ts';
import { buildRecord } from '../state/records.ts';
import { type Delivery, reportDelivery } from './dispatch.ts';
import { addRoot } from './outputs.ts';
import type { Parts } from './parts.ts';
import { readingPool } from './pools.ts';
import { defaultProviderUrn, referenceTo } from './providers.ts';
import type { Scope } from './scope.ts';

type ImportWork = Extract<RunWork, { kind: 'import' }>;

/** Brings up the root and the default provider, which the state may not have yet. */
export function prepareImport({ scope, registry }: Parts, work: ImportWork): void {
  const lookup = own(scope.tables.packages.get(packageOf(work.type))?.resources, work.type);
  if (!lookup || 'similar' in lookup) {
    const similar = lookup?.similar.map((token) => JSON.stringify(displayType(token))).join(' or ');
    const remedy = similar ? `Did you mean ${similar}?` : 'Check its spelling, and which version is pinned.';
    scope.fail(undefined, `The pinned plugin has no type ${JSON.stringify(displayType(work.type))}`, remedy);
    return;
  }
  addRoot(scope);
  registry.withProvider(work.type, undefined, () => undefined);
}

export function beginImport({ scope, dispatcher }: Parts, work: ImportWork): void {
  const packageName = packageOf(work.type);
  const lookup = own(scope.tables.packages.get(packageName)?.resources, work.type);
  const provider = referenceTo(scope, defaultProviderUrn(scope, packageName));
  if (!lookup || 'similar' in lookup || !provider) return;
  const type = lookup.found.token;
  const urn = makeUrn(scope.inputs.stack, type, work.name);
  if (scope.inventory.liveSlot(urn) !== undefined || scope.inventory.doubt(urn)) {
    scope.fail(undefined, `The state has a ${displayUrn(urn)} already`, 'Import this one under another name.');
    return;
  }
  const step = { kind: 'find', urn, type, id: work.id, hints: {}, toDeclare: true } as const;
  dispatcher.enqueue({
    step,
    owner: { kind: 'edit' },
    pool: readingPool(scope.inputs.pools, type),
    package: packageName,
    provider,
  });
}

export function receiveImport(scope: Scope, work: ImportWork, delivery: Delivery): void {
  const { step, provider } = delivery.row;
  const { outcome } = delivery;
  if (step.kind !== 'find') return;
  const { urn, type } = step;
  reportDelivery(scope, delivery, urn);
  if (outcome.status === 'gone')
    scope.fail(urn, 'No resource has that id', 'Check the id, and the region or account of its provider.');
  if (outcome.status !== 'found') return;
  const { state } = outcome;
  const twin = scope.inventory.recordOf({ type, provider }, state);
  if (twin) {
    scope.fail(
      urn,
      `That id belongs to ${displayUrn(twin.urn)}, which is in the state`,
      'To rename that one, give it an alias.',
    );
    return;
  }
  const options = { protect: work.protect };
  const goal: Goal = {
    urn,
    type,
    custom: true,
    inputs: state.inputs,
    dependencies: [],
    propertyDependencies: {},
    options,
  };
  scope.inventory.add(buildRecord({ goal, state, root: scope.root, provider, modifiedAtMs: scope.nowMs }));
  scope.count('import');
}
