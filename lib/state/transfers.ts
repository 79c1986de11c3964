// What an import must check in a state, and what an export must add to one.
import type { Deployment } from '../model/checkpoint.ts';
import { parseUrn, type StackName } from '../model/names.ts';

/** The stacks other than `name` that the state's resources belong to. A URN has no org, so `name`'s org is assumed. */
export function otherStacksIn({ resources, pending_operations }: Deployment, name: StackName): StackName[] {
  const found = new Map<string, StackName>();
  for (const { urn } of [...resources, ...pending_operations.map(({ resource }) => resource)]) {
    const { project, stack } = parseUrn(urn);
    if (project !== name.project || stack !== name.stack)
      found.set(`${project}::${stack}`, { ...name, project, stack });
  }
  return [...found.values()];
}

/** The secrets provider that tells the stock pulumi CLI to have this service decrypt a state's secrets. */
export function serviceSecretsProvider(url: string, name: StackName): NonNullable<Deployment['secrets_providers']> {
  return { type: 'service', state: { url, owner: name.org, project: name.project, stack: name.stack } };
}
