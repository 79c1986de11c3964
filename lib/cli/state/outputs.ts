// A stack's outputs, from its committed checkpoint.

import type { Client } from '../../client/client.ts';
import { decryptSecrets, toValues } from '../../client/secrets.ts';
import type { StackName } from '../../model/names.ts';
import type { ValueMap } from '../../model/values.ts';
import { fetchDeployment, sealedOutputs } from '../stacks.ts';

/** Secrets keep their marks. They are empty unless `decrypt` is set, and then only the wanted outputs are opened. */
export async function readOutputs(
  client: Client,
  stack: StackName,
  { decrypt, only }: { decrypt: boolean; only?: string },
): Promise<ValueMap> {
  const deployment = await fetchDeployment(client, stack, 'committed');
  const all = Object.entries(sealedOutputs(deployment));
  const wanted = Object.fromEntries(all.filter(([name]) => only === undefined || name === only));
  return toValues(decrypt ? await decryptSecrets(client, stack, wanted, deployment.secrets_providers) : wanted);
}
