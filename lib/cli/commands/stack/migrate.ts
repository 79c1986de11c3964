// `stack migrate`: a stack's state and stack file, in from Pulumi. Nothing in Pulumi's backend is changed.

import { existsSync } from 'node:fs';
import { basename, extname, relative } from 'node:path';
import { stackPath } from '../../../client/api.ts';
import { encryptTexts } from '../../../client/secrets.ts';
import type { StackInfo } from '../../../contract/api.ts';
import { saveFile } from '../../../disk/files.ts';
import { plural, shellWord } from '../../../display/terminal/text.ts';
import { rewriteFile } from '../../../languages/project/edit.ts';
import { readStackBytes, stackFilePaths } from '../../../languages/project/stack-file.ts';
import { askPulumi, type Pulumi } from '../../../migrate/pulumi/cli.ts';
import {
  type BareStackFile,
  ciphertextsOf,
  pairSecrets,
  ShownConfigSchema,
  withCiphertexts,
  withoutProvider,
} from '../../../migrate/pulumi/config.ts';
import { parseStateFile, pulumiDeploymentOf } from '../../../migrate/pulumi/state-file.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';
import type { RunFlags } from '../../run/flags.ts';
import { openView } from '../../run/runner.ts';
import { otherUsers } from '../../stack-file/sharing.ts';
import { findPassphrase, passphraseIn } from '../../state/passphrase.ts';
import { importDeployment, isAccepted, type LossFlags } from './import.ts';

export interface MigrateFlags extends RunFlags, LossFlags {
  from?: string;
  force?: boolean;
}

interface StackFileMove {
  original: Buffer;
  bare: BareStackFile;
  /** Where the stack here has its file. */
  path: string;
  /** Where Pulumi's own is kept, when the new one takes its place. */
  keptAs?: string;
  /** An earlier migration has made the file, and it may have been edited since. */
  isDone: boolean;
}

const lastPart = (stack: string): string => stack.slice(stack.lastIndexOf('/') + 1);

async function planStackFile(context: CliContext, source: string, stack: StackName): Promise<StackFileMove> {
  const { root, project } = await context.project();
  const [theirs] = stackFilePaths({ root, project, stack: { ...stack, stack: lastPart(source) } });
  const [ours] = stackFilePaths({ root, project, stack });
  const extension = extname(theirs);
  const keptAs = ours === theirs ? `${theirs.slice(0, -extension.length)}.before-migrate${extension}` : undefined;
  const original = readStackBytes(keptAs && existsSync(keptAs) ? keptAs : theirs);
  const isDone = existsSync(ours) && !readStackBytes(ours).equals(original);
  const path = existsSync(ours) ? ours : ours.slice(0, -extname(ours).length) + extension;
  const bare = withoutProvider(theirs, original, project.name);
  // Its secrets can be under only one stack's key.
  const canBeShared = !isDone && !bare.hadPassphrase && ciphertextsOf(bare.config).length === 0;
  const users = canBeShared || !existsSync(ours) ? [] : await otherUsers(context, { root, project, stack }, ours);
  if (users.length > 0) {
    throw new UserError(
      `${basename(ours)} is the file of ${users.join(', ')}, so nothing was moved`,
      'Give this stack another name with --stack.',
    );
  }
  return { original, bare, path, keptAs, isDone };
}

async function showConfigSecrets(pulumi: Pulumi, options: string[], file: StackFileMove): Promise<Map<string, string>> {
  if (file.isDone || ciphertextsOf(file.bare.config).length === 0) return new Map();
  const printed = await askPulumi(pulumi, ['config', '--json', ...options]);
  const shown = ShownConfigSchema.safeParse(parseStateFile('What `pulumi config` printed', printed));
  return pairSecrets(file.bare, shown.data ?? {});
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
  const file = await planStackFile(context, source, stack);
  if (file.bare.hadPassphrase && passphraseIn(context.env) === undefined)
    pulumi.env.PULUMI_CONFIG_PASSPHRASE = await findPassphrase(context, source);
  const options = ['--show-secrets', `--stack=${source}`];
  const name = `The state of ${source}`;
  const deployment = pulumiDeploymentOf(
    name,
    parseStateFile(name, await askPulumi(pulumi, ['stack', 'export', ...options])),
  );
  const secrets = await showConfigSecrets(pulumi, options, file);

  if (!found) await client.call('POST', stackPath(stack), { body: {} });
  const ciphertexts = await encryptTexts(client, stack, [...secrets.values()]);
  const replacements = new Map([...secrets.keys()].map((old, index) => [old, ciphertexts[index] ?? '']));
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
