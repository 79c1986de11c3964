// `updraft stack export`: prints or saves a stack's state, in the form that `pulumi stack import` takes or in Terraform's.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { saveFile } from '../../../disk/files.ts';
import { exportText, providerToName } from '../../../migrate/pulumi/export.ts';
import type { Deployment } from '../../../model/checkpoint.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, hasAddress } from '../../../model/names.ts';
import { toValues } from '../../../secrets/stored-secrets.ts';
import type { CliContext } from '../../context.ts';
import { passphraseIn } from '../../input.ts';
import { decryptSecrets, fetchExport } from '../../stacks.ts';

export interface ExportFlags {
  format?: 'pulumi' | 'terraform';
  file?: string;
  version?: number;
  showSecrets?: boolean;
}

export async function exportState(context: CliContext, flags: ExportFlags): Promise<void> {
  const [{ output }, { format, file, version, showSecrets }] = [context, flags];
  if (format === 'terraform' && !showSecrets)
    throw new UserError('A Terraform state holds its secrets in clear', 'To export one, pass --show-secrets too.');
  const client = await context.client();
  const { name, version: latest } = await client.stack(await context.stack());
  const { deployment, leavesOutRun } = await fetchExport(client, name, version ?? 'latest');
  if (format === 'terraform') {
    const { queue } = await client.stack(name);
    if (version === undefined && queue[0]) {
      const remedy = 'Export it when the run has ended, or give --version for a state that is complete.';
      throw new UserError(
        `Run ${queue[0].id} is changing the stack, so a Terraform state of it would be incomplete`,
        remedy,
      );
    }
    await decryptSecrets(client, name, deployment, deployment.secrets_providers);
    const { exportTerraformState } = await import('../../../migrate/terraform/export.ts');
    const resources = deployment.resources.map((each) => ({ ...each, outputs: toValues(each.outputs ?? {}) }));
    const stack = { name: formatStackName(name), version: version ?? latest };
    return writeText(context, [exportTerraformState({ ...deployment, resources }, stack)], flags);
  }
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
  // Pulumi cannot run an HCL program, so nobody takes its state there.
  const isHcl = state.resources.some(({ urn }) => hasAddress(urn));
  if (flags.showSecrets && !isHcl && state.secrets_providers?.type === 'service')
    context.output.note(
      'To import this into a self-managed Pulumi backend, export it with PULUMI_CONFIG_PASSPHRASE set.',
    );
  writeText(context, exportText(state), flags);
}

function writeText(context: CliContext, text: string[], { file, showSecrets }: ExportFlags): void {
  if (file === undefined) {
    for (const piece of text) context.output.stdout.write(piece);
    return;
  }
  const path = resolve(context.cwd, file);
  // A new file, or one that will hold secrets in clear, is readable by its owner alone. Any other file keeps its mode.
  saveFile(path, text, showSecrets || !existsSync(path) ? 0o600 : undefined);
}
