// `updraft rescue export`: a stack's state, read from the table and the bucket and opened with KMS.

import type { RescueExportFlags } from '../../lib/cli/commands/rescue.ts';
import { writeState } from '../../lib/cli/commands/stack/export.ts';
import type { CliContext } from '../../lib/cli/context.ts';
import { passphraseIn, requirePassphrase } from '../../lib/cli/input.ts';
import { plural } from '../../lib/display/text.ts';
import { providerToName } from '../../lib/migrate/pulumi/export.ts';
import type { Deployment } from '../../lib/model/checkpoint.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { formatStackName, parseStackName } from '../../lib/model/names.ts';
import { currentDeployment } from '../../lib/runs/export.ts';
import { foreignSecretsError } from '../../lib/secrets/deployments.ts';
import { openWithPassphrase, sealedSecretsIn, setPlaintext } from '../../lib/secrets/stored-secrets.ts';
import { stackCipher } from '../../lib/stacks/stack.ts';
import { AuditLog } from '../../lib/store/audit.ts';
import type { StackRecord } from '../../lib/store/stacks.ts';
import type { Store } from '../../lib/store/store.ts';
import type { Operator } from './operator.ts';

async function namedStack(context: CliContext, { store, defaultOrg }: Operator): Promise<StackRecord> {
  const [text, listing] = [context.options.stack, '`updraft rescue ls` lists the stacks.'];
  if (text === undefined) throw new UserError('No stack is named', `Pass --stack ORG/PROJECT/STACK. ${listing}`);
  const project = text.split('/').length > 2 ? undefined : (await context.findProject())?.project.name;
  const name = parseStackName(text, { org: defaultOrg, project });
  const stack = await store.stacks.find(name);
  if (stack) return stack;
  throw new UserError(`There is no stack named ${formatStackName(name)}`, listing);
}

/** Decrypts the deployment's secrets in place, and returns how many there were. */
async function openSecrets(store: Store, stack: StackRecord, deployment: Deployment): Promise<number> {
  const [secrets, provider] = [sealedSecretsIn(deployment), deployment.secrets_providers];
  if (secrets.length === 0) return 0;
  if (provider?.type === 'passphrase')
    openWithPassphrase(provider, secrets, requirePassphrase(process.env, 'the state'));
  else if (provider) throw foreignSecretsError(provider.type);
  else {
    const cipher = await stackCipher(store, stack);
    for (const secret of secrets) setPlaintext(secret, cipher.decryptText(secret.ciphertext));
  }
  return secrets.length;
}

export async function exportDirectly(context: CliContext, operator: Operator, flags: RescueExportFlags): Promise<void> {
  const { store, arn: user, url = '' } = operator;
  const stack = await namedStack(context, operator);
  const deployment = await (flags.committed
    ? store.checkpoints.read(stack.checkpoint)
    : currentDeployment(store, stack));
  const passphrase = flags.showSecrets ? passphraseIn(context.env) : undefined;
  const secrets_providers = providerToName(url, stack.name, deployment, passphrase);
  const shown = flags.showSecrets ? await openSecrets(store, stack, deployment) : 0;

  const entry = { user, target: formatStackName(stack.name) };
  await store.open(AuditLog).record({
    ...entry,
    atMs: Date.now(),
    action: 'stack.rescue',
    detail: `version ${stack.version}`,
  });
  if (shown > 0) {
    await store.open(AuditLog).record({
      ...entry,
      atMs: Date.now(),
      action: 'secret.reveal',
      detail: plural(shown, 'secret'),
    });
  }
  if (secrets_providers?.type === 'service' && !flags.showSecrets) {
    context.output.note(
      'Its secrets are encrypted, and only this installation can open them. --show-secrets does so now.',
    );
  }
  await writeState(context, { ...deployment, secrets_providers }, flags);
}
