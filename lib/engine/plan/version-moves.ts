// Tells of the resources that another version of their Pulumi plugin takes over. Nothing else in a plan shows that, since
// default providers come and go unseen.
import type { Resource } from '../../model/checkpoint.ts';
import { packageOf } from '../../model/names.ts';
import { hasVersions, pluginChoiceOf } from '../../model/pins.ts';
import { settingChanges } from '../../state/provider-changes.ts';
import { isOlderVersion } from '../../state/provider-versions.ts';
import { configOfProvider, isDefaultProvider, isManaged } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';

/** Call it once, at the end of a pass. It returns whether any resource has moved. */
export function showVersionMoves(pass: PassContext): boolean {
  const { inventory, tables } = pass;
  const moves = new Map<string, { before: Resource; after: Resource; count: number }>();
  for (const [, { resource, from }] of tables.added.entries()) {
    const old = inventory.original(from);
    if (!old || !isManaged(resource) || !hasVersions(packageOf(resource.type))) continue;
    const before = inventory.original(inventory.providerSlot(old));
    const after = inventory.providerRecord(resource.provider);
    if (!before || !after || before.type !== after.type) continue;
    const key = `${old.provider} ${resource.provider}`;
    moves.set(key, { before, after, count: (moves.get(key)?.count ?? 0) + 1 });
  }
  return [...moves.values()].filter(({ before, after, count }) => show(pass, before, after, count)).length > 0;
}

/** The record of a parameterised package's explicit provider does not tell the package's version. */
function versionOf({ urn, inputs }: Resource): string | undefined {
  const { version, base } = pluginChoiceOf(inputs);
  return base && !isDefaultProvider(urn) ? undefined : version;
}

function show(pass: PassContext, before: Resource, after: Resource, count: number): boolean {
  const name = packageOf(after.type);
  const [from, to] = [before, after].map(versionOf);
  if (from === undefined || to === undefined || from === to) return false;
  const areDefaults = [before, after].every(({ urn }) => isDefaultProvider(urn));
  const settings = areDefaults ? settingChanges(name, configOfProvider(before), configOfProvider(after)) : [];
  if (settings.some(({ kind }) => kind === 'place')) pass.setStatus({ redirected: true });
  const subject = count === 1 ? '1 resource goes' : `${count} resources go`;
  if (isOlderVersion(to, from) && pass.pinOf(name)?.artifact.kind === 'store') {
    const detail = 'That is what the program asks for. An older version may not understand all that a newer one wrote.';
    pass.report({ severity: 'warning', summary: `${subject} back from ${name} ${from} to ${to}`, detail });
  } else if (before.id !== after.id) {
    pass.report({ severity: 'info', summary: `${subject} from ${name} ${from} to ${to}`, urn: pass.root });
  }
  return true;
}
