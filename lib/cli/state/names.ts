// Wherever a URN is taken, a resource's name will do if only one resource has it.
import type { Deployment } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { parseUrn, type Urn } from '../../model/names.ts';
import { resourcesInDoubt } from '../stacks.ts';

export const isUrnOrPattern = (text: string): boolean => text.startsWith('urn:') || text.includes('*');

export function urnsIn(deployment: Deployment): Urn[] {
  return [...deployment.resources, ...resourcesInDoubt(deployment)].map(({ urn }) => urn);
}

export function findUrn(text: string, urns: Urn[]): Urn | undefined {
  const matches = [...new Set(urns.filter((urn) => urn === text || parseUrn(urn).name === text))];
  if (matches.length <= 1) return matches[0];
  throw new UserError(
    `${matches.length} resources are named ${JSON.stringify(text)}`,
    ['Give one of these URNs instead:', ...matches].join('\n  '),
  );
}
