// What an import must check in a state, and what an export must add to one.
import type { Deployment } from '../model/checkpoint.ts';
import { parseUrn, type StackName } from '../model/names.ts';

/** The stacks other than `name` that the state's resources belong to. URNs hold no org. */
export function otherStacksIn({ resources, pending_operations }: Deployment, name: StackName): StackName[] {
  const found = new Map<string, StackName>();
  for (const { urn } of [...resources, ...pending_operations.map(({ resource }) => resource)]) {
    const { project, stack } = parseUrn(urn);
    if (project !== name.project || stack !== name.stack)
      found.set(`${project}::${stack}`, { ...name, project, stack });
  }
  return [...found.values()];
}

/** How the stock pulumi CLI is told where to have a state's secrets decrypted. */
export function serviceSecretsProvider(url: string, name: StackName): NonNullable<Deployment['secrets_providers']> {
  return { type: 'service', state: { url, owner: name.org, project: name.project, stack: name.stack } };
}
