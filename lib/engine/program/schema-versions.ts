// A Terraform provider can upgrade a stored state or identity, but cannot read one whose schema version is newer than
// its own. It would say so only when a step reached that resource, after other steps had made their changes. So the
// phase `describe` compares the versions for the whole state.
import { z } from 'zod';
import { plural } from '../../display/text.ts';
import type { Deployment, Resource } from '../../model/checkpoint.ts';
import { displayUrn, isTerraformPackage, localPackageName, packageOf, providerType } from '../../model/names.ts';
import { type Pin, statePluginOf } from '../../model/pins.ts';
import type { SchemaVersions } from '../../model/schemas.ts';
import { own, reveal } from '../../model/values.ts';
import { isManaged } from '../../state/records.ts';
import type { Refusal } from '../pass.ts';

const MAX_LISTED = 5;

/** The part of `outputs.__meta` that matters here. lib/providers/terraform/state.ts writes it. */
const MetaSchema = z.object({ schemaVersion: z.int(), identity: z.object({ version: z.int().optional() }).optional() });

/** Returns undefined for a record with no readable `__meta`. The step that uses the record reports a damaged one. */
function versionsOf({ outputs }: Resource): SchemaVersions | undefined {
  const text = reveal(outputs?.__meta ?? null);
  if (typeof text !== 'string') return undefined;
  try {
    const { schemaVersion, identity } = MetaSchema.parse(JSON.parse(text));
    return { state: schemaVersion, identity: identity?.version ?? 0 };
  } catch {
    return undefined;
  }
}

function recordsOf(base: Deployment, packageName: string): Resource[] {
  if (!isTerraformPackage(packageName)) return [];
  return base.resources.filter(
    (each) => isManaged(each) && !each.pendingReplacement && packageOf(each.type) === packageName,
  );
}

/** The types whose schema versions a worker must report for this package. */
export const storedTypesOf = (base: Deployment, packageName: string): string[] => [
  ...new Set(recordsOf(base, packageName).map(({ type }) => type)),
];

/** `readable` holds the pinned provider's schema versions, by type. */
export function refuseNewerSchemas(
  base: Deployment,
  pin: Pin,
  readable: Record<string, SchemaVersions>,
): Refusal | undefined {
  const lines = recordsOf(base, pin.package).flatMap((record) => {
    const [stored, limit] = [versionsOf(record), own(readable, record.type)];
    if (!stored || !limit) return [];
    const part = (['state', 'identity'] as const).find((each) => stored[each] > limit[each]);
    if (!part) return [];
    return `The ${part} of ${displayUrn(record.urn)} has schema version ${stored[part]}, and ${pin.version} reads up to ${limit[part]}.`;
  });
  if (lines.length === 0) return undefined;
  const writer = base.resources
    .filter(({ type }) => type === providerType(pin.package))
    .map(({ inputs = {} }) => statePluginOf(pin.package, inputs).version)
    .find((version) => version !== undefined && version !== pin.version);
  const more = lines.length > MAX_LISTED ? [`There are ${lines.length - MAX_LISTED} more.`] : [];
  const remedy = `Nothing was changed. Allow ${writer ? `${writer}, which wrote the state,` : 'a newer version'} in the program, and pin it with \`updraft plugin install --upgrade\`.`;
  return {
    summary: `${localPackageName(pin.package)} ${pin.version} is too old for ${plural(lines.length, 'resource')} in the state`,
    detail: [...lines.slice(0, MAX_LISTED), ...more, remedy].join('\n'),
  };
}
