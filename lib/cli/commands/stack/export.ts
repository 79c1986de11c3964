// `stack export`: a checkpoint in the form that `pulumi stack import` takes.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Client } from '../../../client/client.ts';
import { decryptSecrets, sealedSecretsIn } from '../../../client/secrets.ts';
import { saveFile } from '../../../disk/files.ts';
import { visible } from '../../../display/terminal/text.ts';
import { type Checkpoint, DEPLOYMENT_VERSION, type Deployment } from '../../../model/checkpoint.ts';
import { toExactJson } from '../../../model/exact-json.ts';
import { MAX_STATE_PIECE_BYTES } from '../../../model/limits.ts';
import type { StackName } from '../../../model/names.ts';
import { serviceSecretsProvider } from '../../../model/transfers.ts';
import { newPassphraseSalt } from '../../../secrets/passphrase.ts';
import { checkpointText } from '../../../state/checkpoint-file.ts';
import type { CliContext } from '../../context.ts';
import { fetchExport } from '../../stacks.ts';
import { passphraseIn } from '../../state/passphrase.ts';

export interface ExportFlags {
  file?: string;
  version?: number;
  showSecrets?: boolean;
}

/** Pulumi opens the provider that a state names before it reads anything, so one with no secrets names none. */
export function providerToName(
  client: Pick<Client, 'url'>,
  stack: StackName,
  sealed: Deployment,
  passphrase?: string,
): Deployment['secrets_providers'] {
  if (sealed.secrets_providers || sealedSecretsIn(sealed).length === 0) return sealed.secrets_providers;
  if (passphrase !== undefined) return { type: 'passphrase', state: { salt: newPassphraseSalt(passphrase) } };
  return serviceSecretsProvider(client.url, stack);
}

const INDENT = 2;
const MAX_INDENTATION = 4 * MAX_STATE_PIECE_BYTES;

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

export async function exportState(context: CliContext, { file, version, showSecrets }: ExportFlags): Promise<void> {
  const { output } = context;
  const client = await context.client();
  const { name } = await client.stack(await context.stack());
  const { deployment, leavesOutRun } = await fetchExport(client, name, version ?? 'latest');
  if (leavesOutRun) {
    output.warn(
      `This export leaves out what run ${leavesOutRun} has done so far`,
      'The state is too large for that. Export it again when the run has ended.',
    );
  }
  const secrets_providers = providerToName(
    client,
    name,
    deployment,
    showSecrets ? passphraseIn(context.env) : undefined,
  );
  if (showSecrets) await decryptSecrets(client, name, deployment, deployment.secrets_providers);
  await writeState(context, { ...deployment, secrets_providers }, { file, showSecrets });
}

export async function writeState(context: CliContext, state: Deployment, flags: ExportFlags): Promise<void> {
  const [{ output }, { file, showSecrets }] = [context, flags];
  if (showSecrets && state.secrets_providers?.type === 'service')
    output.note('To import this into a self-managed Pulumi backend, export it with PULUMI_CONFIG_PASSPHRASE set.');
  const text = exportText(state);
  if (file === undefined) {
    for (const piece of text) output.stdout.write(piece);
    return;
  }
  const path = resolve(context.cwd, file);
  // A file that is already there keeps its mode, unless it is to hold secrets.
  saveFile(path, text, showSecrets || !existsSync(path) ? 0o600 : undefined);
}

export interface ExportOptions {
  showSecrets: boolean;
  /** With which the importer is to encrypt secrets that are shown. */
  passphrase?: string;
}

/** @deprecated `exportState` also writes it, and warns of a run that is left out. */
export async function exportStack(client: Client, stack: StackName, options: ExportOptions): Promise<Checkpoint> {
  const { deployment } = await fetchExport(client, stack, 'latest');
  const provider = providerToName(client, stack, deployment, options.showSecrets ? options.passphrase : undefined);
  if (options.showSecrets) await decryptSecrets(client, stack, deployment, deployment.secrets_providers);
  return { version: DEPLOYMENT_VERSION, deployment: { ...deployment, secrets_providers: provider } };
}
