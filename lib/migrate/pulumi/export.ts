import { visible } from '../../display/text.ts';
import { toExactJson } from '../../encoding/exact-json.ts';
import { DEPLOYMENT_VERSION, type Deployment } from '../../model/checkpoint.ts';
import { MAX_STATE_PIECE_BYTES } from '../../model/limits.ts';
import type { StackName } from '../../model/names.ts';
import { newPassphraseSalt } from '../../secrets/passphrase.ts';
import { sealedSecretsIn } from '../../secrets/stored-secrets.ts';
import { checkpointText } from '../../state/checkpoint-file.ts';
import { serviceSecretsProvider } from '../../state/transfers.ts';

const INDENT = 2;

const MAX_INDENTATION = 4 * MAX_STATE_PIECE_BYTES;

/**
 * The secrets provider that an export names. Pulumi opens that provider before it reads anything else, which may fail,
 * so a state without secrets is not given one.
 */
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

/** An upper bound on the characters that indenting adds, which grow with the square of a value's depth. */
function indentationOf(value: unknown, depth = 0): number {
  const line = INDENT * depth + ': '.length;
  if (typeof value !== 'object' || value === null) return line;
  return Object.values(value).reduce((sum: number, child) => sum + indentationOf(child, depth + 1), 2 * line);
}

/**
 * Returns the export's text in pieces. A small state is indented. A big one gets one line for each resource, because
 * indenting could take it past the size that an import accepts.
 */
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
