// `updraft import` adopts a live resource that no program declares yet. The `import` option is in resource/reads.ts.
import assert from 'node:assert';
import type { Goal } from '../../model/goal.ts';
import { displayType, displayUrn, makeUrn, packageOf } from '../../model/names.ts';
import type { RunWork } from '../../model/runs.ts';
import type { PackageDescription } from '../../model/schemas.ts';
import { own } from '../../model/values.ts';
import { buildRecord } from '../../state/records.ts';
import type { Parts } from '../parts.ts';
import type { PassContext } from '../pass.ts';
import { defaultProviderUrn } from '../resource/default-providers.ts';
import { referenceTo } from '../resource/providers.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';

type ImportWork = Extract<RunWork, { kind: 'import' }>;

const lookUpType = ({ tables }: PassContext, type: string): PackageDescription['resources'][string] | undefined =>
  own(tables.packages.get(packageOf(type))?.resources, type);

/** Brings up the root and the default provider, which the state may not have yet. */
export function prepareImport({ pass, outputs, registration }: Parts, { type }: ImportWork): void {
  const lookup = lookUpType(pass, type);
  if (!lookup || 'similar' in lookup) {
    const similar = lookup?.similar.map((token) => JSON.stringify(displayType(token))).join(' or ');
    const detail = similar ? `Did you mean ${similar}?` : 'Check its spelling, and which version is pinned.';
    return pass.fail({ summary: `The pinned plugin has no type ${JSON.stringify(displayType(type))}`, detail });
  }
  outputs.addRoot();
  registration.lookUpProvider(type, undefined);
}

export function beginImport({ pass, steps }: Parts, work: ImportWork): void {
  const lookup = lookUpType(pass, work.type);
  const provider = referenceTo(pass, defaultProviderUrn(pass, packageOf(work.type)));
  // The phase before this one has reported why.
  if (!lookup || 'similar' in lookup || !provider) return;
  const type = lookup.found.token;
  const urn = makeUrn(pass.inputs.stack, type, work.name);
  if (pass.inventory.liveSlot(urn) !== undefined || pass.inventory.doubt(urn))
    return pass.fail({
      summary: `The state has a ${displayUrn(urn)} already`,
      detail: 'Import this one under another name.',
    });
  steps.sendQuery(
    { kind: 'edit' },
    { type, provider },
    { kind: 'find', urn, type, id: work.id, hints: {}, toDeclare: true },
  );
}

export function receiveImport(pass: PassContext, { protect }: ImportWork, delivery: Delivery): void {
  const { outcome, row } = delivery;
  const { step, provider } = row;
  assert(step.kind === 'find');
  const { urn, type } = step;
  reportDelivery(pass, delivery, urn);
  if (outcome.status === 'gone')
    pass.fail({
      urn,
      summary: 'No resource has that id',
      detail: 'Check the id, and the region or account of its provider.',
    });
  if (outcome.status !== 'found') return;
  const { state } = outcome;
  const twin = pass.inventory.recordOf({ type, provider }, state);
  if (twin) {
    const summary = `That id belongs to ${displayUrn(twin.urn)}, which is in the state`;
    return pass.fail({ urn, summary, detail: 'To rename that one, give it an alias.' });
  }
  const goal: Goal = {
    urn,
    type,
    custom: true,
    inputs: state.inputs,
    dependencies: [],
    propertyDependencies: {},
    options: { protect },
  };
  pass.inventory.add(buildRecord({ goal, state, root: pass.root, provider, modifiedAtMs: pass.nowMs }));
  pass.count('import');
}
