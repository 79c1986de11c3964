// `updraft stack export`: prints or saves a stack's state, in the form that `pulumi stack import` takes.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { saveFile } from '../../../disk/files.ts';
import { exportText, providerToName } from '../../../migrate/pulumi/export.ts';
import type { Deployment } from '../../../model/checkpoint.ts';
import type { CliContext } from '../../context.ts';
import { passphraseIn } from '../../input.ts';
import { decryptSecrets, fetchExport } from '../../stacks.ts';

export interface ExportFlags {
  file?: string;
  version?: number;
  showSecrets?: boolean;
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
    client.url,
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
  // A new file, or one that will hold secrets in clear, is readable by its owner alone. Any other file keeps its mode.
  saveFile(path, text, showSecrets || !existsSync(path) ? 0o600 : undefined);
}
