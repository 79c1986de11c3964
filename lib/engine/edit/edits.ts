// The `edit` phase, which is all that a run other than a deployment does. Such a run may change records of the state,
// and changes nothing in the world.
import assert from 'node:assert';
import type { PendingOperation, Resource } from '../../model/checkpoint.ts';
import { displayUrn, type Urn } from '../../model/names.ts';
import type { ResourceState } from '../../model/provider.ts';
import { type Resolution, resolutionsOf } from '../../model/runs.ts';
import { compact } from '../../state/records.ts';
import type { Parts } from '../parts.ts';
import type { PassContext } from '../pass.ts';
import { hasProviderChanged } from '../resource/doubts.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import { judgeSeek } from './findings.ts';
import { beginImport, receiveImport } from './import.ts';

export function beginEdit(parts: Parts): void {
  const { work } = parts.pass.inputs;
  switch (work.kind) {
    case 'validate':
      return parts.requests.validate();
    case 'import':
      return beginImport(parts, work);
    case 'look':
      return parts.findings.seekAll();
    case 'resolve':
      for (const resolution of resolutionsOf(work)) beginResolution(parts, resolution);
      return;
    case 'untaint':
      return untaint(parts.pass, work.urn);
    case 'probe':
      return parts.steps.send({ step: { kind: 'probe' }, owner: { kind: 'edit' }, pool: work.pool });
    default:
      assert.fail(`${work.kind} has no edit phase`);
  }
}

export function receiveEdit({ pass, findings }: Parts, delivery: Delivery): void {
  const { work } = pass.inputs;
  const { step } = delivery.row;
  if (work.kind === 'import') return receiveImport(pass, work, delivery);
  const doubt = 'urn' in step ? pass.inventory.doubt(step.urn) : undefined;
  if (!doubt) reportDelivery(pass, delivery);
  else if (work.kind === 'look') findings.receive(doubt, delivery);
  else if (step.kind === 'find') resolveById(pass, doubt, delivery);
  else resolveBySeek(pass, doubt, delivery);
}

function untaint(pass: PassContext, urn: Urn): void {
  const { inventory } = pass;
  const slot = inventory.liveSlot(urn);
  if (slot !== undefined && inventory.old(slot)?.initErrors?.length) inventory.edit(slot, { initErrors: [] });
  else
    pass.fail({
      summary: `The state has no tainted ${displayUrn(urn)}`,
      detail: '`updraft stack` lists those that are.',
    });
}

/** Settles a create in doubt as a person has decided: it is absent, it is what a look finds, or it has this id. */
function beginResolution({ pass, steps, findings }: Parts, resolution: Resolution): void {
  const { urn } = resolution;
  const doubt = pass.inventory.doubt(urn)?.resource;
  if (!doubt)
    pass.fail({
      summary: `${displayUrn(urn)} is not in doubt`,
      detail: '`updraft stack` lists the resources that are.',
    });
  else if ('absent' in resolution) pass.inventory.setDoubt(urn, null);
  else if ('found' in resolution) findings.seek(doubt);
  else {
    const { type, additionalSecretOutputs: secretOutputs, inputs: planned } = doubt;
    steps.sendQuery({ kind: 'edit' }, doubt, {
      kind: 'find',
      urn,
      type,
      id: resolution.id,
      hints: {},
      secretOutputs,
      planned,
    });
  }
}

function resolveBySeek(pass: PassContext, doubt: PendingOperation, delivery: Delivery): void {
  const { outcome } = delivery;
  const { status, reason = 'Nothing was found.' } = judgeSeek(pass, doubt, delivery);
  if (outcome.status === 'found' && status !== 'unknown') adopt(pass, doubt.resource, outcome.state);
  else if (!pass.stopping) pass.fail({ urn: doubt.resource.urn, summary: 'It is still in doubt', detail: reason });
}

function resolveById(pass: PassContext, doubt: PendingOperation, delivery: Delivery): void {
  const { outcome } = delivery;
  const { urn } = doubt.resource;
  reportDelivery(pass, delivery, urn);
  if (outcome.status === 'gone') {
    const detail = hasProviderChanged(pass, doubt)
      ? 'Check the id, and where its provider points, which may have changed since the create.'
      : 'Check the id, or pass --absent if it was never created.';
    pass.fail({ urn, summary: 'No resource has that id', detail });
  }
  if (outcome.status === 'failed') {
    const detail = 'If its provider cannot import it, delete it by hand and pass --absent.';
    pass.report({ severity: 'warning', summary: 'It is still in doubt', detail, urn });
  }
  if (outcome.status !== 'found') return;
  const twin = pass.inventory.recordOf(doubt.resource, outcome.state);
  if (!twin) return adopt(pass, doubt.resource, outcome.state);
  const summary = `That id belongs to ${displayUrn(twin.urn)}, which is in the state`;
  pass.fail({ urn, summary, detail: 'Give the id of the new resource, or pass --absent.' });
}

function adopt(pass: PassContext, doubt: Resource, { id, outputs }: ResourceState): void {
  const { inventory } = pass;
  inventory.supersede(compact({ ...doubt, id, outputs }), inventory.liveSlot(doubt.urn));
  inventory.setDoubt(doubt.urn, null);
  pass.count('import');
}
