// Runs that change records of the state and nothing in the world.
import type { PendingOperation, Resource } from '../model/checkpoint.ts';
import { displayUrn, packageOf } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import { type Resolution, type RunWork, resolutionsOf } from '../model/runs.ts';
import { compact } from '../state/records.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import { hasProviderChanged } from './doubts.ts';
import { beginLook, judgeSeek, sendSeek } from './findings.ts';
import { readingPool } from './pools.ts';
import type { Scope } from './scope.ts';

export function beginEdit(scope: Scope, dispatcher: Dispatcher, work: RunWork): void {
  const { inventory } = scope;
  if (work.kind === 'probe') dispatcher.enqueue({ step: { kind: 'probe' }, owner: { kind: 'edit' }, pool: work.pool });
  if (work.kind === 'untaint') {
    const slot = inventory.liveSlot(work.urn);
    if (slot !== undefined && inventory.old(slot)?.initErrors?.length) inventory.edit(slot, { initErrors: [] });
    else
      scope.fail(
        undefined,
        `The state has no tainted ${displayUrn(work.urn)}`,
        '`updraft stack` lists those that are.',
      );
  }
  if (work.kind === 'look') beginLook(scope, dispatcher);
  for (const resolution of resolutionsOf(work)) beginResolution(scope, dispatcher, resolution);
}

function beginResolution(scope: Scope, dispatcher: Dispatcher, resolution: Resolution): void {
  const { urn } = resolution;
  const doubt = scope.inventory.doubt(urn)?.resource;
  if (!doubt)
    scope.fail(undefined, `${displayUrn(urn)} is not in doubt`, '`updraft stack` lists the resources that are.');
  else if ('absent' in resolution) scope.tables.doubts.set(urn, null);
  else if ('found' in resolution) sendSeek(scope, dispatcher, doubt);
  else {
    const { type, provider, pool, additionalSecretOutputs: secretOutputs } = doubt;
    dispatcher.enqueue({
      step: { kind: 'find', urn, type, id: resolution.id, hints: {}, secretOutputs, planned: doubt.inputs },
      owner: { kind: 'edit' },
      pool: readingPool(scope.inputs.pools, type, pool),
      package: packageOf(type),
      provider,
    });
  }
}

export function receiveEdit(scope: Scope, work: RunWork, delivery: Delivery): void {
  const { outcome, row } = delivery;
  const doubt = 'urn' in row.step ? scope.inventory.doubt(row.step.urn) : undefined;
  if (!doubt) reportDelivery(scope, delivery);
  else if (row.step.kind === 'find') receiveFind(scope, doubt, delivery);
  else {
    const { urn } = doubt.resource;
    const finding = judgeSeek(scope, doubt, delivery);
    if (work.kind === 'look') scope.tables.findings.set(urn, finding);
    else if (outcome.status === 'found' && finding.status !== 'unknown') adopt(scope, doubt.resource, outcome.state);
    else if (!scope.stopping) scope.fail(urn, 'It is still in doubt', finding.reason ?? 'Nothing was found.');
  }
}

function receiveFind(scope: Scope, doubt: PendingOperation, delivery: Delivery): void {
  const { outcome } = delivery;
  const { urn } = doubt.resource;
  reportDelivery(scope, delivery, urn);
  if (outcome.status === 'gone') {
    const remedy = hasProviderChanged(scope, doubt)
      ? 'Check the id, and where its provider points, which may have changed since the create.'
      : 'Check the id, or pass --absent if it was never created.';
    scope.fail(urn, 'No resource has that id', remedy);
  }
  if (outcome.status === 'failed') {
    const detail = 'If its provider cannot import it, delete it by hand and pass --absent.';
    scope.report({ severity: 'warning', summary: 'It is still in doubt', detail, urn });
  }
  if (outcome.status !== 'found') return;
  const twin = scope.inventory.recordOf(doubt.resource, outcome.state);
  if (!twin) adopt(scope, doubt.resource, outcome.state);
  else
    scope.fail(
      urn,
      `That id belongs to ${displayUrn(twin.urn)}, which is in the state`,
      'Give the id of the new resource, or pass --absent.',
    );
}

function adopt(scope: Scope, doubt: Resource, { id, outputs }: ResourceState): void {
  const { inventory, tables } = scope;
  inventory.supersede(compact({ ...doubt, id, outputs }), inventory.liveSlot(doubt.urn));
  tables.doubts.set(doubt.urn, null);
  scope.count('import');
}
