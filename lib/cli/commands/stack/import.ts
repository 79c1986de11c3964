// `updraft stack import`: reads a Pulumi or Terraform state, uploads it, and starts the run that makes it the stack's
// state. lib/migrate does the parsing and converting.
import { createReadStream, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Client } from '../../../client/client.ts';
import type { StackInfo } from '../../../contract/stacks.ts';
import { withExactIntegers } from '../../../encoding/exact-json.ts';
import { sha256Of } from '../../../encoding/hashes.ts';
import { collectState, parseStateFile, pulumiDeploymentOf, stateTooLarge } from '../../../migrate/pulumi/state-file.ts';
import { type ResealTools, reseal } from '../../../migrate/reseal.ts';
import { isTerraformState } from '../../../migrate/terraform/state-file.ts';
import type { Deployment } from '../../../model/checkpoint.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { MAX_IMPORT_BYTES, MAX_STATE_FILE_BYTES, megabytes } from '../../../model/limits.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { type RunRequest, type RunResult, withoutProgram } from '../../../model/runs.ts';
import type { StateImport } from '../../../model/state-operations.ts';
import type { Value } from '../../../model/values.ts';
import { showSecrets } from '../../../secrets/deployments.ts';
import { encodeCheckpoint } from '../../../state/checkpoint-file.ts';
import { otherStacksIn } from '../../../state/transfers.ts';
import type { CliContext } from '../../context.ts';
import { findPassphrase } from '../../input.ts';
import type { RunFlags } from '../../run/flags.ts';
import { openView } from '../../run/follow.ts';
import { commonRequestFields, concludeRun } from '../../run/state-operation.ts';
import { performRun } from '../../run/submit.ts';
import type { RunView } from '../../run/view.ts';

export type LossFlags = Pick<StateImport, 'allowForget' | 'allowUnprotect' | 'allowManaged'>;

export interface ImportFlags extends RunFlags, LossFlags {
  backendAddress?: string;
  file?: string;
  force?: boolean;
  rewriteUrns?: boolean;
  message?: string;
}

/** With no file, or `-`, it reads standard input. */
async function readStateFile(context: CliContext, file = '-'): Promise<{ name: string; data: unknown }> {
  if (file === '-') {
    if (context.stdin.isTTY) throw new UserError('No state was given', 'Name its file with --file, or pipe it in.');
    const name = 'Standard input';
    return { name, data: parseStateFile(name, await collectState(name, context.stdin)) };
  }
  const path = resolve(context.cwd, file);
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) throw new UserError(`There is no file ${path}`, 'Check the path given to --file.');
  if (found.size > MAX_STATE_FILE_BYTES) throw stateTooLarge(file);
  return { name: file, data: parseStateFile(file, await collectState(file, createReadStream(path))) };
}

function refuseOtherStack(deployment: Deployment, stack: StackName): void {
  const [other] = otherStacksIn(deployment, stack);
  if (!other) return;
  throw new UserError(
    `The state is of stack ${JSON.stringify(other.stack)} in project ${JSON.stringify(other.project)}, not of ${formatStackName(stack)}`,
    "Name the right stack with --stack, or pass --rewrite-urns to make its resources this stack's. --force takes the URNs as they are.",
  );
}

/** Uploads the state, and returns the hash by which the run's request refers to it. */
async function upload(client: Client, stack: StackName, sealed: Deployment): Promise<string> {
  const { bytes, jsonBytes } = encodeCheckpoint(sealed);
  if (jsonBytes > MAX_IMPORT_BYTES) {
    throw new UserError(
      `The state has ${megabytes(jsonBytes)} without its indentation, and the limit is ${megabytes(MAX_IMPORT_BYTES)}`,
      'Split the stack first, as with `pulumi state move`.',
    );
  }
  const body = { sha256: sha256Of(bytes), bytes: bytes.length };
  await client.uploadWhereTold('state', bytes, bytes.length, () => client.call('offerImport', { stack, body }));
  return body.sha256;
}

/**
 * The secrets in `deployment` may be in clear or under any key, as they are in a file. The run ends as stale if the
 * stack is no longer at `version`.
 */
export async function importDeployment(
  context: CliContext,
  view: RunView,
  { name, version }: Pick<StackInfo, 'name' | 'version'>,
  deployment: Deployment,
  flags: ImportFlags,
): Promise<RunResult> {
  const client = await context.client();
  const otherUrns: StateImport['otherUrns'] = flags.rewriteUrns ? 'rewrite' : flags.force ? 'keep' : undefined;
  if (!otherUrns) refuseOtherStack(deployment, name);
  const tools: ResealTools = {
    client,
    findPassphrase: () => findPassphrase(context, 'the state'),
    warn: (summary, detail) => context.output.warn(summary, detail),
  };
  await reseal(tools, name, deployment);
  const { allowForget, allowUnprotect, allowManaged } = flags;
  const request: RunRequest = {
    ...withoutProgram({
      kind: 'import-state',
      upload: await upload(client, name, deployment),
      otherUrns,
      allowForget,
      allowUnprotect,
      allowManaged,
    }),
    expectedVersion: version,
    message: flags.message,
    ...(await commonRequestFields(context, flags)),
  };
  return concludeRun(context, view, (await performRun(client, name, request, view)).result);
}

/**
 * Whether the project's files should now be written. They are also written for an import that waits for approval,
 * because this command will have ended by the time that it is approved.
 */
export const isAccepted = ({ status, approval }: RunResult): boolean =>
  status === 'succeeded' || approval !== undefined;

export async function importState(context: CliContext, flags: ImportFlags): Promise<void> {
  const view = openView(context, flags);
  // The stack's version is read before the input is, so that `stack export | EDIT | stack import` cannot undo a run
  // that ends meanwhile.
  const stack = await (await context.client()).stack(await context.stack());
  const { name, data } = await readStateFile(context, flags.file);
  if (isTerraformState(data)) {
    const { fromTerraform } = await import('./from-terraform.ts');
    const { deployment, afterImport } = await fromTerraform(
      context,
      stack.name,
      withExactIntegers(data as Value),
      flags,
    );
    if (isAccepted(await importDeployment(context, view, stack, showSecrets(deployment), flags))) await afterImport();
  } else {
    if (flags.backendAddress) throw new UserError('--backend-address is for a Terraform state, and this is none');
    await importDeployment(context, view, stack, pulumiDeploymentOf(name, data), flags);
  }
}
