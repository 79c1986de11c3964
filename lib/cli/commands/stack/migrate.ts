// `updraft stack migrate`: moves a stack's state and its stack file in from Pulumi. Nothing in Pulumi's backend is
// changed.

import assert from 'node:assert';
import { basename, relative } from 'node:path';
import { encryptTexts } from '../../../client/secrets.ts';
import type { StackInfo } from '../../../contract/stacks.ts';
import { saveFile } from '../../../disk/files.ts';
import { plural, shellWord } from '../../../display/text.ts';
import { rewriteFile } from '../../../languages/project/edit.ts';
import { askPulumi } from '../../../migrate/pulumi/cli.ts';
import {
  ciphertextsOf,
  lastPart,
  planStackFile,
  type StackFileMove,
  showConfigSecrets,
  withCiphertexts,
} from '../../../migrate/pulumi/config.ts';
import { parseStateFile, pulumiDeploymentOf } from '../../../migrate/pulumi/state-file.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';
import { findPassphrase, passphraseIn } from '../../input.ts';
import type { RunFlags } from '../../run/flags.ts';
import { openView } from '../../run/follow.ts';
import { otherUsers } from '../../stack-file/sharing.ts';
import { importDeployment, isAccepted, type LossFlags } from './import.ts';

export interface MigrateFlags extends RunFlags, LossFlags {
  from?: string;
  force?: boolean;
}

async function writeStackFile(context: CliContext, file: StackFileMove, bytes: Buffer, source: string): Promise<void> {
  const { output } = context;
  const { path, keptAs, original } = file;
  if (file.isDone)
    return output.warn(
      `${basename(path)} was there already, and is left as it is`,
      `To have it made anew, copy ${basename(keptAs ?? file.bare.path)} over it and migrate again with --force.`,
    );
  if (original.length === 0 || (keptAs && bytes.equals(original))) return;
  if (keptAs) saveFile(keptAs, original);
  await rewriteFile(path, () => bytes);
  output.print(
    `Wrote ${basename(path)}, with ${plural(ciphertextsOf(file.bare.config).length, 'secret')} under this service's key.`,
  );
  if (!keptAs) return;
  const kept = shellWord(relative(context.cwd, keptAs));
  output.print(`To go on using ${source} in Pulumi, pass it the old file: --config-file ${kept}`);
}

function refuseToReplace(info: StackInfo | undefined, { force }: MigrateFlags): void {
  if (!info?.version || force) return;
  throw new UserError(
    `${formatStackName(info.name)} already has a state here`,
    'Pass --force to replace it, or name another stack with --stack.',
  );
}

export async function migrateStack(context: CliContext, named: string | undefined, flags: MigrateFlags): Promise<void> {
  const { root, project } = await context.project();
  const pulumi = {
    cwd: root,
    env: { ...context.env, ...(flags.from && { PULUMI_BACKEND_URL: flags.from }) } as NodeJS.ProcessEnv,
  };
  const source = named ?? (await askPulumi(pulumi, ['stack', '--show-name'])).toString().trim();
  const stack = await context.stackNamed(context.options.stack ?? lastPart(source));
  if (stack.project !== project.name)
    throw new UserError(
      `${formatStackName(stack)} is not a stack of project ${project.name}`,
      "Run the command in that project's folder.",
    );
  const client = await context.client();
  const found = await client.findStack(stack);
  refuseToReplace(found, flags);

  // Everything is read before anything is made, so that a wrong name or passphrase leaves nothing behind.
  const here = { root, project, stack };
  const file = await planStackFile(source, here, (path) => otherUsers(context, here, path));
  if (file.bare.hadPassphrase && passphraseIn(context.env) === undefined)
    pulumi.env.PULUMI_CONFIG_PASSPHRASE = await findPassphrase(context, source);
  const options = ['--show-secrets', `--stack=${source}`];
  const name = `The state of ${source}`;
  const deployment = pulumiDeploymentOf(
    name,
    parseStateFile(name, await askPulumi(pulumi, ['stack', 'export', ...options])),
  );
  const secrets = await showConfigSecrets(pulumi, options, file);

  if (!found) await client.call('createStack', { stack, body: {} });
  const ciphertexts = await encryptTexts(client, stack, [...secrets.values()]);
  const replacements = new Map<string, string>();
  for (const [index, old] of [...secrets.keys()].entries()) {
    const fresh = ciphertexts[index];
    assert(fresh !== undefined);
    replacements.set(old, fresh);
  }
  const bytes = file.isDone ? file.original : withCiphertexts(file.bare, replacements);
  const target = { name: stack, version: found?.version ?? 0 };
  const message = `Migrated from Pulumi's stack ${source}`;
  const result = await importDeployment(context, openView(context, {}), target, deployment, {
    ...flags,
    force: false,
    rewriteUrns: true,
    message,
  });
  if (isAccepted(result)) await writeStackFile(context, file, bytes, source);
  if (result.status !== 'succeeded') return;
  await context.selectStack(stack);
  context.output.print(
    `Moved ${source} to ${formatStackName(stack)}, and selected it. Its state in Pulumi is unchanged: deploy from only one of them.`,
  );
}
