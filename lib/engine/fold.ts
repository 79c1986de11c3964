// Turns a run's ledger into a checkpoint. It is valid after any entry, so it serves an export in mid-run too.
import type { Deployment, PendingOperation, Resource } from '../model/checkpoint.ts';
import { isProviderType, packageOf, providerReference, providerUrnOf, type Urn } from '../model/names.ts';
import { statePluginOf } from '../model/pins.ts';
import type { StateSummary } from '../model/stacks.ts';
import { mapReferences, orderResources } from '../state/order.ts';
import { buildRecord, isBarrier, isManaged, providerIdOf } from '../state/records.ts';
import { stackReferencesIn } from '../state/stack-references.ts';
import { Inventory } from './inventory.ts';
import type { Ledger } from './ledger.ts';
import { ONLY, openTables, type Slot, type Tables } from './tables.ts';

function renamed(resource: Resource, tables: Tables): Resource {
  if (tables.moves.size === 0) return resource;
  const rename = (urn: Urn): Urn => tables.moves.get(urn) ?? urn;
  const { provider } = resource;
  return {
    ...mapReferences(resource, rename),
    urn: rename(resource.urn),
    ...(provider && { provider: providerReference(rename(providerUrnOf(provider)), providerIdOf(provider)) }),
  };
}

/** Creates that have been claimed and have no result yet. */
function createsInFlight(tables: Tables, runId: string, root: Urn): PendingOperation[] {
  return tables.progress.entries().flatMap(([id, { claim }]): PendingOperation[] => {
    const { owner, provider } = tables.steps.require(id);
    if (claim?.operation !== 'create' || owner.kind !== 'task') return [];
    const resource = buildRecord({
      goal: tables.goals.require(owner.urn),
      state: { inputs: claim.inputs },
      root,
      provider,
    });
    return [{ type: 'creating', resource, step: `${runId}/${id}` }];
  });
}

/**
 * A record can use only the old copies that stand before it, and a barrier that is recorded anew stands before them
 * all. So it leaves an old copy of its own in its former place, for as long as that keeps two others in order.
 */
function oldBarriers(inventory: Inventory, tables: Tables): [Slot, Resource][] {
  return tables.added.entries().flatMap(([, { from }]): [Slot, Resource][] => {
    const barrier = inventory.original(from);
    if (from === undefined || !barrier || !isBarrier(barrier)) return [];
    const used = inventory.dependenciesOf(barrier, from).map((slot) => inventory.old(slot));
    const dependencies = [...new Set(used.flatMap((copy) => (copy?.delete ? [copy.urn] : [])))];
    const isNeeded = dependencies.length > 0 && inventory.dependentsOf(from).some((slot) => inventory.old(slot));
    return isNeeded ? [[from, { ...barrier, dependencies, delete: true }]] : [];
  });
}

export function foldLedger(base: Deployment, ledger: Ledger, run: { id: string; root: Urn }): Deployment {
  const tables = openTables(ledger);
  if (tables.status.get(ONLY)?.pass !== 'apply') return { ...base, resources: orderResources(base.resources) };
  const inventory = new Inventory(base, tables);
  // By old place and then by name, never by which step ended first: the same run gives the same checkpoint.
  const place = (from: number | undefined): number => from ?? base.resources.length;
  const added = tables.added
    .entries()
    .sort(([a, left], [b, right]) => place(left.from) - place(right.from) || (a < b ? -1 : 1));
  const remaining = [...inventory.remaining(), ...oldBarriers(inventory, tables)]
    .sort(([a], [b]) => a - b)
    .map(([slot, resource]) => ({ slot, resource: renamed(resource, tables) }));
  const interrupted = remaining.flatMap(({ slot, resource }): PendingOperation[] => {
    const type = inventory.interruption(slot);
    return type ? [{ type, resource }] : [];
  });
  const leavers = new Set(remaining.flatMap(({ resource }) => (resource.delete ? [] : [resource.urn])));
  // Until what has left a barrier is deleted, those that have left with it must still be deleted first.
  const withLeavers = ({ resource, from }: { resource: Resource; from?: number }): Resource => {
    const left = isBarrier(resource) ? inventory.original(from)?.dependencies?.filter((urn) => leavers.has(urn)) : [];
    return left?.length
      ? { ...resource, dependencies: [...new Set([...(resource.dependencies ?? []), ...left])].sort() }
      : resource;
  };
  const doubts = [...inventory.doubts(), ...createsInFlight(tables, run.id, run.root)];
  return {
    ...base,
    resources: orderResources([...added.map(([, row]) => withLeavers(row)), ...remaining.map((row) => row.resource)]),
    pending_operations: [
      ...doubts.map((doubt) => ({ ...doubt, resource: renamed(doubt.resource, tables) })),
      ...added.flatMap(([, { resource, unsure }]): PendingOperation[] =>
        unsure ? [{ type: 'updating', resource }] : [],
      ),
      ...interrupted,
    ],
  };
}

export function summarize(deployment: Deployment, updatedAtMs: number): StateSummary {
  const providers = deployment.resources.filter((resource) => isProviderType(resource.type));
  const plugins = providers.map((provider) => statePluginOf(packageOf(provider.type), provider.inputs ?? {}));
  return {
    updatedAtMs,
    resourceCount: deployment.resources.filter(isManaged).length,
    inDoubtCount: deployment.pending_operations.filter((operation) => operation.type === 'creating').length,
    references: stackReferencesIn(deployment.resources),
    plugins: [...new Map(plugins.map((plugin) => [JSON.stringify(plugin), plugin])).values()],
  };
}
