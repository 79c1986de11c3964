import { visible } from '../../display/text.ts';
import { toExactJson } from '../../encoding/exact-json.ts';
import { DEPLOYMENT_VERSION, type Deployment } from '../../model/checkpoint.ts';
import { MAX_STATE_PIECE_BYTES } from '../../model/limits.ts';
import type { StackName } from '../../model/names.ts';
import { newPassphraseSalt } from '../../secrets/passphrase.ts';
import { sealedSecretsIn } from '../../secrets/sealed.ts';
import { checkpointText } from '../../state/checkpoint-file.ts';
import { serviceSecretsProvider } from '../../state/transfers.ts';

const INDENT = 2;

const MAX_INDENTATION = 4 * MAX_STATE_PIECE_BYTES;

/** Pulumi opens the provider that a state names before it reads anything, so one with no secrets names none. */
export function providerToName(
  serviceUrl: string,
  stack: StackName,
  sealed: Deployment,
  passphrase?: string,
): Deployment['secrets_providers'] {
  if (sealed.secrets_providers || sealedSecretsIn(sealed).length === 0) return sealed.secrets_providers;
  if (passphrase !== undefined) return { type: 'passphrase', state: { salt: newPassphraseSalt(passphrase) } };
  return serviceSecretsProvider(serviceUrl, stack);
}

/** At least what indenting adds. It grows with the square of a value's depth. */
function indentationOf(value: unknown, depth = 0): number {
  const line = INDENT * depth + ': '.length;
  if (typeof value !== 'object' || value === null) return line;
  return Object.values(value).reduce((sum: number, child) => sum + indentationOf(child, depth + 1), 2 * line);
}

/** A big state gets one line for each resource: indented, it could pass the size that an import reads. */
export function exportText(state: Deployment): string[] {
  const { envelope: imported, manifest, secrets_providers, resources, ...rest } = state;
  const deployment = { manifest, secrets_providers, resources, ...rest };
  const envelope = { version: DEPLOYMENT_VERSION, ...imported };
  const pieces = [...checkpointText(envelope, deployment), '}}'];
  const isSmall =
    pieces.reduce((length, piece) => length + piece.length, 0) <= MAX_STATE_PIECE_BYTES &&
    indentationOf(deployment, 1) <= MAX_INDENTATION;
  return [...(isSmall ? [toExactJson({ ...envelope, deployment }, INDENT)] : pieces), '\n'].map(visible);
}
