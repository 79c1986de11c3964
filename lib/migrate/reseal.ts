// Encrypts an imported state's secrets with the stack's own key before the state is uploaded, so that no secret reaches
// storage in clear.
import assert from 'node:assert';
import { z } from 'zod';
import { ApiError } from '../client/calls.ts';
import type { Client } from '../client/client.ts';
import { encryptTexts, openWithService } from '../client/secrets.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { MAX_STATE_SECRET_BYTES, megabytes } from '../model/limits.ts';
import { displayUrn, formatStackName, isSameStack, NameSchema, type StackName } from '../model/names.ts';
import { mayBeOurs } from '../secrets/cipher.ts';
import {
  openWithPassphrase,
  type SealedSecret,
  type StoredSecret,
  sealedSecretsIn,
  setCiphertext,
  storedSecretsIn,
} from '../secrets/stored-secrets.ts';

const ServiceStateSchema = z.object({ owner: NameSchema, project: NameSchema, stack: NameSchema });
const SHOW_SECRETS = 'Run `pulumi stack export --show-secrets | updraft stack import`, or `updraft stack migrate`.';

export interface ResealTools {
  client: Client;
  /** Called only if the state has secrets under a passphrase, since it may ask the user. */
  findPassphrase(): Promise<string>;
  warn(summary: string, detail: string): void;
}

/**
 * If the state names another stack of this service, asks the service to decrypt its secrets as that stack's. Secrets
 * that cannot be opened that way stay as they are, and the import's run checks them. So a stack's own export can be
 * imported again without the right to read secrets, even after a rename or a change of URL.
 */
async function openOtherStack(
  tools: ResealTools,
  target: StackName,
  state: unknown,
  sealed: SealedSecret[],
): Promise<void> {
  const named = ServiceStateSchema.safeParse(state).data;
  const source = named && { org: named.owner, project: named.project, stack: named.stack };
  if (!source || isSameStack(source, target)) return;
  try {
    await openWithService(tools.client, source, sealed);
  } catch (error) {
    if (!(error instanceof ApiError) || ![400, 403, 404].includes(error.status)) throw error;
    if (error.status === 403)
      tools.warn(`This token may not open the secrets of ${formatStackName(source)}`, error.message);
  }
}

async function openSealed(tools: ResealTools, stack: StackName, deployment: Deployment): Promise<void> {
  const sealed = sealedSecretsIn(deployment);
  const provider = deployment.secrets_providers;
  if (sealed.length === 0) return;
  if (provider?.type === 'passphrase') return openWithPassphrase(provider, sealed, await tools.findPassphrase());
  if ((provider?.type ?? 'service') === 'service' && sealed.every(({ ciphertext }) => mayBeOurs(ciphertext)))
    return openOtherStack(tools, stack, provider?.state, sealed);
  const holder = provider
    ? `by Pulumi's ${JSON.stringify(provider.type)} secrets provider`
    : 'and it names no secrets provider';
  throw new UserError(`The state's secrets are encrypted ${holder}, so updraft cannot open them`, SHOW_SECRETS);
}

const isTooLarge = ({ plaintext = '' }: StoredSecret): boolean => Buffer.byteLength(plaintext) > MAX_STATE_SECRET_BYTES;

/** Changes `deployment` in place. */
export async function reseal(tools: ResealTools, stack: StackName, deployment: Deployment): Promise<void> {
  await openSealed(tools, stack, deployment);
  const open = storedSecretsIn(deployment).filter(({ plaintext }) => plaintext !== undefined);
  if (open.some(isTooLarge)) {
    const holder = deployment.resources.find((resource) => storedSecretsIn(resource).some(isTooLarge));
    const whose = holder ? displayUrn(holder.urn) : 'the state';
    throw new UserError(
      `A secret of ${whose} is larger than the limit of ${megabytes(MAX_STATE_SECRET_BYTES)}`,
      'Nothing was changed. Take that resource out of the state first.',
    );
  }
  const texts = open.map(({ plaintext = '' }) => plaintext);
  const ciphertexts = await encryptTexts(tools.client, stack, texts);
  for (const [index, secret] of open.entries()) {
    const ciphertext = ciphertexts[index];
    assert(ciphertext !== undefined);
    setCiphertext(secret, ciphertext);
  }
  delete deployment.secrets_providers;
}
