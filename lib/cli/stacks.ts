// A stack's checkpoint as the service hands it out: whole, with its secrets still encrypted.

import { stackPath } from '../client/api.ts';
import type { Client } from '../client/client.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { formatStackName, parseUrn, STACK_TYPE, type StackName } from '../model/names.ts';
import { ExportAnswerSchema } from '../model/transfers.ts';
import type { ValueMap } from '../model/values.ts';

export { resourcesInDoubt } from '../model/checkpoint.ts';

/** `latest` includes what a run in progress has done so far. A number is a past version. */
export type Which = 'committed' | 'latest' | number;

export async function fetchExport(
  client: Client,
  stack: StackName,
  which: Which,
): Promise<{ deployment: Deployment; leavesOutRun?: string }> {
  const query = typeof which === 'number' ? `version=${which}` : `committed=${which === 'committed'}`;
  const { url, leavesOutRun } = await client.get(`${stackPath(stack)}/export?stored=true&${query}`, ExportAnswerSchema);
  const [bytes, { CheckpointFault, decodeCheckpoint }] = await Promise.all([
    client.downloadBytes(url),
    import('../state/checkpoint-file.ts'),
  ]);
  try {
    return { deployment: decodeCheckpoint(bytes), leavesOutRun };
  } catch (error) {
    if (!(error instanceof CheckpointFault)) throw error;
    throw new UserError(
      `The checkpoint of ${formatStackName(stack)} ${error.message}`,
      'If a later release wrote it, upgrade the CLI. Otherwise export an earlier --version, and import that.',
    );
  }
}

export async function fetchDeployment(client: Client, stack: StackName, which: Which): Promise<Deployment> {
  return (await fetchExport(client, stack, which)).deployment;
}

export function sealedOutputs({ resources }: Deployment): ValueMap {
  return resources.find(({ urn }) => parseUrn(urn).qualifiedType === STACK_TYPE)?.outputs ?? {};
}
