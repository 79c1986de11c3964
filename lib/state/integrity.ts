// What makes a checkpoint valid, in one place.
import type { Deployment } from '../model/checkpoint.ts';
import { isProviderType, providerReference, type Urn } from '../model/names.ts';
import { containsUnknown } from '../model/values.ts';
import { referencesOf } from './records.ts';

/** The list is empty for a valid deployment. */
export function integrityProblems(deployment: Deployment): string[] {
  const problems: string[] = [];
  const seen = new Set<Urn>();
  const providers = new Set<string>();
  let all: Set<string> | undefined;
  const misplaced = (urn: Urn, used: string): string => {
    all ??= new Set(deployment.resources.flatMap((each) => [each.urn, providerReference(each.urn, each.id ?? '')]));
    return all.has(used)
      ? `${urn} comes before ${used}, which it uses`
      : `${urn} uses ${used}, which is not in the state`;
  };
  for (const resource of deployment.resources) {
    const { urn, provider } = resource;
    if (seen.has(urn) && !resource.delete)
      problems.push(`${urn} comes twice, and the later copy does not await deletion`);
    if (resource.custom && !resource.id) problems.push(`${urn} has no id`);
    if (provider && !providers.has(provider)) problems.push(misplaced(urn, provider));
    for (const used of referencesOf(resource)) if (!seen.has(used)) problems.push(misplaced(urn, used));
    if (containsUnknown([resource.inputs ?? null, resource.outputs ?? null, resource.replacementTrigger ?? null]))
      problems.push(`${urn} holds an unknown value`);
    if (isProviderType(resource.type)) providers.add(providerReference(urn, resource.id ?? ''));
    seen.add(urn);
  }
  for (const { resource } of deployment.pending_operations) {
    if (resource.provider && !providers.has(resource.provider))
      problems.push(`the pending ${resource.urn} has lost its provider`);
  }
  return problems;
}
